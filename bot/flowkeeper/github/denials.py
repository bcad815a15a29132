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
            first = self._recent[request].first if request in self._recent else now
            self._recent[request] = _Denial(first, now, body)
        return now - first < self._patience

    def note_success(self, request: Hashable, body: object) -> None:
        """The success of another body says nothing, since GitHub may refuse a write for what it holds."""
        with self._lock:
            if request in self._recent and self._recent[request].body == body:
                del self._recent[request]
