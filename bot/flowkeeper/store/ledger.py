"""Totals for each month and repository, so that a report reads a few rows however many runs there are."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal

from sqlalchemy import Connection, delete, func, text

from flowkeeper.store.tables import ledger

Dimension = Literal["day", "flow", "model", "executor"]

# What is left of a sum of floats once its parts have been taken away.
_RESIDUE = 1e-6
_KEY = [column.name for column in ledger.primary_key]
FIGURES = [column.name for column in ledger.c if not column.primary_key]
_ADD = text(
    f"INSERT INTO ledger ({', '.join(_KEY + FIGURES)}) VALUES (:{', :'.join(_KEY + FIGURES)})"
    f" ON CONFLICT ({', '.join(_KEY)}) DO UPDATE SET "
    + ", ".join(f"{name} = ledger.{name} + excluded.{name}" for name in FIGURES)
)


@dataclass(frozen=True)
class LedgerEntry:
    """It counts once in each dimension that it has a name for. Days are UTC's, as the daily budget's are."""

    at: float
    repository_id: int
    flow: str
    model: str = ""
    executor: str = ""
    figures: dict[str, float] = field(default_factory=dict)


def book(connection: Connection, entry: LedgerEntry, instead_of: LedgerEntry | None = None) -> None:
    changes: dict[tuple[str, int, str, str], Counter[str]] = defaultdict(Counter)
    for key in _keys(entry):
        changes[key].update(entry.figures)
    if instead_of:
        for key in _keys(instead_of):
            changes[key].subtract(instead_of.figures)
    rows = [
        dict(zip(_KEY, key, strict=True)) | {name: change[name] for name in FIGURES}
        for key, change in changes.items()
        if any(change.values())
    ]
    if rows:
        connection.execute(_ADD, rows)
    for left in changes.keys() - _keys(entry):
        _drop_if_empty(connection, left)


def _drop_if_empty(connection: Connection, key: tuple[str, int, str, str]) -> None:
    """Or a report would list a model that was only tried."""
    this = (ledger.c[name] == value for name, value in zip(_KEY, key, strict=True))
    connection.execute(
        delete(ledger).where(*this, *(func.abs(ledger.c[name]) < _RESIDUE for name in FIGURES))
    )


def day_of(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).date().isoformat()


def _keys(entry: LedgerEntry) -> list[tuple[str, int, str, str]]:
    day = day_of(entry.at)
    names = {"day": day, "flow": entry.flow, "model": entry.model, "executor": entry.executor}
    return [(day[:7], entry.repository_id, dimension, name) for dimension, name in names.items() if name]
