"""Turns sanitised HTML into blocks, so that a document shows what the console does."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from html.parser import HTMLParser
from itertools import groupby

from flowkeeper.export.document import (
    Align,
    Block,
    Cell,
    Code,
    Heading,
    Listing,
    Mark,
    Paragraph,
    Quote,
    Rule,
    Span,
    Table,
)
from flowkeeper.export.numbers import find_numbers

# Of elements: a level of a list takes two. What lies deeper keeps its text and loses its structure.
MAX_DEPTH = 18
_MARKS: dict[str, Mark] = {
    "b": "bold", "strong": "bold", "i": "italic", "em": "italic", "code": "code", "kbd": "code",
    "del": "strike", "sup": "sup", "sub": "sub",
}  # fmt: skip
_INLINE = {*_MARKS, "a", "br"}
_ALIGNS: dict[str, Align] = {"left": "start", "center": "center", "right": "end"}
_SPACES = re.compile(r"[ \t\n]+")


@dataclass
class _Element:
    tag: str
    attributes: dict[str, str] = field(default_factory=dict)
    children: list["_Element | str"] = field(default_factory=list)

    def find(self, *tags: str) -> Iterator["_Element"]:
        """The outermost ones."""
        for child in self.children:
            if isinstance(child, _Element):
                yield from [child] if child.tag in tags else child.find(*tags)

    @property
    def text(self) -> str:
        return "".join(child if isinstance(child, str) else child.text for child in self.children)


class _Tree(HTMLParser):
    """The sanitiser has closed every tag."""

    def __init__(self, html: str) -> None:
        super().__init__()
        self.root = _Element("")
        self._open = [self.root]
        self.feed(html)
        self.close()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        element = parent = self._open[-1]
        if len(self._open) <= MAX_DEPTH:
            element = _Element(tag, {name: value or "" for name, value in attrs})
            parent.children.append(element)
        if tag not in ("br", "hr"):
            self._open.append(element)

    def handle_endtag(self, tag: str) -> None:
        if len(self._open) > 1:
            self._open.pop()

    def handle_data(self, data: str) -> None:
        self._open[-1].children.append(data)


def blocks_of(html: str) -> list[Block]:
    return list(_blocks(_Tree(html).root))


def _blocks(parent: _Element) -> Iterator[Block]:
    for is_inline, nodes in groupby(parent.children, lambda it: isinstance(it, str) or it.tag in _INLINE):
        if not is_inline:
            yield from (block for node in nodes if isinstance(node, _Element) for block in _block(node))
        elif spans := _spans(nodes):
            yield Paragraph(spans)


def _block(element: _Element) -> Iterator[Block]:
    match element.tag:
        case "h1" | "h2" | "h3" | "h4" | "h5" | "h6":
            yield Heading(int(element.tag[1]), _spans(element.children))
        case "pre":
            yield Code(element.text.removesuffix("\n"), element.attributes.get("lang", ""))
        case "blockquote":
            yield Quote(list(_blocks(element)))
        case "ul" | "ol" if items := [list(_blocks(item)) for item in element.find("li")]:
            start = element.attributes.get("start", "")
            first = int(start) if re.fullmatch("[0-9]{1,9}", start) else 1
            yield Listing(items, first if element.tag == "ol" else None)
        case "table" if rows := [row for tr in element.find("tr") if (row := list(tr.find("th", "td")))]:
            yield _table(rows)
        case "hr":
            yield Rule()
        case "summary":
            yield Paragraph(_spans([replace(element, tag="b")]))
        case _:
            yield from _blocks(element)


def _table(rows: list[list[_Element]]) -> Table:
    width = max(map(len, rows))
    chosen = (_ALIGNS.get(cell.attributes.get("align", "")) for cell in rows[0])
    table = Table(
        [[Cell(_spans(row[at].children) if at < len(row) else []) for at in range(width)] for row in rows],
        {at: align for at, align in enumerate(chosen) if align},
    )
    find_numbers(table)
    return table


def _spans(nodes: Iterable[_Element | str]) -> list[Span]:
    runs = groupby(_pieces(nodes, frozenset(), ""), lambda span: (span.marks, span.link))
    spans = [Span(re.sub(" ?\n ?", "\n", "".join(each.text for each in run)), *style) for style, run in runs]
    if spans:
        spans[0] = replace(spans[0], text=spans[0].text.lstrip())
        spans[-1] = replace(spans[-1], text=spans[-1].text.rstrip())
    return [span for span in spans if span.text]


def _pieces(nodes: Iterable[_Element | str], marks: frozenset[Mark], link: str) -> Iterator[Span]:
    for node in nodes:
        if isinstance(node, str):
            yield Span(_SPACES.sub(" ", node), marks, link)
        elif node.tag != "a" or not node.text.startswith("↩"):
            # That arrow led from a footnote back to its place.
            inner = marks | {_MARKS[node.tag]} if node.tag in _MARKS else marks
            yield from _pieces(node.children, inner, node.attributes.get("href", link))
            if node.tag == "br" or node.tag not in _INLINE:
                yield Span("\n", marks, link)
