"""Tells a 401 or 403 that may pass from one that lasts, by how long the same request has been getting it."""

import threading
import time
from collections.abc import Hashable
from typing import NamedTuple

# Longer than the pause between a task's tries.
FORGOTTEN_SECONDS = 300


class _Denial(NamedTuple):
    first: float
    last: float
    body: object
    # Whether the request has succeeded since, with another body.
    has_passed: bool = False


class Denials:
    """`patience` is the seconds after which one counts as lasting."""

    def __init__(self, patience: float) -> None:
        self._patience, self._lock = patience, threading.Lock()
        self._recent: dict[Hashable, _Denial] = {}

    def may_pass(self, request: Hashable, body: object = None) -> bool:
        """Counts one."""
        now = time.monotonic()
        with self._lock:
            self._recent = {
                key: each for key, each in self._recent.items() if now - each.last < FORGOTTEN_SECONDS
            }
            old = self._recent.get(request)
            first = old.first if old and (old.body == body or not old.has_passed) else now
            self._recent[request] = _Denial(first, now, body)
        return now - first < self._patience

    def note_success(self, request: Hashable, body: object) -> None:
        """GitHub may refuse a write for what it holds, so the count goes on for the body that was refused."""
        with self._lock:
            if (old := self._recent.pop(request, None)) and old.body != body:
                self._recent[request] = old._replace(has_passed=True)
