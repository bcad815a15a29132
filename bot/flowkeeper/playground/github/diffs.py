"""A file's patch as numbered lines, which is what review comments point at."""

import re
from dataclasses import dataclass
from typing import Literal

HUNK_HEADER = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")


@dataclass(frozen=True)
class DiffLine:
    kind: Literal["hunk", "added", "removed", "context"]
    text: str
    old: int | None = None
    new: int | None = None


@dataclass(frozen=True)
class FileDiff:
    path: str
    lines: list[DiffLine]

    def count(self, kind: str) -> int:
        return sum(line.kind == kind for line in self.lines)

    def position_of(self, new_line: int) -> int | None:
        return next((at for at, line in enumerate(self.lines) if line.new == new_line), None)

    def span(self, first: int, last: int) -> list[DiffLine] | None:
        """The new file's lines from `first` to `last`, if one hunk shows them all."""
        shown = [line for line in self.lines if line.new and first <= line.new <= last]
        # Git joins hunks that touch, so a span over two always has a gap.
        return shown if len(shown) == last - first + 1 else None

    def hunk_up_to(self, position: int) -> str:
        start = max(at for at in range(position) if self.lines[at].kind == "hunk")
        return "\n".join(line.text for line in self.lines[start : position + 1])


def number_lines(patch: str) -> list[DiffLine]:
    lines = []
    old = new = 0
    for text in patch.split("\n"):
        if header := HUNK_HEADER.match(text):
            old, new = int(header[1]), int(header[2])
            lines.append(DiffLine("hunk", text))
        elif lines and text.startswith("+"):
            lines.append(DiffLine("added", text, new=new))
            new += 1
        elif lines and text.startswith("-"):
            lines.append(DiffLine("removed", text, old=old))
            old += 1
        elif lines and text.startswith(" "):
            lines.append(DiffLine("context", text, old, new))
            old, new = old + 1, new + 1
    return lines
