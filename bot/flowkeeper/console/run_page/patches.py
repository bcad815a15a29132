"""A patch as numbered lines, with nothing in it invisible."""

import re
from collections.abc import Iterator
from typing import Literal

from pydantic import BaseModel

from flowkeeper.git.patches import BINARY
from flowkeeper.text.visible import reveal

_HUNK = re.compile(r"@@ -(\d{1,9})(?:,\d+)? \+(\d{1,9})(?:,\d+)? @@")
# The file's heading says as much. An unusual mode, such as a symlink's, is shown.
_SAID_ALREADY = re.compile(r"index |--- |\+\+\+ |rename |similarity |(new|deleted) file mode 100644")
_SPELT = re.compile(r"(<U\+[0-9A-F]{4,6}>|[\u2400-\u241f])")


class Line(BaseModel):
    kind: Literal["added", "removed", "same", "hunk", "note"]
    old: int | None = None
    new: int | None = None
    text: str

    @property
    def pieces(self) -> list[str]:
        """Every second one stands for a character that can't be seen."""
        return _SPELT.split(self.text)


def lines_of(patch: str) -> Iterator[Line]:
    old = new = 0
    in_hunk, in_header = False, True
    for text in reveal(patch).replace("\r\n", "␍\n").removesuffix("\n").split("\n"):
        if hunk := _HUNK.match(text):
            old, new, in_hunk = int(hunk[1]), int(hunk[2]), True
            yield Line(kind="hunk", text=text)
        elif in_hunk and text.startswith("+"):
            yield Line(kind="added", new=new, text=text[1:])
            new += 1
        elif in_hunk and text.startswith("-"):
            yield Line(kind="removed", old=old, text=text[1:])
            old += 1
        elif in_hunk and text.startswith(" "):
            yield Line(kind="same", old=old, new=new, text=text[1:])
            old, new = old + 1, new + 1
        else:
            if text.startswith("diff --git "):
                in_hunk, in_header = False, True
            # What follows this is the file's own text, which may renderer like a header.
            in_header = in_header and text != BINARY
            if text and not (in_header and _SAID_ALREADY.match(text)):
                yield Line(kind="note", text=text)
