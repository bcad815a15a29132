"""Does a run's jobs one by one in this process, where there is no server to queue them."""

import time
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Protocol

from flowkeeper.engine import events
from flowkeeper.engine.run import Run
from flowkeeper.runner.job import Runner
from flowkeeper.service.desk import Claim, Desk
from flowkeeper.service.homes import Home
from flowkeeper.service.runs import Runs
from flowkeeper.service.worker import Worker
from flowkeeper.settings import Settings


class Display(Protocol):
    def progress(self, run: Run) -> None: ...

    def working(self, claim: Claim) -> AbstractContextManager[None]: ...

    def pausing(self, run: Run) -> None: ...


@dataclass
class Driver:
    settings: Settings
    runs: Runs
    home: Home
    secrets: Sequence[str]
    display: Display
    # How long, in all, to sit out waits that end by themselves, such as a model's rate limit.
    patience: timedelta

    def drive(self, run_id: str) -> Run:
        """Returns once the run has ended, needs a person, or would outlast the patience."""
        desk, runner = Desk(self.runs), Runner(self.settings)
        while True:
            stored = self.runs.get(run_id)
            assert stored
            run = stored.run
            self.display.progress(run)
            if run.jobs and (claim := desk.claim(run_id, next(iter(run.jobs)))):
                with self.display.working(claim):
                    Worker(self.settings, desk, runner, self.secrets, self.home, claim).work()
            elif run.round and not run.round.posted:
                self.runs.apply(run_id, events.RoundPosted(at=run.now, round=run.round.number))
            elif run.wakes_at and (pause := run.wakes_at - datetime.now(UTC)) <= self.patience:
                self.patience -= max(pause, timedelta())
                self.display.pausing(run)
                time.sleep(max(pause.total_seconds(), 0))
                self.runs.apply(run_id, events.Tick(at=max(datetime.now(UTC), run.wakes_at)))
            else:
                return run
