"""Changing files, without disturbing a byte that the model didn't mean to change."""

import re
from codecs import BOM_UTF8
from contextlib import suppress
from difflib import get_close_matches

from pydantic import Field

from flowkeeper.executors.builtin.tools import FileAction, ToolError, lines_of, numbered
from flowkeeper.sandbox.shell import Shell

CONTEXT_LINES = 3
LISTED_MATCHES = 10
# Comparing two lines is quadratic in their length.
COMPARED_CHARACTERS = 120


class Edit(FileAction):
    """Replace exact text in a file, and see the result. Line endings are kept as the file has them."""

    old: str = Field(
        min_length=1,
        description="The text as it stands, with its indentation and without line numbers."
        " Give enough for it to occur only once.",
    )
    new: str
    every: bool = Field(False, description="Replace every occurrence.")

    def perform(self, shell: Shell) -> str:
        if self.old == self.new:
            raise ToolError("`old` and `new` are the same, so nothing was changed.")
        content = self.load(shell)
        if not self.new.isascii() and content.decode(errors="replace").encode() != content:
            raise ToolError("The file isn't UTF-8, so only ASCII can be put in it. Use a command.")
        pattern = re.compile(rb"\r?\n".join(map(re.escape, _encoded_lines(self.old))))
        starts = [match.start() for match in pattern.finditer(content)]
        if not starts:
            raise ToolError(_describe_miss(lines_of(content), self.old))
        if len(starts) > 1 and not self.every:
            places = ", ".join(str(_line_at(content, start)) for start in starts[:LISTED_MATCHES])
            raise ToolError(
                f"`old` occurs {len(starts)} times, at lines {places}."
                " Add the lines around the one that you mean, or set `every`."
            )
        replacement = _newline_at(content, starts[0]).join(_encoded_lines(self.new))
        edited = pattern.sub(lambda _: replacement, content)
        shell.write(self.path, edited)
        if len(starts) > 1:
            return f"Replaced {len(starts)} occurrences."
        return f"Edited:\n{_around(lines_of(edited), _line_at(content, starts[0]), self.new)}"


class Write(FileAction):
    """Create a file, with any missing folders, or replace all of one. To change part of a file, use edit."""

    content: str

    def perform(self, shell: Shell) -> str:
        content = self.content.encode()
        with suppress(ToolError):
            before = self.load(shell)
            content = _newline_at(before, 0).join(_encoded_lines(self.content))
            if before.startswith(BOM_UTF8):
                content = BOM_UTF8 + content.removeprefix(BOM_UTF8)
        shell.write(self.path, content)
        return f"Wrote {len(content)} bytes."


def _encoded_lines(text: str) -> list[bytes]:
    return re.split(rb"\r?\n", text.encode())


def _line_at(content: bytes, offset: int) -> int:
    return content.count(b"\n", 0, offset) + 1


def _newline_at(content: bytes, offset: int) -> bytes:
    """The ending of the line at the offset, or of the one before if it has none."""
    end = content.find(b"\n", offset)
    if end < 0:
        end = content.rfind(b"\n")
    return b"\r\n" if end > 0 and content[end - 1 : end] == b"\r" else b"\n"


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
