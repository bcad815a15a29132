"""Applies events to stored runs: the new state and its jobs are one transaction."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from sqlalchemy import Connection

from flowkeeper.engine.decide import Decision, decide, start
from flowkeeper.engine.events import Closed, Event, JobDone
from flowkeeper.engine.jobs import Answered
from flowkeeper.engine.run import Run
from flowkeeper.engine.spec import RunSpec
from flowkeeper.runs.audit import acts, started
from flowkeeper.runs.refusals import AlreadyActive
from flowkeeper.store import audit, claims, runs, stage_queue
from flowkeeper.store.database import Database
from flowkeeper.telemetry import logs


class Planner(Protocol):
    def dispatch(self, connection: Connection, decision: Decision) -> None: ...

    def wake(self) -> None:
        """Called once what was dispatched has been committed."""


class Runs:
    """Without a planner, the caller does each run's jobs itself."""

    def __init__(self, database: Database, planner: Planner | None = None) -> None:
        self.database, self._planner = database, planner

    def get(self, run_id: str) -> runs.StoredRun | None:
        with self.database.reading() as connection:
            return runs.get(connection, run_id)

    def about(self, repository_id: int, number: int) -> Run | None:
        with self.database.reading() as connection:
            return runs.about(connection, repository_id, number)

    def all_about(self, repository_id: int, number: int, *, judges: bool = False) -> list[Run]:
        with self.database.reading() as connection:
            return runs.all_about(connection, repository_id, number, judges=judges)

    def was_triggered(self, trigger: str) -> bool:
        with self.database.reading() as connection:
            return runs.started_by(connection, trigger) is not None

    def note_merge(self, repository_id: int, pull: int) -> None:
        with self.database.writing() as connection:
            _note_merge(connection, repository_id, pull)

    def start(self, spec: RunSpec, trigger: str = "") -> Run:
        """`trigger` names the act that starts it, where that may be handled twice. Raises AlreadyActive."""
        decision = start(new_run_id(), spec)
        self.add(decision, trigger or decision.run.id)
        return decision.run

    def add(self, decision: Decision, trigger: str) -> None:
        with self.transaction() as connection:
            check_only_active(connection, decision.run)
            logs.about_run(decision.run)
            runs.add(connection, decision.run, trigger)
            audit.add(connection, started(decision.run))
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
            check_only_active(connection, decision.run)
        runs.save(connection, decision.run)
        audit.add(connection, acts(before, event, decision.run))
        self._dispatch(connection, decision)
        if isinstance(event, Closed) and event.merged:
            _note_merge(connection, before.spec.subject.repository_id, event.number)
        if (
            dropped := before.jobs.keys()
            - decision.run.jobs
            - {event.job if isinstance(event, JobDone) else ""}
        ):
            self._count_unreported(connection, decision.run, dropped)

    def _count_unreported(self, connection: Connection, run: Run, dropped: set[str]) -> None:
        """A job that waited to be claimed again has nobody to report what its dead claims had spent."""
        at_work = {
            turn.job for turn in stage_queue.everything(connection) if turn.run_id == run.id and turn.process
        }
        for claimed in claims.of_run(connection, run.id):
            if claimed.job in dropped - at_work and claimed.usage.calls:
                spent = Answered(model=claimed.assignment.model, usage=claimed.usage)
                self.apply_in(connection, run.id, JobDone(at=run.now, job=claimed.job, outcome=spent))

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        with self.database.writing() as connection:
            yield connection
        if self._planner:
            self._planner.wake()

    def _dispatch(self, connection: Connection, decision: Decision) -> None:
        if self._planner:
            self._planner.dispatch(connection, decision)


def new_run_id() -> str:
    return secrets.token_hex(5)


def _note_merge(connection: Connection, repository_id: int, pull: int) -> None:
    for run in runs.all_about(connection, repository_id, pull):
        # One that was started there may have offered its change in another.
        if run.branch.pull == pull:
            runs.mark_merged(connection, run)


def check_only_active(connection: Connection, run: Run) -> None:
    """A run that only judges touches no branch, so it is in the way of its own kind alone."""
    subject, judges = run.spec.subject, run.plan.judges_change
    for number in {subject.number, run.thread} - {0}:
        if other := runs.active_about(connection, subject.repository_id, number, judges=judges):
            raise AlreadyActive(other)
