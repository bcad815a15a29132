"""Does a run's jobs in this process, where there is no server to queue them."""

import sys
import time
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Protocol

from flowkeeper.caching import cached_property
from flowkeeper.engine import events
from flowkeeper.engine.jobs import RunnerWork
from flowkeeper.engine.run import Run
from flowkeeper.jobs.claims import Claim, JobClaims
from flowkeeper.jobs.worker import Worker
from flowkeeper.remotes.remote import Remote
from flowkeeper.runner.job import Runner
from flowkeeper.runs.apply import Runs
from flowkeeper.settings import Settings

# Merges, pushes and the like never wait for a worker.
CHORE_THREADS = 4
LOOK_SECONDS = 0.5


class Display(Protocol):
    """Called from one thread only. Several jobs may be working at once."""

    def progress(self, run: Run) -> None: ...

    def working(self, claim: Claim) -> AbstractContextManager[None]: ...

    def pausing(self, run: Run) -> None: ...


@dataclass(frozen=True)
class _Busy:
    claim: Claim
    shown: ExitStack


@dataclass
class InProcessLoop:
    settings: Settings
    runs: Runs
    remote: Remote
    secrets: Sequence[str]
    display: Display
    # How long, in all, to sit out waits that end by themselves, such as a model's rate limit.
    pause_left: timedelta
    # For a caller with a budget of its own, beside the day's.
    job_claims: JobClaims | None = None
    _busy: dict[Future[None], _Busy] = field(default_factory=dict, init=False)

    def advance(self, run_id: str) -> Run:
        """Returns once the run has ended, needs a person, or would pause for too long."""
        with ThreadPoolExecutor(self.settings.workers + CHORE_THREADS) as pool:
            try:
                return self._advance(run_id, pool)
            finally:
                # After Ctrl-C the jobs stop unreported, so that a resumed run does them again.
                for busy in self._busy.values():
                    busy.claim.withdrawn = True
                while self._busy:
                    self._busy.popitem()[1].shown.close()

    def _advance(self, run_id: str, pool: ThreadPoolExecutor) -> Run:
        daily = self.settings.daily_dollars, self.settings.daily_tokens
        job_claims, runner = self.job_claims or JobClaims(self.runs, None, *daily), self._runner
        while True:
            stored = self.runs.get(run_id)
            assert stored
            run = stored.run
            self.display.progress(run)
            for key in self._startable(run):
                if claim := job_claims.claim(run_id, key):
                    self._start(
                        pool, Worker(self.settings, job_claims, runner, self.secrets, self.remote, claim)
                    )
            if self._busy:
                self._wait_for_one()
            elif run.round and not run.round.posted:
                self.runs.apply(run_id, events.RoundPosted(at=run.now, round=run.round.number))
            elif run.wakes_at and (pause := run.wakes_at - datetime.now(UTC)) <= self.pause_left:
                self.pause_left -= max(pause, timedelta())
                self.display.pausing(run)
                time.sleep(max(pause.total_seconds(), 0))
                self.runs.apply(run_id, events.Tick(at=max(datetime.now(UTC), run.wakes_at)))
            else:
                return run

    @cached_property
    def _runner(self) -> Runner:
        return Runner(self.settings)

    def _startable(self, run: Run) -> list[str]:
        running = [busy.claim.job for busy in self._busy.values()]
        limit = min(self.settings.workers or 1, run.spec.config.concurrency or sys.maxsize)
        room = max(limit - sum(isinstance(job.work, RunnerWork) for job in running), 0)
        waiting = [job for job in run.jobs.values() if all(job.key != each.key for each in running)]
        stages = [job.key for job in waiting if isinstance(job.work, RunnerWork)]
        return [job.key for job in waiting if job.key not in stages[room:]]

    def _start(self, pool: ThreadPoolExecutor, worker: Worker) -> None:
        shown = ExitStack()
        shown.enter_context(self.display.working(worker.claim))
        self._busy[pool.submit(worker.work)] = _Busy(worker.claim, shown)

    def _wait_for_one(self) -> None:
        """Or until a job has a warning about its versions."""
        silent = [busy.claim for busy in self._busy.values() if not busy.claim.versions]
        while not (done := wait(self._busy, LOOK_SECONDS, FIRST_COMPLETED).done):
            if any(claim.versions for claim in silent):
                break
        for future in done:
            self._busy.pop(future).shown.close()
            future.result()
