"""Applies events to stored runs: the new state and its jobs are one transaction."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from sqlalchemy import Connection

from flowkeeper.engine.decide import Decision, decide
from flowkeeper.engine.events import Event
from flowkeeper.engine.run import Run
from flowkeeper.service import auditing
from flowkeeper.store import audit, runs
from flowkeeper.store.database import Database
from flowkeeper.telemetry import logs


class Dispatcher(Protocol):
    def dispatch(self, connection: Connection, decision: Decision) -> None: ...

    def wake(self) -> None:
        """Called once what was dispatched has been committed."""


class AlreadyActive(Exception):
    def __init__(self, other: Run) -> None:
        self.other = other


class Runs:
    """Without a dispatcher, the caller does each run's jobs itself."""

    def __init__(self, database: Database, dispatcher: Dispatcher | None = None) -> None:
        self.database, self._dispatcher = database, dispatcher

    def get(self, run_id: str) -> runs.StoredRun | None:
        with self.database.reading() as connection:
            return runs.get(connection, run_id)

    def about(self, repository_id: int, number: int) -> Run | None:
        with self.database.reading() as connection:
            return runs.about(connection, repository_id, number)

    def all_about(self, repository_id: int, number: int) -> list[Run]:
        with self.database.reading() as connection:
            return runs.all_about(connection, repository_id, number)

    def was_triggered(self, trigger: str) -> bool:
        with self.database.reading() as connection:
            return runs.was_triggered(connection, trigger)

    def note_merge(self, repository_id: int, pull: int) -> None:
        with self.database.writing() as connection:
            for run in runs.all_about(connection, repository_id, pull):
                runs.mark_merged(connection, run)

    def add(self, decision: Decision, trigger: str) -> None:
        with self.transaction() as connection:
            _check_only_active(connection, decision.run)
            logs.about_run(decision.run)
            runs.add(connection, decision.run, trigger)
            audit.add(connection, auditing.started(decision.run))
            self._dispatch(connection, decision)

    def apply(self, run_id: str, *events: Event) -> None:
        with self.transaction() as connection:
            for event in events:
                self.apply_in(connection, run_id, event)

    def apply_in(self, connection: Connection, run_id: str, event: Event) -> None:
        before = runs.require(connection, run_id)
        logs.about_run(before)
        decision = decide(before, event)
        if before.ending and not decision.run.ending:
            _check_only_active(connection, decision.run)
        runs.save(connection, decision.run)
        audit.add(connection, auditing.acts(before, event, decision.run))
        self._dispatch(connection, decision)

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        with self.database.writing() as connection:
            yield connection
        if self._dispatcher:
            self._dispatcher.wake()

    def _dispatch(self, connection: Connection, decision: Decision) -> None:
        if self._dispatcher:
            self._dispatcher.dispatch(connection, decision)


def _check_only_active(connection: Connection, run: Run) -> None:
    subject = run.charter.subject
    for number in {subject.number, run.thread} - {0}:
        other = runs.about(connection, subject.repository_id, number)
        if other and not other.ending:
            raise AlreadyActive(other)
