"""What every part of one job works with."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import structlog

from flowkeeper.engine.protocol import CommandReport, Guidance, Heartbeat, JobSpec, Progress
from flowkeeper.engine.toolchain import command_name
from flowkeeper.git.repository import Repository
from flowkeeper.git.source import Source
from flowkeeper.runner.failure import new_log
from flowkeeper.runner.images.cache import ImageCache
from flowkeeper.runner.installer_settings import go_variables, write_settings
from flowkeeper.runner.private_packages import PrivatePackages
from flowkeeper.sandbox.bubblewrap import Mount
from flowkeeper.sandbox.launch import Launcher
from flowkeeper.sandbox.network import Allowance
from flowkeeper.sandbox.output import Output
from flowkeeper.sandbox.shell import Shell
from flowkeeper.sandbox.watch import Watch

INTERVAL_SECONDS = 0.5


@contextmanager
def in_background(work: Callable[[threading.Event], None]) -> Iterator[None]:
    """Runs it in a thread. At the end of the block its event is set, and it is waited for."""
    done = threading.Event()
    thread = threading.Thread(target=work, args=[done], daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


class JobHeartbeat:
    """Passes progress on, and turns an answer of `cancel` into the end of the job's sandbox."""

    def __init__(self, heartbeat: Heartbeat, watch: Watch) -> None:
        self.activity = ""
        # The changes in the last checkpoint that had any news of them.
        self.bundle: bytes | None = None
        self._heartbeat = heartbeat
        self._watch = watch

    def __call__(self, progress: Progress, /) -> Guidance:
        self.activity = progress.activity or self.activity
        if progress.checkpoint and progress.checkpoint.bundle is not None:
            self.bundle = progress.checkpoint.bundle
        guidance = self._heartbeat(progress)
        if guidance.cancel:
            self._watch.cancel()
        # An agent that waits for its model hears of a full disk only this way.
        return Guidance(cancel=True) if self._watch.is_cancelled else guidance

    def announce(self, activity: str) -> None:
        self(Progress(activity=activity.partition("\n")[0][:200]))

    def beat_until(self, done: threading.Event) -> None:
        while not done.wait(INTERVAL_SECONDS):
            try:
                self(Progress())
            except Exception:
                # One lost beat must not leave the job deaf to a cancel.
                structlog.get_logger().exception("heartbeat failed")


@dataclass(frozen=True)
class JobContext:
    spec: JobSpec
    repository: Path
    # The job's own, and gone when it ends.
    folder: Path
    launcher: Launcher
    images: ImageCache
    watch: Watch
    heartbeat: JobHeartbeat
    source: Source
    # What its workspace lacks, known once that is prepared.
    missing: list[str]
    packages: PrivatePackages

    def paths(self, commit: str) -> set[str]:
        return set(Repository(self.repository).paths(commit))

    @contextmanager
    def sandbox(
        self, mounts: Sequence[Mount], base: str, allowance: Allowance | None = None
    ) -> Iterator[Shell]:
        env = self.packages.placeholders | self.spec.toolchain.env | {"FLOW_BASE": base}
        image_env = self.launcher.image.env if self.launcher.image else {}
        env |= go_variables(self.packages.granted, image_env | self.launcher.view.env | env)
        gateway = self.packages.gateway if allowance else None
        with self.launcher.open(
            self.folder, mounts, self.watch, allowance=allowance, env=env, gateway=gateway
        ) as shell:
            if gateway:
                write_settings(shell, self.packages.granted)
            yield shell

    def run(self, shell: Shell, purpose: str, command: str, log: Output | None = None) -> CommandReport:
        self.heartbeat.announce(f"{purpose}: {command_name(command)}")
        log = log or new_log()
        started = time.perf_counter()
        with shell.start(command, log) as process:
            # The exit itself ends the wait, so no polling is in the time.
            exit_code = process.wait(math.inf)
            seconds = time.perf_counter() - started
        assert exit_code is not None
        return CommandReport(command=command, exit_code=exit_code, log=log.text, seconds=seconds)
