"""One click commits a `suggestion` block, so one is posted only where it is exactly what was meant."""

import re
from typing import NamedTuple

from flowkeeper.text.spans import splice
from flowkeeper.text.structure import normalize, parse
from flowkeeper.text.visible import reveal

_OPENING = re.compile(r"[ \t]*(`{3,}|~{3,})(.*)")


class _Block(NamedTuple):
    source: str
    fence: str
    language: str
    language_at: int
    # In a list or a quote, GitHub would take some of each line's indentation for Markdown's.
    is_at_margin: bool

    @property
    def is_suggestion(self) -> bool:
        return self.language.strip().lower().startswith("suggestion")

    @property
    def is_closed(self) -> bool:
        _, is_several_lines, last = self.source.rpartition("\n")
        return bool(is_several_lines) and last.strip().startswith(self.fence)


def as_plain_code(markdown: str) -> str:
    """Each suggestion becomes an ordinary code block."""
    text = normalize(markdown)
    suggestions = (block for block in _blocks(text) if block.is_suggestion)
    return splice(
        text, ((each.language_at, each.language_at + len(each.language), "") for each in suggestions)
    )


def kept_if_exact(posted: str, written: str) -> str:
    """`posted` is what redacting and cutting have made of `written`."""
    blocks = _blocks(normalize(written))
    meant = [block for block in blocks if block.is_suggestion]
    shown = [block.source for block in _blocks(posted) if block.is_suggestion]
    is_exact = (
        len(meant) == 1
        and shown == [meant[0].source] == [reveal(meant[0].source)]
        and meant[0].is_at_margin
        # A fence inside the suggestion ends it early, and leaves the last block open.
        and all(block.is_closed for block in blocks)
    )
    return posted if is_exact else as_plain_code(posted)


def _blocks(markdown: str) -> list[_Block]:
    return [
        _Block(
            source=markdown[node.start : node.end].rstrip("\n"),
            fence=opening[1],
            language=opening[2],
            language_at=opening.start(2),
            is_at_margin=opening.start(1) == 0 or markdown[opening.start(1) - 1] == "\n",
        )
        for node in parse(markdown)
        if node.kind == "CodeBlock" and (opening := _OPENING.match(markdown, node.start))
    ]
