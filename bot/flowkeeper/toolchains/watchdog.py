"""Runs a test command, follows its progress, and kills it when it hangs."""

import json
import shlex
import time
from collections.abc import Callable
from contextlib import suppress

from flowkeeper.sandbox.shell import Completed
from flowkeeper.toolchains.commands import fill
from flowkeeper.toolchains.progress import apply_event
from flowkeeper.toolchains.reports.results import MAX_REPORT_BYTES, Unreadable
from flowkeeper.toolchains.test_runners.runner import Attempt

MAX_LINE_BYTES = 1_000_000
# While no test is known to be running the command may be compiling, so these limits are generous.
SILENT_SECONDS = 180
# A command that prints, but shows no test starting or ending, is allowed this many times as long.
PRINTING_FACTOR = 5
MAX_OUTPUT_BYTES = 1_000_000_000


class Lines:
    """Splits a stream into lines for a reader."""

    def __init__(self, reader: Callable[[str], None] | None, *, open_lines: bool = False) -> None:
        self.size = 0
        self._open_lines = open_lines
        self._reader = reader
        self._rest = b""

    def add(self, chunk: bytes) -> None:
        self.size += len(chunk)
        if self._reader:
            *lines, rest = (self._rest + chunk).split(b"\n")
            self._rest = rest[:MAX_LINE_BYTES]
            for line in [*lines, self._rest] if self._open_lines and rest else lines:
                self._reader(line.decode(errors="replace"))


class Watchdog:
    def __init__(self, attempt: Attempt) -> None:
        # The tests that outlasted the limit.
        self.hung: list[str] = []
        # Why the command was killed, where no test could be named.
        self.stalled = ""
        self._attempt = attempt
        self._events_file = f"{attempt.scratch}/events.jsonl"
        self._output = Lines(attempt.follow, open_lines=attempt.follows_open_lines)
        self._events = Lines(self._read_event)
        self._size = self._steps = 0
        self._printed_at = self._stepped_at = time.monotonic()

    def run(self) -> Completed:
        attempt = self._attempt
        skip = f"{attempt.scratch}/skip.json"
        attempt.shell.write(skip, json.dumps(list(attempt.culprits)).encode())
        ours = {"FLOWKEEPER_EVENTS": self._events_file, "FLOWKEEPER_SKIP": skip}
        done = attempt.shell.run(
            fill(attempt.command, attempt.arguments, attempt.report),
            env=attempt.env | ours,
            limit=MAX_REPORT_BYTES,
            reader=self._output.add,
            overdue=self._is_overdue,
        )
        self._read_events()
        # One that ended just as it was found overdue did not hang.
        self.hung = [name for name in self.hung if name in attempt.progress.running]
        return done

    def _is_overdue(self) -> bool:
        self._read_events()
        self.hung = self._attempt.progress.unfinished(longer_than=self._attempt.test_seconds)
        self.stalled = "" if self.hung else self._stall()
        return bool(self.hung or self.stalled)

    def _stall(self) -> str:
        progress = self._attempt.progress
        now = time.monotonic()
        if progress.steps != self._steps:
            self._steps, self._stepped_at, self._printed_at = progress.steps, now, now
        if self._output.size != self._size:
            self._size, self._printed_at = self._output.size, now
        limit = max(SILENT_SECONDS, 2 * self._attempt.test_seconds)
        if now - self._printed_at > limit:
            return f"it printed nothing for {limit} seconds"
        if now - self._stepped_at > PRINTING_FACTOR * limit:
            return f"it showed no progress for {PRINTING_FACTOR * limit} seconds"
        if self._size > MAX_OUTPUT_BYTES and not progress.running:
            return f"it printed more than {MAX_OUTPUT_BYTES:,} bytes"
        return ""

    def _read_events(self) -> None:
        path, start = shlex.quote(self._events_file), self._events.size + 1
        script = f"[ -f {path} ] && tail -c +{start} {path}"
        shell = self._attempt.shell
        shell.run(script, env=shell.own_path, limit=0, split_errors=True, reader=self._events.add, timeout=60)

    def _read_event(self, line: str) -> None:
        # Past the limit on tests, the rest are only timed.
        with suppress(Unreadable):
            apply_event(line, self._attempt.progress)
