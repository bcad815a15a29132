"""Applies events to stored runs: the new state and its jobs are one transaction."""

import secrets
from collections.abc import Collection
from datetime import UTC, datetime
from typing import Protocol

from sqlalchemy import Connection

from flowkeeper.engine.decide import Decision, decide, start
from flowkeeper.engine.events import Closed, Event, JobDone, Tick
from flowkeeper.engine.jobs import Answered
from flowkeeper.engine.run import Run
from flowkeeper.engine.spec import RunSpec
from flowkeeper.runs import failed_devcontainers
from flowkeeper.runs.refusals import AlreadyActive
from flowkeeper.runs.setup_search import with_kept_setup
from flowkeeper.store import audit, claims, runs, setups
from flowkeeper.store.database import Database
from flowkeeper.telemetry import logs


class Scheduler(Protocol):
    """`scheduler/run_tasks.py`, which the Action and the local commands may not import."""

    def dispatch(self, connection: Connection, decision: Decision, dropped: Collection[str] = ()) -> None: ...

    def at_work(self, run_id: str) -> set[str]: ...


class Runs:
    """Without a scheduler, the caller does each run's jobs itself."""

    def __init__(self, database: Database, scheduler: Scheduler | None = None) -> None:
        self.database, self._scheduler = database, scheduler

    def get(self, run_id: str) -> runs.StoredRun | None:
        with self.database.reading() as connection:
            return runs.get(connection, run_id)

    def about(self, repository_id: int, number: int) -> Run | None:
        with self.database.reading() as connection:
            return runs.about(connection, repository_id, number)

    def all_about(self, repository_id: int, number: int, *, judges: bool = False) -> list[Run]:
        with self.database.reading() as connection:
            return runs.all_about(connection, repository_id, number, judges=judges)

    def has_any_about(self, repository_id: int, number: int) -> bool:
        with self.database.reading() as connection:
            return runs.has_any_about(connection, repository_id, number)

    def was_triggered(self, trigger: str) -> bool:
        with self.database.reading() as connection:
            return runs.started_by(connection, trigger) is not None

    def note_merge(self, repository_id: int, pull: int) -> None:
        with self.database.writing() as connection:
            _note_merge(connection, repository_id, pull)

    def start(self, spec: RunSpec, trigger: str = "") -> Run:
        """`trigger` names the act that starts it, where that may be handled twice. Raises AlreadyActive."""
        decision = start(new_run_id(), with_kept_setup(self.database, spec))
        self.add(decision, trigger or decision.run.id)
        return decision.run

    def add(self, decision: Decision, trigger: str) -> None:
        with self.database.writing() as connection:
            check_only_active(connection, decision.run)
            logs.about_run(decision.run)
            runs.add(connection, decision.run, trigger)
            if (spec := decision.run.spec).options.retry_setup:
                failed_devcontainers.forget(connection, spec)
                if spec.setup_search:
                    setups.forget(connection, spec)
            audit.add(connection, audit.started(decision.run))
            if self._scheduler:
                self._scheduler.dispatch(connection, decision)

    def apply(self, run_id: str, *events: Event) -> None:
        with self.database.writing() as connection:
            for event in events:
                self.apply_in(connection, run_id, event)

    def tick(self, run_id: str) -> None:
        self.apply(run_id, Tick(at=datetime.now(UTC)))

    def apply_in(self, connection: Connection, run_id: str, event: Event) -> None:
        before = runs.require(connection, run_id)
        logs.about_run(before)
        decision = decide(before, event)
        if before.ending and not decision.run.ending:
            check_only_active(connection, decision.run)
        runs.save(connection, decision.run)
        if before.seeks_setup and decision.run.setup and (result := decision.run.setup.result):
            setups.save(connection, before.spec, result)
        failed_devcontainers.remember(connection, before, decision.run)
        audit.add(connection, audit.acts(before, event, decision.run))
        dropped = before.jobs.keys() - decision.run.jobs - {event.job if isinstance(event, JobDone) else ""}
        if self._scheduler:
            self._scheduler.dispatch(connection, decision, dropped)
        if isinstance(event, Closed) and event.merged:
            _note_merge(connection, before.spec.subject.repository_id, event.number)
        if dropped:
            self._count_unreported(connection, decision.run, dropped)

    def _count_unreported(self, connection: Connection, run: Run, dropped: set[str]) -> None:
        """A job that waited to be claimed again has nobody to report what its dead claims had spent."""
        for claimed in claims.of_run(connection, run.id):
            has_spent = claimed.job in dropped and claimed.usage.calls
            if has_spent and not (self._scheduler and claimed.job in self._scheduler.at_work(run.id)):
                spent = Answered(model=claimed.assignment.model, usage=claimed.usage)
                self.apply_in(connection, run.id, JobDone(at=run.now, job=claimed.job, outcome=spent))


def new_run_id() -> str:
    return secrets.token_hex(5)


def _note_merge(connection: Connection, repository_id: int, pull: int) -> None:
    for run in runs.all_about(connection, repository_id, pull):
        # One that was started there may have offered its change in another.
        if run.branch.pull == pull:
            runs.mark_merged(connection, run)


def check_only_active(connection: Connection, run: Run) -> None:
    """A run that only judges touches no branch, so it is in the way of its own kind alone."""
    if run.plan.answers:
        return
    subject, judges = run.spec.subject, run.plan.judges_change
    for number in {subject.number, run.thread} - {0}:
        if other := runs.active_about(connection, subject.repository_id, number, judges=judges):
            raise AlreadyActive(other)
