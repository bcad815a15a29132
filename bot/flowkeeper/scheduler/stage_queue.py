"""Gives this process the next stage jobs that the limits allow, and tells the other runs their places."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import islice

import structlog
from sqlalchemy.exc import DBAPIError

from flowkeeper.engine.events import Queued
from flowkeeper.github.client import Throttled
from flowkeeper.runs.apply import Runs
from flowkeeper.scheduler import priority
from flowkeeper.scheduler.priority import StageJob
from flowkeeper.scheduler.queues import Queues, Task
from flowkeeper.scheduler.run_tasks import RunTasks
from flowkeeper.settings import Settings
from flowkeeper.store import audit, runs
from flowkeeper.store.database import retry_during_outage
from flowkeeper.store.disk import Disk

log = structlog.get_logger()

# Nothing wakes this process for another's new job, or for a place that has become news.
POLL_SECONDS = 0.5
# Nor for a job whose pause has ended.
IDLE_POLL_SECONDS = 2
PAUSE_AFTER_ERROR = 2
# At one time, so that choosing is not held up.
PLACES_TOLD = 10


class StageQueue:
    def __init__(self, settings: Settings, all_runs: Runs, run_tasks: RunTasks, disk: Disk) -> None:
        self._settings, self._runs, self._run_tasks, self._disk = settings, all_runs, run_tasks, disk
        self._queues: Queues = run_tasks.queues
        self._workers = settings.workers
        self._check_lock: Callable[[], object]

    def start(self) -> None:
        threading.Thread(target=self._keep_choosing, daemon=True).start()

    def drain(self, seconds: float) -> None:
        """Takes no more jobs, and waits for those under way."""
        self._workers = 0
        self._queues.wait_for_stage_jobs(seconds)

    def run(self, work: Task, key: str) -> None:
        """A job that was not reported waits again, in its old place."""
        (run_id, job), pause = key.split(" ", 1), 0.0
        try:
            if (stored := self._runs.get(run_id)) and stored.run.queued and stored.run.queued.job == job:
                self._runs.apply(run_id, Queued(at=datetime.now(UTC), job=job, place=None))
            work(key)
        except Exception as error:
            pause = error.wait if isinstance(error, Throttled) else PAUSE_AFTER_ERROR
            raise
        finally:
            retry_during_outage(lambda: self._run_tasks.queue_again(run_id, job, pause), DBAPIError)

    def hand_back(self, process: str) -> None:
        """From a process that has ended."""
        with self._locked() as jobs:
            self._move([job for job in jobs if job.process == process], None)
        self._queues.stages_changed.set()

    def places(self) -> dict[str, int]:
        """By run, for those with nothing at work."""
        return {job.run_id: place for job, place in priority.places(self._queues.stage_jobs()).items()}

    def hurry(self, run_id: str, actor: str) -> bool:
        """False when the run has no job waiting. Its later jobs wait as usual, and the limits still hold."""
        with self._locked() as jobs:
            if not (waiting := [job for job in jobs if job.run_id == run_id and not job.process]):
                return False
            now = datetime.now(UTC)
            with self._runs.database.writing() as connection:
                audit.add(connection, [audit.hurried(runs.require(connection, run_id), actor, now)])
            for job in waiting:
                self._queues.mark(job, hurried_at=now.timestamp())
            for job, place in priority.places(self._queues.stage_jobs()).items():
                if place <= PLACES_TOLD and job.place not in (None, place):
                    self._tell(job, place)
        return True

    def choose(self) -> bool:
        """Whether any job still waits."""
        with self._locked() as jobs:
            jobs = self._without_dropped(jobs)
            chosen = self._next(jobs)
            self._move(chosen, self._queues.process)
            # Each repository's newest job stays longest, and so keeps the time for the others.
            newest = {job.repository_id: job for job in priority.in_order(jobs) if job not in chosen}
            for repository_id in newest.keys() & {job.repository_id for job in chosen}:
                self._queues.mark(newest[repository_id], served_at=time.time())
            for job, place in [] if chosen else self._news(jobs)[:PLACES_TOLD]:
                self._tell(job, place)
        return bool(newest)

    def _keep_choosing(self) -> None:
        is_woken, must_poll = True, True
        while True:
            self._queues.stages_changed.clear()
            try:
                # Most polls find nothing to do, and need no lock.
                if is_woken or self._next(jobs := self._queues.stage_jobs()) or self._news(jobs):
                    must_poll = self.choose() or self._runs.database.is_shared
            except Exception:
                log.exception("the queue could not be read")
                time.sleep(PAUSE_AFTER_ERROR)
            is_woken = self._queues.stages_changed.wait(POLL_SECONDS if must_poll else IDLE_POLL_SECONDS)

    @contextmanager
    def _locked(self) -> Iterator[list[StageJob]]:
        """Two processes must not take one job, or the last room under a limit."""
        with self._runs.database.locking("stage jobs") as self._check_lock:
            yield self._queues.stage_jobs()

    def _move(self, jobs: list[StageJob], process: str | None) -> None:
        """A process that was frozen has lost the lock, and would take jobs that others are doing."""
        if jobs:
            self._check_lock()
            self._queues.move(jobs, process)

    def _without_dropped(self, jobs: list[StageJob]) -> list[StageJob]:
        """One that is at work stays until it stops. One that is missed here finds nothing to do."""
        dropped = set(self._run_tasks.dropped)
        self._queues.drop([job for job in jobs if job.key in dropped and not job.process])
        self._run_tasks.dropped -= dropped
        return [job for job in jobs if job.process or job.key not in dropped]

    def _next(self, jobs: list[StageJob]) -> list[StageJob]:
        if self._disk.was_full_since(time.monotonic()):
            return []
        busy = {
            *self._queues.stage_jobs_under_way,
            *(job.key for job in jobs if job.process == self._queues.process),
        }
        limits = self._settings.concurrency, self._settings.repository_concurrency
        free = (job for job in priority.startable(jobs, *limits) if job.key not in busy)
        return list(islice(free, max(self._workers - len(busy), 0)))

    def _news(self, jobs: list[StageJob]) -> list[tuple[StageJob, int]]:
        return [each for each in priority.places(jobs).items() if priority.is_news(*each, time.time())]

    def _tell(self, job: StageJob, place: int) -> None:
        queued = Queued(at=datetime.now(UTC), job=job.job, place=place, is_disk_full=self._disk.is_full())
        self._runs.apply(job.run_id, queued)
        self._queues.mark(job, place=place, told_at=time.time())
