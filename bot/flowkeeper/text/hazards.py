"""The places where text that we post could notify, close, load, hide or command something."""

import re
from bisect import bisect_left

from flowkeeper.text.spans import Region
from flowkeeper.text.structure import CARET, missed_tables, parse_warily, region

# A zero-width space ends each of these wherever it stands, which no escape or entity does.
BREAK = "\u200b"

MENTION = re.compile(r"(?<![A-Za-z0-9])@(?=[^\s\u200b])", re.ASCII)
CLOSING_KEYWORD = re.compile(
    r"(?<![a-z0-9])(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)"
    r"(?=[\s:*_~\[(<\\]{1,40}+(?:(?:[\w.-]{1,100}+/[\w.-]{1,100}+\\?)?#(?!#| )"
    r"|&#?\w{1,30};|gh-\d|https?://\S{1,300}/(?:issues|pull)/))",
    re.IGNORECASE,
)

# The break goes at the end of each match.
_INLINE = [
    MENTION,
    CLOSING_KEYWORD,
    re.compile(r"!(?=\[)"),
    # GitHub shows a footnote that it can't find as plain text, with any code in it.
    re.compile(rf"\[(?={CARET}(?![^\[\]`\n]*+\]))"),
    re.compile(r"<(?=[A-Za-z/!?])(?!https?://|br ?/?>)"),
    # Entities that could spell one of the others: any number, and the names of `@`, `#` and `/`.
    re.compile(r"&(?:#[0-9]++|#[xX][0-9A-Fa-f]++|commat|num|sol);?"),
    re.compile(r"^[ \t]*+/(?=[A-Za-z][\w:-]*+(?!/|\.\w))", re.MULTILINE),
]
_LINE_LEAD = r"^(?>(?:[ \t>*+.)\d-]|\[[ xX]\] )*)"
# These start a block, so they do that even in the middle of a code span.
_BLOCK = [
    re.compile(_LINE_LEAD + r"<(?=[A-Za-z/!?])(?!https?://)", re.MULTILINE),
    re.compile(_LINE_LEAD + r"\[(?>(?:[^\[\]\\]|\\[\s\S])*)\](?=:)", re.MULTILINE),
    re.compile(_LINE_LEAD + r"\[\^[^\]\s]*+\](?=:)", re.MULTILINE),
    # GitHub reads an empty task as an empty item, and our parser reads it as a paragraph.
    re.compile(r"\[[ xX]\][ \t\v\f]++$", re.MULTILINE),
]
_URL = re.compile(r"(?<![^\s(<])https?://[a-z0-9][a-z0-9.-]*+/[\w/@.+~%=&?#-]*", re.ASCII)


def hazards(markdown: str) -> list[int]:
    """The positions, in order, that need a break: those outside code."""
    blocks = {match.end() for pattern in _BLOCK for match in pattern.finditer(markdown)}
    found = blocks.union(match.end() for pattern in _INLINE for match in pattern.finditer(markdown))
    urls = Region(match.span() for match in _URL.finditer(markdown))
    positions = sorted(p for p in found if not (markdown.startswith("/@", p - 2) and p - 1 in urls))
    # Breaking raw HTML changes what is code, so it is the broken text that must be parsed.
    broken = with_breaks(markdown, positions)
    nodes = parse_warily(broken)
    code_blocks, code_spans = region(nodes, "CodeBlock"), region(nodes, "Code")
    shifted = [position + index for index, position in enumerate(positions)]
    outside = [
        position
        for position, at in zip(positions, shifted, strict=True)
        if at not in code_blocks and (position in blocks or at not in code_spans)
    ]
    # A table that only GitHub sees would end its paragraph elsewhere, and move the code after it.
    rules = [rule.end(1) - bisect_left(shifted, rule.end(1)) for rule in missed_tables(broken, nodes)]
    return sorted(outside + rules)


def with_breaks(text: str, positions: list[int]) -> str:
    return BREAK.join(text[start:end] for start, end in zip([0, *positions], [*positions, None], strict=True))
