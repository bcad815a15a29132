"""Watches the room that is left on the data folder's disk."""

import math
import os
import shutil
import threading
import time
from collections.abc import Callable
from pathlib import Path

import structlog

from flowkeeper.git.program import TooLarge

log = structlog.get_logger()

LEAST_FREE_BYTES = 32 << 20
# With less than a fifth of the disk free, or this much of a large one, caches begin to give way.
AMPLE_FREE_BYTES = 10 << 30
# A disk can also run out of files. ext4 allows one for so many bytes.
BYTES_PER_FILE = 16 << 10
LOOK_SECONDS = 0.25
FULL_DISK_PAUSE = 2


class Disk:
    """Times are by `time.monotonic`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.last_full = self.last_too_small = -math.inf
        # What `last_full` was at the last mending.
        self._mended, self._has_warned = self.last_full, False

    def free(self) -> int:
        free, system = shutil.disk_usage(self._folder).free, os.statvfs(self._folder)
        # Some file systems have no fixed number of files.
        free = min(free, system.f_favail * BYTES_PER_FILE) if system.f_files else free
        if free < LEAST_FREE_BYTES:
            self.last_full = time.monotonic()
        return free

    def is_short(self) -> bool:
        return self.free() < min(shutil.disk_usage(self._folder).total // 5, AMPLE_FREE_BYTES)

    def is_full(self) -> bool:
        return self.free() < LEAST_FREE_BYTES

    def was_full_since(self, moment: float) -> bool:
        """Clearing up after a failure may itself have made room."""
        return self.is_full() or self.last_full >= moment - LOOK_SECONDS

    def excuses(self, error: Exception, began: float) -> bool:
        """Whether the work should only wait. A fetch that is too large stops short of filling the disk."""
        if isinstance(error, TooLarge):
            self.last_too_small = time.monotonic()
            return False
        return self.was_full_since(began)

    def watch(self, make_room: Callable[[], None], when_mended: Callable[[], None]) -> None:
        threading.Thread(target=self._keep_watch, args=[make_room, when_mended], daemon=True).start()

    def look(self, when_mended: Callable[[], None]) -> None:
        """A job may have found the disk full, and made room by failing, since the last look."""
        if self.is_full():
            if not self._has_warned:
                log.error("the disk is full, so jobs wait for room", folder=str(self._folder))
            self._has_warned = True
        elif (last_full := self.last_full) != self._mended:
            when_mended()
            self._mended, self._has_warned = last_full, False
            log.info("the disk has room again")

    def _keep_watch(self, make_room: Callable[[], None], when_mended: Callable[[], None]) -> None:
        while True:
            time.sleep(LOOK_SECONDS)
            try:
                make_room()
                self.look(when_mended)
            except Exception:
                log.exception("the disk could not be watched")
