"""Headings and tables of our own values, which read well on paper and add up in a spreadsheet."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from flowkeeper.engine.protocol import Usage
from flowkeeper.export.document import AT_LEAST, Cell, Heading, Span, Table
from flowkeeper.publish.i18n import Phrases

Value = Cell | str | int | None


def heading(level: int, text: str) -> Heading:
    return Heading(level, [Span(" ".join(text.split()))])


def table(header: Iterable[str], rows: Iterable[Iterable[Value]]) -> Table:
    return Table([[_cell(value) for value in row] for row in (header, *rows)])


def code(text: str | None) -> Cell:
    return Cell([Span(text, frozenset({"code"}))] if text else [])


def cost(usage: Usage, phrases: Phrases) -> Cell:
    """An unknown price is never shown as zero."""
    if usage.unpriced and not usage.cost:
        return _unknown(phrases)
    sign, places = f"{AT_LEAST} $" if usage.unpriced else "$", 4 if 0 < usage.cost < 0.01 else 2
    shown = f"{sign}{usage.cost:,.{places}f}"
    return Cell([Span(shown)], round(usage.cost, 6), f'"{sign}"#,##0.{"0" * places}')


def tokens(count: int, usage: Usage, phrases: Phrases) -> Cell:
    """An agent that is a command reports neither its tokens nor its price."""
    return _unknown(phrases) if usage.unpriced and not usage.tokens else _cell(count)


def duration(seconds: float) -> Cell:
    whole = round(seconds)
    shown = f"{whole // 3600}:{whole // 60 % 60:02}:{whole % 60:02}"
    return Cell([Span(shown)], timedelta(seconds=whole), "[h]:mm:ss")


def moment(at: datetime | float) -> Cell:
    utc = at.astimezone(UTC) if isinstance(at, datetime) else datetime.fromtimestamp(at, UTC)
    return Cell([Span(f"{utc:%Y-%m-%d %H:%M}")], utc.replace(microsecond=0), "yyyy-mm-dd hh:mm")


def _unknown(phrases: Phrases) -> Cell:
    return Cell([Span(phrases.t("unknown"))], stands_for_number=True)


def _cell(value: Value) -> Cell:
    if isinstance(value, int):
        return Cell([Span(f"{value:,}")], value, "#,##0")
    return value if isinstance(value, Cell) else Cell([Span(value)] if value else [])
