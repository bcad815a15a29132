"""Plain text, with tables in columns."""

from collections.abc import Iterator
from itertools import zip_longest
from textwrap import indent

from rich.cells import cell_len

from flowkeeper.export.document import (
    Align,
    Block,
    Code,
    Document,
    Heading,
    Listing,
    Paragraph,
    Quote,
    Rule,
    Table,
    plain,
)

# One long cell would otherwise pad every row.
MAX_COLUMN = 60


def write(document: Document) -> bytes:
    return (_blocks(document.blocks) + "\n").encode()


def _blocks(blocks: list[Block], gap: str = "\n\n") -> str:
    return gap.join(map(_block, blocks))


def _block(block: Block) -> str:
    match block:
        case Heading():
            text = plain(block.spans, links=True)
            return f"{text}\n{'=-~...'[block.level - 1] * min(cell_len(text), 80)}"
        case Paragraph():
            return plain(block.spans, links=True)
        case Code():
            return indent(block.text, "    ")
        case Quote():
            return indent(_blocks(block.blocks), "│ ", lambda _: True)
        case Listing():
            return "\n".join(_items(block))
        case Rule():
            return "─" * 40
        case Table():
            return "\n".join(_table(block))


def _items(listing: Listing) -> Iterator[str]:
    for number, item in enumerate(listing.items, listing.start or 0):
        marker = "• " if listing.start is None else f"{number}. "
        margin = " " * len(marker)
        yield marker + indent(_blocks(item, "\n"), margin).removeprefix(margin)


def _table(table: Table) -> Iterator[str]:
    rows = [[plain(cell.spans, links=True).split("\n") for cell in row] for row in table.rows]
    columns = zip(*rows, strict=True)
    widths = [min(MAX_COLUMN, max(cell_len(line) for cell in each for line in cell)) for each in columns]
    aligns = table.aligns()
    for at, row in enumerate(rows):
        for line in zip_longest(*row, fillvalue=""):
            yield "  ".join(map(_padded, line, widths, aligns)).rstrip()
        if at == 0:
            yield "  ".join("─" * width for width in widths)


def _padded(text: str, width: int, align: Align) -> str:
    padding = " " * (width - cell_len(text))
    return padding + text if align == "end" else text + padding
