"""A month's spending and what came of it, read from the ledger alone."""

from collections.abc import Collection, Mapping
from datetime import date
from functools import partial
from typing import Any, TypeVar

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, Select, func, select

from flowkeeper.engine.protocol import Usage
from flowkeeper.store.ledger import FIGURES, Dimension
from flowkeeper.store.tables import ledger, repositories

# The ledger adds and subtracts floats, which leaves specks where a figure has gone back to zero.
DECIMALS = {"cost": 8, "agent_seconds": 3, "check_seconds": 3, "waited_seconds": 3}


class AgentFigures(BaseModel):
    calls: int = Field(0, description="Calls to models.")
    input_tokens: int = Field(0, description="They include the cached ones.")
    cached_tokens: int = 0
    output_tokens: int = 0
    cost: float = Field(0, description="US dollars, without the tokens whose price is unknown.")
    unpriced: int = Field(0, description="Jobs whose price is unknown. With any, `cost` is a lower bound.")
    agent_seconds: float = 0

    @property
    def usage(self) -> Usage:
        return Usage(**self.model_dump(include=set(Usage.model_fields)) | {"unpriced": self.unpriced > 0})


class Figures(AgentFigures):
    check_seconds: float = Field(0, description="Tests and other commands.")
    waited_seconds: float = Field(0, description="For people. A wait counts at the run's next event.")
    runs: int = Field(0, description="Runs started.")
    proven: int = Field(0, description="Of those runs.")
    merged: int = Field(0, description="Of those runs.")


class Row(Figures):
    name: str


class AgentRow(AgentFigures):
    """A model's or an executor's. Tests, waits and runs belong to neither."""

    name: str


AnyRow = TypeVar("AnyRow", Row, AgentRow)


class Report(BaseModel):
    """Days are UTC's, as YYYY-MM-DD, in order. Other rows have the dearest first. None is all zeros."""

    month: str = Field(description="YYYY-MM")
    totals: Figures
    days: list[Row]
    repositories: list[Row]
    flows: list[Row]
    models: list[AgentRow]
    executors: list[AgentRow]


def report(connection: Connection, month: str, names: Mapping[int, str]) -> Report:
    """`names` are the repositories to cover: `owner/name` by id."""
    summed = partial(_summed, connection, month, names)
    by_day = days(connection, month, names)
    by_repository = summed("flow", ledger.c.repository_id)
    totals = {name: sum(getattr(day, name) for day in by_day) for name in FIGURES}
    return Report(
        month=month,
        totals=Figures.model_validate(_tidy(totals)),
        days=by_day,
        repositories=_rows(Row, {names[key]: figures for key, figures in by_repository.items()}),
        flows=_rows(Row, summed("flow")),
        models=_rows(AgentRow, summed("model")),
        executors=_rows(AgentRow, summed("executor")),
    )


def days(connection: Connection, month: str, repository_ids: Collection[int]) -> list[Row]:
    return sorted(_rows(Row, _summed(connection, month, repository_ids, "day")), key=lambda row: row.name)


def installation_cost(connection: Connection, installation: int, day: date) -> float:
    """Of all its repositories, whoever may see them."""
    own = select(repositories.c.id).where(repositories.c.installation == installation)
    figures = _summed(connection, f"{day:%Y-%m}", own, "day").get(day.isoformat())
    return figures["cost"] if figures else 0


def _summed(
    connection: Connection,
    month: str,
    repository_ids: Collection[int] | Select[Any],
    dimension: Dimension,
    by: ColumnElement[Any] = ledger.c.name,
) -> dict[Any, dict[str, float]]:
    query = (
        select(by, *(func.sum(ledger.c[name]) for name in FIGURES))
        .where(ledger.c.month == month, ledger.c.dimension == dimension)
        .where(ledger.c.repository_id.in_(repository_ids))
        .group_by(by)
    )
    found = {key: _tidy(dict(zip(FIGURES, sums, strict=True))) for key, *sums in connection.execute(query)}
    return {key: figures for key, figures in found.items() if any(figures.values())}


def _tidy(figures: Mapping[str, float]) -> dict[str, float]:
    return {name: max(0, round(each, DECIMALS.get(name))) for name, each in figures.items()}


def _rows(kind: type[AnyRow], found: Mapping[str, dict[str, float]]) -> list[AnyRow]:
    rows = (kind.model_validate({"name": name, **figures}) for name, figures in found.items())
    return sorted(rows, key=lambda row: (-row.cost, -row.input_tokens - row.output_tokens, row.name))
