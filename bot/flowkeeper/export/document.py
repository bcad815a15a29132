"""The one model that every format is written from."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, Literal

Mark = Literal["bold", "italic", "code", "strike", "sup", "sub"]
Align = Literal["start", "center", "end"]
# It starts a cost that leaves out jobs with no price.
AT_LEAST = "≥"


@dataclass(frozen=True)
class Span:
    text: str
    marks: frozenset[Mark] = frozenset()
    link: str = ""


@dataclass
class Paragraph:
    spans: list[Span]


@dataclass
class Heading:
    level: int
    spans: list[Span]


@dataclass
class Code:
    text: str
    language: str = ""


@dataclass
class Quote:
    blocks: list["Block"]


@dataclass
class Listing:
    items: list[list["Block"]]
    # None for bullets.
    start: int | None = None


@dataclass
class Rule:
    pass


@dataclass
class Cell:
    spans: list[Span]
    # What a spreadsheet holds in place of the text, and Excel's format for showing it.
    value: float | datetime | timedelta | None = None
    number_format: str = ""
    stands_for_number: bool = False

    @property
    def text(self) -> str:
        return plain(self.spans)


@dataclass
class Table:
    """The first row is the header, and every row is as long as it."""

    rows: list[list[Cell]]
    # By column, where the author chose.
    aligned: dict[int, Align] = field(default_factory=dict)

    @property
    def columns(self) -> list[tuple[Cell, ...]]:
        return list(zip(*self.rows, strict=True))

    def aligns(self, is_rtl: bool = False) -> list[Align]:
        """Numbers line up on the right, whichever way the table reads."""

        def natural(cells: tuple[Cell, ...]) -> Align:
            numbers = sum(
                it.stands_for_number or isinstance(it.value, int | float | timedelta) for it in cells
            )
            return "end" if not is_rtl and numbers > 0.8 * sum(bool(it.spans) for it in cells) else "start"

        return [self.aligned.get(at) or natural(column[1:]) for at, column in enumerate(self.columns)]

    def sliced(self, most: int) -> Iterator["Table"]:
        """Tables of at most so many columns, each of which starts with the first."""
        count = len(self.rows[0])
        for start in range(1, max(count, 2), most - 1):
            kept = [0, *range(start, min(start + most - 1, count))]
            aligned = {new: self.aligned[old] for new, old in enumerate(kept) if old in self.aligned}
            yield Table([[row[at] for at in kept] for row in self.rows], aligned)


Block = Paragraph | Heading | Code | Quote | Listing | Rule | Table


@dataclass
class Document:
    title: str
    language: Literal["en", "ar"]
    blocks: list[Block]
    markdown: str
    # More for the JSON.
    data: dict[str, Any]
    # For the CSV, in place of the document's own tables.
    flat: Table | None

    @property
    def is_rtl(self) -> bool:
        return self.language == "ar"


def plain(spans: Iterable[Span], links: bool = False) -> str:
    """With `links`, an address follows the words that link to it."""
    spans, parts = list(spans), []
    for at, span in enumerate(spans, 1):
        parts.append("^" * ("sup" in span.marks) + span.text)
        ends_link = span.link and (at == len(spans) or spans[at].link != span.link)
        if links and ends_link and not span.link.endswith((f"/{span.text}", f":{span.text}")):
            parts.append("" if span.link == span.text else f" ({span.link})")
    return "".join(parts)


def walk(blocks: Iterable[Block]) -> Iterator[Block]:
    """Every block in reading order, a container before what it holds."""
    for block in blocks:
        yield block
        if isinstance(block, Quote):
            yield from walk(block.blocks)
        elif isinstance(block, Listing):
            yield from walk(inner for item in block.items for inner in item)


def spans_in(*blocks: Block) -> Iterator[Span]:
    for block in walk(blocks):
        if isinstance(block, Paragraph | Heading):
            yield from block.spans
        elif isinstance(block, Table):
            yield from (span for row in block.rows for cell in row for span in cell.spans)
