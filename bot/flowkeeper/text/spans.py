"""Stretches of a text: finding a position among them, and replacing them."""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate

Span = tuple[int, int]
Edit = tuple[int, int, str]


class Region:
    def __init__(self, spans: Iterable[Span]) -> None:
        ordered = sorted(spans)
        self._starts = [start for start, _ in ordered]
        self._reach = list(accumulate((end for _, end in ordered), max))

    def __contains__(self, position: int) -> bool:
        index = bisect_right(self._starts, position)
        return index > 0 and position < self._reach[index - 1]


def splice(text: str, edits: Iterable[Edit]) -> str:
    """Replace each start-to-end stretch. Of two that overlap, the first wins and takes in the other."""
    parts = []
    position = 0
    for start, end, replacement in sorted(edits, key=lambda edit: (edit[0], -edit[1])):
        if start >= position:
            parts += [text[position:start], replacement]
        position = max(position, end)
    return "".join([*parts, text[position:]])
