"""Finds the runs that the board lists. No query reads more as runs pile up."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from sqlalchemy import (
    ARRAY,
    BigInteger,
    Connection,
    Select,
    Table,
    exists,
    func,
    literal,
    select,
    true,
    tuple_,
)

from flowkeeper.engine.run import Run
from flowkeeper.store.runs import numbered
from flowkeeper.store.tables import awaited, claims, ledger, runs

View = Literal["all", "mine", "waiting", "running", "queued", "finished", "failed"]
MAX_COUNT = 100

_ANSWERS = awaited.alias("answers")


class Key(NamedTuple):
    """A run's position in a list, which never changes."""

    created_at: float
    id: str


class RunVersion(NamedTuple):
    """It changes whenever what the board says of the run does, but for its place."""

    version: int
    merged: bool
    updated_at: float
    claimed_at: float | None


def run_versions(connection: Connection, ids: Sequence[str]) -> dict[str, RunVersion]:
    claimed_at = select(func.max(claims.c.updated_at)).where(claims.c.run_id == runs.c.id, runs.c.active)
    query = select(*runs.c["id", "version", "merged", "updated_at"], claimed_at.scalar_subquery())
    return {row.id: RunVersion._make(row[1:]) for row in connection.execute(query.where(runs.c.id.in_(ids)))}


def load(connection: Connection, ids: Sequence[str]) -> list[Run]:
    states = connection.scalars(select(runs.c.state).where(runs.c.id.in_(ids)))
    return list(map(Run.model_validate_json, states))


def flows(connection: Connection, repositories: Sequence[int]) -> list[str]:
    """Those that have been run there."""
    there = ledger.c.dimension == "flow", ledger.c.repository_id.in_(repositories)
    return sorted(connection.scalars(select(ledger.c.name).where(*there).distinct()))


def awaited_teams(connection: Connection) -> list[str]:
    """Steps from each name to the next, where DISTINCT would read a row for every run."""
    first = select(func.min(awaited.c.who).label("who")).where(awaited.c.kind == "team")
    teams = first.cte("teams", recursive=True)
    following = first.where(awaited.c.who > teams.c.who).scalar_subquery()
    teams = teams.union_all(select(following).where(teams.c.who.is_not(None)))
    return list(filter(None, connection.scalars(select(teams.c.who))))


@dataclass(frozen=True)
class Search:
    connection: Connection
    repositories: Sequence[int]
    # In lower case.
    login: str
    teams: Sequence[str] = ()
    flow: str = ""
    number: int | None = None
    # In the queue, of each run that has nothing at work.
    places: Mapping[str, int] = field(default_factory=dict)

    def count(self, view: View) -> int:
        """Up to MAX_COUNT."""
        found = (self._read(*each, MAX_COUNT, in_order=False) for each in self._queries(view))
        return min(len({row[1] for rows in found for row in rows}), MAX_COUNT)

    def newest(self, view: View, most: int, after: Key | None = None) -> list[Key]:
        found: set[Key] = set()
        for table, query in self._queries(view):
            older = query.where(tuple_(*query.selected_columns) < tuple(after)) if after else query
            found.update(Key(*row) for row in self._read(table, older, most, in_order=True))
        return sorted(found, reverse=True)[:most]

    def queue(self, most: int, after: Key | None = None) -> list[Key]:
        """From the front. So too when `after` has left the queue, since those before it have gone first."""
        passed = self.places.get(after.id, 0) if after else 0
        waiting = (key for key in self.newest("queued", len(self.places)) if self.places[key.id] > passed)
        return sorted(waiting, key=lambda key: self.places[key.id])[:most]

    def _queries(self, view: View) -> Iterator[tuple[Table, Select[Any]]]:
        """Each can be read from one index, in order."""
        if view == "mine":
            answered = _ANSWERS.c.run_id == awaited.c.run_id, _ANSWERS.c.who == self.login
            is_open = ~exists().where(*answered, _ANSWERS.c.kind == "approved")
            for name in (self.login, *self.teams):
                yield (
                    awaited,
                    select(awaited.c.created_at, awaited.c.run_id).where(awaited.c.who == name, is_open),
                )
            return
        keys = select(runs.c.created_at, runs.c.id)
        if view == "failed":
            yield runs, keys.where(runs.c.failed)
        else:
            is_running, is_queued = runs.c.phase == "running", runs.c.id.in_(self.places)
            phases = {
                "waiting": runs.c.phase == "waiting",
                "running": is_running & ~is_queued,
                "queued": is_running & is_queued,
                "finished": runs.c.phase == "finished",
            }
            yield from ((runs, keys.where(has)) for phase, has in phases.items() if view in (phase, "all"))

    def _read(self, table: Table, query: Select[Any], most: int, *, in_order: bool) -> Sequence[Any]:
        if self.flow:
            query = query.where(table.c.flow == self.flow)
        if self.number is not None:
            on_it = select(runs.c.id).where(
                numbered(self.repositories, self.number, questions=bool(self.flow))
            )
            query = query.where(query.selected_columns[1].in_(self.connection.scalars(on_it).all()))
        elif self.connection.dialect.name == "postgresql":
            query = self._from_each_repository(table, query, most)
        else:
            # SQLite leaves a repository by itself, at the first run that is too old for the page.
            query = query.where(table.c.repository_id.in_(self.repositories))
        return self.connection.execute((_newest_first(query) if in_order else query).limit(most)).all()

    def _from_each_repository(self, table: Table, query: Select[Any], most: int) -> Select[Any]:
        """Given a list of repositories, PostgreSQL would sort all their runs."""
        each = (
            func.unnest(literal(list(self.repositories), ARRAY(BigInteger)))
            .table_valued("id")
            .render_derived()
        )
        newest = _newest_first(query.where(table.c.repository_id == each.c.id)).limit(most).lateral()
        return select(newest).select_from(each.join(newest, true()))


def _newest_first(query: Select[Any]) -> Select[Any]:
    return query.order_by(*(column.desc() for column in query.selected_columns))


def runs_offering(connection: Connection, repository_ids: Iterable[int]) -> list[Run]:
    """Oldest first."""
    is_active = runs.c.phase.in_(["running", "waiting"])
    at_work = select(runs.c.state).where(runs.c.repository_id.in_(repository_ids), is_active, runs.c.due)
    found = map(Run.model_validate_json, connection.scalars(at_work.order_by(runs.c.created_at)))
    return [run for run in found if run.external_jobs]
