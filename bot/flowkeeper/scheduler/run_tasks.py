"""Puts what a run needs next on the queues."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import Connection

from flowkeeper.engine.decide import Decision
from flowkeeper.engine.jobs import RunnerWork
from flowkeeper.engine.run import Run
from flowkeeper.scheduler.deliveries import queue_lanes
from flowkeeper.scheduler.queues import Queues
from flowkeeper.store import outbox, runs, stage_queue
from flowkeeper.store.database import Database

# A timer that fired a moment early would wake nothing.
TIMER_MARGIN = 0.1


@dataclass(frozen=True)
class RunTasks:
    database: Database
    queues: Queues
    wake_workers: Callable[[], None]

    def dispatch(self, connection: Connection, decision: Decision) -> None:
        self._queue_jobs(connection, decision)
        self.queues.put(connection, "publishing", decision.run.id)
        if decision.timer:
            self._set_timer(connection, decision.run)

    def wake(self) -> None:
        self.wake_workers()
        self.queues.wake("chores", "publishing", "actions")

    def watch_actions(self, connection: Connection, run_id: str, delay: float) -> None:
        self.queues.put(connection, "actions", run_id, delay and delay + TIMER_MARGIN)

    def refill(self) -> None:
        """The queues follow from the runs and the inbox, so a copy or a backup needs to hold only those."""
        with self.database.writing() as connection:
            queue_lanes(connection, self.queues)
            for run_id in runs.unpublished(connection):
                self.queues.put(connection, "publishing", run_id)
            for thread in outbox.threads(connection):
                self.queues.put(connection, "replies", thread)
            due = runs.due(connection)
        self.queues.wake("deliveries")
        for run_id in due:
            with self.database.writing() as connection:
                run = runs.require(connection, run_id)
                self._queue_jobs(connection, Decision(run, list(run.jobs.values())))
                self._set_timer(connection, run, once=f"timer {run.id} {run.wakes_at}")
        self.wake()

    def _queue_jobs(self, connection: Connection, decision: Decision) -> None:
        run = decision.run
        stage_queue.follow(connection, run)
        for job in decision.jobs:
            if not isinstance(job.work, RunnerWork):
                self.queues.put(connection, "chores", f"{run.id} {job.key}")
        if run.plan.uses_actions or any(map(run.plan.is_external, run.plan.stages)):
            self.watch_actions(connection, run.id, 0)

    def _set_timer(self, connection: Connection, run: Run, once: str | None = None) -> None:
        if run.wakes_at:
            delay = run.wakes_at.timestamp() - time.time() + TIMER_MARGIN
            self.queues.put(connection, "timers", run.id, delay, once)
