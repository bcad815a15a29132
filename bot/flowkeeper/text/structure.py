"""Where Markdown's code, quotes, links and raw HTML lie in its source.

The parser is pulldown-cmark: unlike GitHub's it gives source positions, and it is linear on hostile input.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Any, NamedTuple

import pyromark

from flowkeeper.text.spans import Region, splice

_PARSER = pyromark.Markdown(options=pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_FOOTNOTES)
_INLINE = {
    *("Text", "Code", "InlineHtml", "SoftBreak", "HardBreak"),
    *("Emphasis", "Strong", "Link", "Image", "FootnoteReference"),
}
_BARE_URL = re.compile(r"(?:://|www\.)[^ \t\n<]*")
_TABLE_RULE = re.compile(r"^(?=.*[|:])[ \t\v\f>|:]*+(-)[ \t\v\f|:-]*+$", re.MULTILINE)
_TAB_AFTER_FENCE = re.compile(r"(?<=```|~~~)[ \t]++$", re.MULTILINE)
_LONGEST_CODE_MARK = 80
# After a `[`, GitHub takes any spelling of it for the start of a footnote's label.
CARET = r"(?:\\?\^|&Hat;|&#0*+94;|&#[xX]0*+5[eE];)"


class Node(NamedTuple):
    """`kind` is pulldown-cmark's name. `detail` is a leaf's text, a link's target or a footnote's label."""

    kind: str
    start: int
    end: int
    detail: str


def region(nodes: Iterable[Node], *kinds: str) -> Region:
    return Region((node.start, node.end) for node in nodes if node.kind in kinds)


def normalize(markdown: str) -> str:
    """What `parse` needs: one kind of line end, and nothing that UTF-8 can't hold."""
    return re.sub("[\0\ud800-\udfff]", "\ufffd", markdown.replace("\r\n", "\n").replace("\r", "\n"))


def parse(markdown: str) -> list[Node]:
    """Every node in source order, parents first. A code block or an HTML block has no children."""
    offsets = _character_offsets(markdown)
    nodes = []
    raw_until = 0
    for event, span in _PARSER.events_with_range(_as_github_reads(markdown)):
        kind, detail = _tag(event)
        if kind == "End" or span["start"] < raw_until:
            continue
        if kind in ("CodeBlock", "HtmlBlock"):
            raw_until = span["end"]
        nodes.append(Node(kind, offsets[span["start"]], offsets[span["end"]], detail))
    return nodes


def parse_warily(markdown: str) -> list[Node]:
    """Like `parse`, but backticks that GitHub might pair differently count as prose."""
    nodes = parse(markdown)
    doubtful = [
        (run[0].start, max(node.end for node in run))
        for run in inline_runs(nodes)
        if _is_doubtful(markdown, run)
    ]
    if not doubtful:
        return nodes
    return parse(splice(markdown, ((a, b, markdown[a:b].replace("`", "%")) for a, b in doubtful)))


def missed_tables(markdown: str, nodes: list[Node]) -> Iterator[re.Match[str]]:
    """Lines such as `|-|` that we read as text. GitHub asks less of the header above, and may see a table."""
    text = region(nodes, "Text")
    return (rule for rule in _TABLE_RULE.finditer(markdown) if rule.start(1) in text)


def _as_github_reads(markdown: str) -> str:
    """GitHub ends a fence that a tab follows, and takes no form feed for a blank. Lengths stay."""
    return _TAB_AFTER_FENCE.sub(lambda space: " " * len(space[0]), re.sub("[\v\f]", "\x01", markdown))


def _character_offsets(text: str) -> range | list[int]:
    """The parser counts bytes."""
    if text.isascii():
        return range(len(text) + 1)
    return [0, *accumulate(byte & 0xC0 != 0x80 for byte in text.encode())]


def _tag(event: Any) -> tuple[str, str]:
    if isinstance(event, str):
        return event, ""
    [(kind, value)] = event.items()
    if kind == "Start":
        return _tag(value)
    if kind in ("Link", "Image"):
        return kind, value["dest_url"]
    return kind, value if isinstance(value, str) else ""


def inline_runs(nodes: list[Node]) -> Iterator[list[Node]]:
    run: list[Node] = []
    for node in nodes:
        if node.kind in _INLINE:
            run.append(node)
        elif run:
            yield run
            run = []
    yield run


def _is_doubtful(markdown: str, run: list[Node]) -> bool:
    """GitHub loses its place after a stray backtick, lets a bare URL swallow one, and finds more tables."""
    spans = [node for node in run if node.kind == "Code"]
    if not spans:
        return False
    start, end = run[0].start, max(node.end for node in run)
    source = markdown[start:end]
    outside = splice(source, ((n.start - start, n.end - start, "\0 ") for n in spans))
    return (
        "`" in re.sub(r"\\.(?!`)", "", outside.rpartition("\0")[0])
        or any(url.endswith("\0") for url in _BARE_URL.findall(outside))
        or "`" * (_LONGEST_CODE_MARK + 1) in source
        or bool(_TABLE_RULE.search(source) and "\n" in source)
    )
