"""Fits tables to an A4 page, for PDF and Word. Widths are in points."""

import re
from dataclasses import dataclass
from string import ascii_uppercase

from flowkeeper.export.direction import RTL_LETTERS
from flowkeeper.export.document import Cell, Document, Table, walk

MAX_COLUMNS = 13
UPRIGHT, SIDEWAYS = 481, 728
PADDING = 10
# A longer word may be broken.
LONGEST_WORD = 160
# A line may end after a hyphen that a letter follows.
WORD = re.compile(rf"(?:[^\s{RTL_LETTERS}-]|-(?![A-Za-z]))+-?|[{RTL_LETTERS}]+")

# Of DejaVu Sans in a table. It stands in for Word's fonts on Linux, and is wider than they or the PDF's are.
_LETTER, _CODE, _BOLD = 5.45, 5.45, 1.14
_LETTERS = {
    **dict.fromkeys(ascii_uppercase, 6.5),
    **dict.fromkeys("ijlI.,:;'| ", 2.85),
    **dict.fromkeys("frt()-/", 3.5),
    **dict.fromkeys("wmMW@%", 8.3),
}


@dataclass(frozen=True)
class Paper:
    is_sideways: bool

    def widths(self, table: Table) -> list[float]:
        """Each column has room for its longest word, and shares what is left by how much text it has."""
        room = SIDEWAYS if self.is_sideways else UPRIGHT
        least = _squeezed(_least(table), room)
        most = [PADDING + min(room, max(map(_longest_line, column))) for column in table.columns]
        wanted = [max(0, high - low) for low, high in zip(least, most, strict=True)]
        share = min(1, max(0, room - sum(least)) / (sum(wanted) or 1))
        widths = [low + share * more for low, more in zip(least, wanted, strict=True)]
        return [width * room / sum(widths) for width in widths]


def paper_for(document: Document) -> Paper:
    tables = (block for block in walk(document.blocks) if isinstance(block, Table))
    return Paper(any(sum(_least(table)) > UPRIGHT for table in tables))


def width_of(text: str, is_code: bool = False) -> float:
    return _CODE * len(text) if is_code else sum(_LETTERS.get(letter, _LETTER) for letter in text)


def _least(table: Table) -> list[float]:
    longest = (
        max([_BOLD * _longest_word(header), *map(_longest_word, cells)]) for header, *cells in table.columns
    )
    return [PADDING + min(LONGEST_WORD, word) for word in longest]


def _squeezed(widths: list[float], room: float) -> list[float]:
    """When a word has to break, it is one of the longest, and no number or short heading."""
    for done, width in enumerate(sorted(widths)):
        share = room / (len(widths) - done)
        if width > share:
            return [min(each, share) for each in widths]
        room -= width
    return widths


def _longest_word(cell: Cell) -> float:
    marks = {mark for span in cell.spans for mark in span.marks}
    longest = max((width_of(word, "code" in marks) for word in WORD.findall(cell.text)), default=_LETTER)
    return longest * (_BOLD if "bold" in marks else 1)


def _longest_line(cell: Cell) -> float:
    return max(map(width_of, cell.text.split("\n")))
