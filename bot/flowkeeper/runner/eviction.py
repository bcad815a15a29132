"""Deletes caches when the disk is short of room."""

import math
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from flowkeeper.runner.locks import try_lock
from flowkeeper.sandbox.folders import remove
from flowkeeper.store.disk import Disk

# Finding the caches' sizes takes time, so it is repeated sooner only if a tenth of the room has gone.
REPEAT_SECONDS = 60
REPEAT_SECONDS_WHEN_FULL = 2


@dataclass(frozen=True, order=True)
class Cached:
    """A folder that is locked, shared, while it is in use. They sort in the order in which they go."""

    # A run that may go on would have to fetch it again.
    is_needed: bool
    last_used: float
    folder: Path
    size: int
    # It goes only when that is urgent, since the next job would most likely build it again.
    is_spared: bool = False


def discard(folder: Path) -> bool:
    """False if it is in use. It is moved first, since half of it must never be taken for the whole."""
    with try_lock(folder) as unused:
        if unused:
            folder = folder.rename(folder.with_name(f"{time.time_ns()}.trash"))
    if unused:
        remove(folder)
    return unused


class Eviction:
    def __init__(self, disk: Disk, *caches: Callable[[], Iterable[Cached]]) -> None:
        self.caches, self._disk, self._lock = list(caches), disk, threading.Lock()
        # Of the last eviction.
        self._time, self._free = -math.inf, 0

    def make_room(self, *, is_urgent: bool = False) -> None:
        """Caches get half of the room that there is. When a job needs it, or the disk was full, none."""
        disk = self._disk
        with self._lock:
            is_short, passed = disk.is_short(), time.monotonic() - self._time
            was_full = (
                max(disk.last_full, disk.last_too_small) > self._time and passed > REPEAT_SECONDS_WHEN_FULL
            )
            is_due = is_short and (passed > REPEAT_SECONDS or disk.free() < 0.9 * self._free)
            if is_urgent or was_full or is_due:
                self._evict(is_urgent or was_full)
                self._time, self._free = time.monotonic(), disk.free()

    def _evict(self, is_urgent: bool) -> None:
        entries = sorted(entry for cache in self.caches for entry in cache())
        total = sum(entry.size for entry in entries)
        for entry in entries:
            is_surplus = self._disk.is_short() and total > self._disk.free()
            if entry.is_needed:
                goes = is_urgent and self._disk.is_short()
            else:
                # The next job of a run would only build the one that was just used again.
                is_idle = not entry.is_spared and time.time() - entry.last_used > REPEAT_SECONDS
                goes = is_urgent or (is_surplus and is_idle)
            if goes and discard(entry.folder):
                total -= entry.size
