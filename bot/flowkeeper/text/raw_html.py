"""The raw HTML in Markdown, as a browser reads it: a comment or an element may outlast its block."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from flowkeeper.text.spans import Span, splice
from flowkeeper.text.structure import Node

_MARKUP = re.compile(
    r"""<!--(?:-?>|.*?(?:--!?>|\Z))
      | <(/?)([A-Za-z][^\s/>]*+)(?>(?:=\s*+"[^"]*+"?|=\s*+'[^']*+'?|[^>])*)>?
      | <[!?/][^>]*+>?""",
    re.DOTALL | re.VERBOSE | re.ASCII,
)


class Markup(NamedTuple):
    """A tag, or with no `name` a comment or the like. A reader sees none of it."""

    start: int
    end: int
    name: str
    closes: bool


def markup(markdown: str, nodes: Iterable[Node]) -> list[Markup]:
    raw = [(node.start, node.end) for node in nodes if node.kind in ("HtmlBlock", "InlineHtml")]
    if not raw:
        return []
    only_raw = splice(" " * len(markdown), ((start, end, markdown[start:end]) for start, end in raw))
    return tags_in(only_raw)


def tags_in(html: str) -> list[Markup]:
    return [Markup(*m.span(), (m[2] or "").lower(), bool(m[1])) for m in _MARKUP.finditer(html)]


def elements(tags: Iterable[Markup], name: str, length: int) -> Iterator[Span]:
    """Where each element of this name lies. One that is never closed runs to `length`."""
    opened = []
    for tag in tags:
        if tag.name == name and not tag.closes:
            opened.append(tag.start)
        elif tag.name == name and opened:
            yield opened.pop(), tag.end
    yield from ((start, length) for start in opened)
