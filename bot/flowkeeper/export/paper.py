"""Fits tables to an A4 page, for PDF and Word. Widths are in average letters."""

from dataclasses import dataclass

from flowkeeper.export.document import Cell, Document, Table, walk

MAX_COLUMNS = 13
UPRIGHT, SIDEWAYS = 112, 170
PADDING = 3
# A longer word may be broken.
LONGEST_WORD = 29


@dataclass(frozen=True)
class Paper:
    is_sideways: bool

    def widths(self, table: Table) -> list[float]:
        """Each column has room for its longest word, and shares what is left by how much text it has."""
        room = SIDEWAYS if self.is_sideways else UPRIGHT
        least = _least(table)
        most = [PADDING + min(room, max(map(_longest_line, column))) for column in table.columns]
        wanted = [max(0, high - low) for low, high in zip(least, most, strict=True)]
        share = min(1, max(0, room - sum(least)) / (sum(wanted) or 1))
        widths = [low + share * more for low, more in zip(least, wanted, strict=True)]
        return [width * room / sum(widths) for width in widths]


def paper_for(document: Document) -> Paper:
    tables = (block for block in walk(document.blocks) if isinstance(block, Table))
    return Paper(any(len(table.rows[0]) > 9 or sum(_least(table)) > 1.25 * UPRIGHT for table in tables))


def _least(table: Table) -> list[int]:
    return [PADDING + min(LONGEST_WORD, max(map(_longest_word, column))) for column in table.columns]


def _longest_word(cell: Cell) -> int:
    """Digits and code are wider than letters."""
    words = cell.text.split() if cell.value is None else [cell.text]
    return round(1.15 * max(map(len, words), default=1))


def _longest_line(cell: Cell) -> int:
    return max(map(len, cell.text.split("\n")))
