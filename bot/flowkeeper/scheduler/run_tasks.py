"""Puts what a run needs next on the queues."""

import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from sqlalchemy import Connection

from flowkeeper.engine.decide import Decision
from flowkeeper.engine.jobs import Job, RunnerWork
from flowkeeper.engine.run import Run
from flowkeeper.scheduler.priority import StageJob
from flowkeeper.scheduler.queues import Queue, Queues
from flowkeeper.store import audit, dispatches, inbox, outbox, runs
from flowkeeper.store.database import after_commit

# A timer that fired a moment early would wake nothing.
TIMER_MARGIN = 0.1
ANY_HEAD = "-"


@dataclass(eq=False)
class RunTasks:
    queues: Queues
    # The keys of jobs that their runs no longer want, until `stage_queue.py` has taken them off the queue.
    dropped: set[str] = field(default_factory=set)

    def dispatch(self, connection: Connection, decision: Decision, dropped: Collection[str] = ()) -> None:
        self._queue_jobs(connection, decision.run, decision.jobs)
        self.queues.put(connection, Queue.PUBLISHING, decision.run.id)
        if decision.timer:
            self._set_timer(connection, decision.run)
        self._follow_up(connection, decision.run)
        if dropped:
            after_commit(connection, self._drop, *(f"{decision.run.id} {key}" for key in dropped))

    def _follow_up(self, connection: Connection, run: Run) -> None:
        """A push that came while the run was in the way may be owed a review."""
        subject, wanted = run.spec.subject, run.spec.config.on_pull_request
        if wanted and subject.kind in ("pull", "fork") and (run.ending or run.stop):
            key = follow_up_key(
                subject.repository_id, subject.number, subject.installation, subject.repository, ANY_HEAD
            )
            self.queues.put(connection, Queue.FOLLOW_UPS, key, wanted.quiet_seconds)

    def _drop(self, *keys: str) -> None:
        self.dropped.update(keys)
        self.queues.stages_changed.set()

    def at_work(self, run_id: str) -> set[str]:
        return {job.job for job in self.queues.stage_jobs() if job.run_id == run_id and job.process}

    def watch_actions(self, connection: Connection, run_id: str, delay: float) -> None:
        self.queues.put(connection, Queue.ACTIONS, run_id, delay and delay + TIMER_MARGIN)

    def queue_again(self, run_id: str, key: str, delay: float) -> None:
        """After this process has worked on a stage job, if the run still has it and no other process does."""
        with self.queues.database.reading() as connection:
            run = runs.require(connection, run_id)
        if key in run.jobs:
            with self.queues.database.writing() as connection:
                known = [job for job in self.queues.stage_jobs() if job.key == f"{run_id} {key}"]
                if all(job.process == self.queues.process for job in known):
                    again = known[0] if known else _restored(connection, run, run.jobs[key])
                    self.queues.put_stage_job(connection, again, delay)

    def refill(self) -> None:
        """The queues follow from the runs and the inbox, so a copy or a backup needs to hold only those."""
        with self.queues.database.writing() as connection:
            for key in inbox.waiting_keys(connection):
                self.queues.put(connection, queue_of_deliveries(key), key)
            for thread in outbox.threads(connection):
                self.queues.put(connection, Queue.REPLIES, thread)
            for run_id in runs.unpublished(connection):
                self.queues.put(connection, Queue.PUBLISHING, run_id)
            due = runs.due(connection)
        known = {job.key for job in self.queues.stage_jobs()}
        for run_id in due:
            with self.queues.database.writing() as connection:
                run = runs.require(connection, run_id)
                for job in filter(_is_stage_job, run.jobs.values()):
                    if f"{run.id} {job.key}" not in known:
                        self.queues.put_stage_job(connection, _restored(connection, run, job))
                self._queue_jobs(
                    connection, run, (job for job in run.jobs.values() if not _is_stage_job(job))
                )
                for dispatch in dispatches.of_run(connection, run.id):
                    self.watch_actions(connection, run.id, max(dispatch.deadline - time.time(), 0))
                self._set_timer(connection, run, once=f"timer {run.id} {run.wakes_at}")

    def _queue_jobs(self, connection: Connection, run: Run, jobs: Iterable[Job]) -> None:
        for job in jobs:
            if _is_stage_job(job):
                self.queues.put_stage_job(connection, _stage_job(run, job, time.time()))
            elif not isinstance(job.work, RunnerWork):
                self.queues.put(connection, Queue.CHORES, f"{run.id} {job.key}")
        if run.plan.uses_actions or any(map(run.plan.is_external, run.plan.stages)):
            self.watch_actions(connection, run.id, 0)

    def _set_timer(self, connection: Connection, run: Run, once: str | None = None) -> None:
        if run.wakes_at:
            delay = run.wakes_at.timestamp() - time.time() + TIMER_MARGIN
            self.queues.put(connection, Queue.TIMERS, run.id, delay, once)


def follow_up_key(repository_id: int, pull: int, installation: int, repository: str, head: str) -> str:
    return f"{repository_id}#{pull} {installation} {repository} {head}"


def queue_of_deliveries(ordering_key: str) -> Queue:
    return Queue.DELIVERIES if "#" in ordering_key else Queue.RUN_DELIVERIES


def _is_stage_job(job: Job) -> bool:
    return job.runs_on == "host" and isinstance(job.work, RunnerWork)


def _stage_job(run: Run, job: Job, queued_at: float, hurried_at: float = 0) -> StageJob:
    repository, limit = run.spec.subject.repository_id, run.spec.config.concurrency
    return StageJob(
        run.id, job.key, repository, limit, queued_at, hurried_at=hurried_at, is_question=run.plan.answers
    )


def _restored(connection: Connection, run: Run, job: Job) -> StageJob:
    """In the place that it had."""
    hurried = (each.at for each in audit.of_run(connection, run.id) if each.action == "hurried")
    hurried_at = max((at.timestamp() for at in hurried if at > job.created_at), default=0)
    return _stage_job(run, job, job.created_at.timestamp(), hurried_at)
