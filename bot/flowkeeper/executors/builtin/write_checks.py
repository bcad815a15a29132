"""Finds what a write would lose, because the model saw the file in part or in another form.

Each finding is worded for the model: the cause, and a way that works.
"""

import re
from collections.abc import Iterable
from posixpath import basename, splitext

from flowkeeper.executors.builtin.file_text import BYTES, is_utf8, lines_of
from flowkeeper.text.secrets import REDACTED, redact

# What the tools put in place of bytes that they can't show, or of text that they leave out.
STAND_IN = re.compile(
    r"\ufffd|\[\d+ more characters\]|\[[\d,]+ bytes cut\]"
    r"|\[The file has \d+ lines\. Read on from line \d+\.\]"
)
_READ_ON = re.compile(r"\[The file has (\d+) lines\. Read on from line (\d+)\.\]")
_EXIT_STATUS = re.compile(r"^\[Exit status \d+\]$", re.M)
# As `read` and `cat -n` number lines, and as `search` and `grep -n` do.
_TAB_NUMBER = re.compile(r" *\d+\t")
_NUMBER = re.compile(r" *\d+\t|(?:[^\s:]+:)?\d+:")
# A line is known by this much of its start, even where its end was cut.
LINE_START = 100
LAST_LINES = 3
MAX_ORIGINALS = 10


def damage(before: bytes, text: str, after: bytes) -> str | None:
    """`text` is what the model wrote, and `after` the whole file with it."""
    old, new = before.decode(errors="ignore"), after.decode(errors="ignore")
    for found in dict.fromkeys([*STAND_IN.findall(text), *_EXIT_STATUS.findall(text)]):
        if new.count(found) > old.count(found):
            return _explain_stand_in(found)
    if new.count(REDACTED) > old.count(REDACTED) and _secrets_in(new) < _secrets_in(old):
        return f"`{REDACTED}` would replace a secret that was hidden from you. Edit only the text around it."
    if is_utf8(before):
        breaks_it = not before.isascii() and not is_utf8(after)
        return "The file is UTF-8, so write characters in it, not bytes in hex." if breaks_it else None
    if added := sorted(each for each in set(BYTES.sub("", text)) - set(old) if not each.isascii()):
        return (
            f"The file isn't UTF-8, so `{added[0]}` can't be written as it is. Keep the bytes that read shows"
            " in hex, and give new ones likewise, in the file's own encoding: ⟦0xE9⟧ is é in Latin-1."
            " To convert the file, use iconv."
        )
    return None


def _explain_stand_in(found: str) -> str:
    if found == "\ufffd":
        return (
            "Your text holds U+FFFD, which a command's output has in place of bytes that aren't UTF-8. Use"
            " read, and keep those bytes as it shows them. If you do mean U+FFFD, write ⟦0xEFBFBD⟧."
        )
    return f"`{found}` is a tool's remark, and not the file's text. Use edit on the part that should change."


def _secrets_in(text: str) -> int:
    return redact(text).count(REDACTED) - text.count(REDACTED)


def _unnumbered(line: str) -> str:
    number = _NUMBER.match(line)
    return line[number.end() :] if number else line


class Seen:
    """What the model has been shown by its tools, and what it has written with them."""

    def __init__(self, prompt: str) -> None:
        # Its diff shows all of a file that the run has added.
        self._told = {line.removeprefix("+").strip() for line in prompt.split("\n")}
        self._calls: list[str] = []
        self._read: set[str] = set()
        # The content of the files that were read last, by path.
        self._originals: dict[str, bytes] = {}

    def opened(self, path: str, content: bytes) -> None:
        earlier = [each for each in self._originals.items() if each[0] != path]
        self._originals = dict([(path, content), *earlier][:MAX_ORIGINALS])

    def original_of(self, path: str, text: str) -> tuple[str, bytes]:
        """The file of the same type that most of a new one was taken from. Empty where there is none."""
        lines = {line.strip() for line in text.split("\n")} - {""}
        for name, content in self._originals.items():
            if splitext(name)[1] == splitext(path)[1]:
                shared = lines & {line.strip() for line in lines_of(content)}
                if 2 * len(shared) > len(lines):
                    return name, content
        return "", b""

    def cut_copy(self, name: str, original: bytes, text: str) -> str | None:
        """Any other part of a file may be meant, but not one that ends just where `read` broke off."""
        old, new = lines_of(original), text.rstrip("\r\n").split("\n")
        remarks = (_READ_ON.fullmatch(line) for line in self._read)
        ends = [int(found[2]) - 1 for found in remarks if found and int(found[1]) == len(old)]
        for end in ends:
            shown = "\n".join(old[:end]).rstrip("\n").split("\n")
            if 2 * len(new) > end and shown[-LAST_LINES:] == new[-LAST_LINES:] != old[-LAST_LINES:]:
                return (
                    f"This is {name} only as far as read showed it, to line {end} of {len(old)}."
                    " Copy or move it with a command, and then use edit."
                )
        return None

    def add(self, tool: str, arguments: Iterable[object], result: str) -> None:
        self._calls.append("\n".join([*map(str, arguments), result]))
        if tool == "read":
            self._read.update(result.split("\n"))

    def numbering(self, before: bytes, text: str) -> str | None:
        """Rows of data may begin with a number too, so the numbers alone decide nothing."""
        written = [line for line in text.splitlines() if line.strip()]
        if not any(map(_NUMBER.match, written)):
            return None
        old = set(lines_of(before))
        has_no_rows = bool(old) and not any(map(_TAB_NUMBER.match, old))
        pasted = [
            line
            for line in written
            if _NUMBER.match(line) and line not in old
            if line in self._read
            or (_unnumbered(line).strip() and _unnumbered(line) in old)
            or (has_no_rows and _TAB_NUMBER.match(line))
        ]
        if 2 * len(pasted) < len(written):
            return None
        return (
            f"Your lines begin with line numbers, as in {pasted[0][:40]!r}. Those are not in the file: leave"
            " them out. If you do mean them, add them with a command."
        )

    def unread_part(self, path: str, before: bytes, after: bytes) -> str | None:
        """Only for a file that was seen in part. A model that never looked means to replace it."""
        shown = {
            form.strip()
            for call in self._calls
            if basename(path) in call
            for line in call.split("\n")
            for form in (line, _unnumbered(line))
        } - {""}
        old, new = ([line.strip() for line in lines_of(content)] for content in (before, after))
        starts, kept, known = {line[:LINE_START] for line in shown}, set(new), shown | self._told
        unread = [number for number, line in enumerate(old, 1) if line and line not in known]
        lost = [number for number in unread if old[number - 1] not in kept]
        is_known = 2 * len(lost) <= len(unread)
        is_shorter = len(new) < len(old) or sum(len(old[number - 1]) for number in lost) > LINE_START
        if is_known or not is_shorter or not any(line[:LINE_START] in starts for line in old):
            return None
        return (
            f"You have seen only part of this file, and would lose the rest: {len(lost):,} of its lines, from"
            f" line {lost[0]}. Use edit. To replace all of it even so, delete it first."
        )
