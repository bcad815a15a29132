"""Changing files, without disturbing a byte that the model didn't mean to change."""

import re
from difflib import get_close_matches

from pydantic import Field

from flowkeeper.executors.builtin.file_text import (
    encoded,
    encoded_lines,
    in_place_of,
    is_utf8,
    lines_of,
    newline_at,
    rewritten,
)
from flowkeeper.executors.builtin.tools import FileAction, ToolError, numbered
from flowkeeper.executors.builtin.write_checks import Seen, damage
from flowkeeper.sandbox.shell import Shell

CONTEXT_LINES = 3
LISTED_MATCHES = 10
# Comparing two lines is quadratic in their length.
COMPARED_CHARACTERS = 120


class EditTool(FileAction):
    """Replace exact text in a file, and see the result. Line endings are kept as the file has them."""

    old: str = Field(
        min_length=1,
        description="The text as it stands, with its indentation and without line numbers."
        " Give enough for it to occur only once.",
    )
    new: str
    every: bool = Field(False, description="Replace every occurrence.")

    def perform(self, shell: Shell, seen: Seen) -> str:
        if self.old == self.new:
            raise ToolError("`old` and `new` are the same, so nothing was changed.")
        content = self.load(shell)
        pattern = re.compile(rb"\r?\n".join(map(re.escape, encoded_lines(self.old))))
        starts = [match.start() for match in pattern.finditer(content)]
        self._check_matches(content, starts, seen)
        edited = pattern.sub(
            lambda old: in_place_of(old[0], self.new, newline_at(content, old.start())), content
        )
        _refuse(seen.numbering(content, self.new) or damage(content, self.new, edited))
        shell.write(self.path, edited)
        if len(starts) > 1:
            return f"Replaced {len(starts)} occurrences."
        return f"Edited:\n{_around(lines_of(edited), _line_at(content, starts[0]), self.new)}"

    def _check_matches(self, content: bytes, starts: list[int], seen: Seen) -> None:
        if not starts:
            _refuse(seen.numbering(content, self.old))
            raise ToolError(_describe_miss(lines_of(content), self.old))
        if len(starts) > 1 and not self.every:
            places = ", ".join(str(_line_at(content, start)) for start in starts[:LISTED_MATCHES])
            raise ToolError(
                f"`old` occurs {len(starts)} times, at lines {places}."
                " Add the lines around the one that you mean, or set `every`."
            )
        # In Shift-JIS, GBK and Big5, a character's second byte may be any from `@` upwards.
        inside = [start for start in starts if start and content[start - 1] > 0x7F and content[start] >= 0x40]
        if inside and not is_utf8(content):
            raise ToolError(
                f"The file isn't UTF-8, and at line {_line_at(content, inside[0])} `old` may begin in the"
                " middle of a character. Begin it earlier in the line, as read shows it."
            )


class WriteTool(FileAction):
    """Create a file, with any missing folders, or replace all of one. To change part of a file, use edit."""

    content: str

    def perform(self, shell: Shell, seen: Seen) -> str:
        before = self.load(shell, may_be_new=True)
        name, original = ("", b"") if before else seen.original_of(self.path, self.content)
        after = rewritten(before or original, self.content)
        _refuse(
            seen.numbering(before, self.content)
            or damage(before or original, self.content, after)
            or seen.cut_copy(name, original, self.content)
            or seen.unread_part(self.path, before, after)
        )
        shell.write(self.path, after)
        if after == encoded(self.content):
            return f"Wrote {len(after)} bytes."
        is_same_ending = after.endswith(b"\n") == (before or original).endswith(b"\n")
        ending = ", its last newline or lack of one," if is_same_ending else ""
        return (
            f"Wrote {len(after)} bytes. The file's line ends{ending} and any byte order mark are as they were"
            f" in {name or self.path}: a command can change those."
        )


def _refuse(reason: str | None) -> None:
    if reason:
        raise ToolError(f"Nothing was changed. {reason}")


def _line_at(content: bytes, offset: int) -> int:
    return content.count(b"\n", 0, offset) + 1


def _around(lines: list[str], first: int, text: str) -> str:
    return numbered(lines, max(1, first - CONTEXT_LINES), first + text.count("\n") + CONTEXT_LINES)


def _describe_miss(lines: list[str], old: str) -> str:
    """Shows the likeliest place, found by the longest line of `old`, which is the most telling."""
    present = [line.strip()[:COMPARED_CHARACTERS] for line in lines]
    wanted = [line.strip()[:COMPARED_CHARACTERS] for line in old.split("\n")]
    anchor = max(wanted, key=len)
    nearest = [anchor] if anchor in present else get_close_matches(anchor, set(present), 1)
    if not nearest:
        return "`old` isn't in the file, and nothing there is like it. Read the file again."
    first = max(1, present.index(nearest[0]) + 1 - wanted.index(anchor))
    return (
        "`old` isn't in the file. It must match exactly, spaces and tabs included. The nearest text is:\n"
        + _around(lines, first, old)
    )
