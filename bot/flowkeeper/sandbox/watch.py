"""What ends a job early."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from flowkeeper.sandbox.errors import Cancelled, OutOfTime


class Watch:
    """A deadline, and a cancellation that may come from any thread."""

    def __init__(self) -> None:
        self.allowed = math.inf
        # The first process of each sandbox that the job has open.
        self.sandboxes: set[int] = set()
        self._deadline = math.inf
        self.is_cancelled = False
        self._lock = threading.Lock()
        self._stoppers: list[Callable[[], None]] = []

    def allow(self, seconds: float) -> None:
        self.allowed = seconds
        self._deadline = time.monotonic() + seconds

    def cancel(self) -> None:
        with self._lock:
            self.is_cancelled = True
            for stop in self._stoppers:
                stop()

    def check(self) -> None:
        if self.is_cancelled:
            raise Cancelled
        if time.monotonic() >= self._deadline:
            raise OutOfTime

    @contextmanager
    def on_cancel(self, stop: Callable[[], None]) -> Iterator[None]:
        with self._lock:
            self._stoppers.append(stop)
        try:
            yield
        finally:
            with self._lock:
                self._stoppers.remove(stop)
