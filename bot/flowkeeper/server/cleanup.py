"""Keeps this machine's caches, and the database's history, within the operator's limits."""

import threading
import time
from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass, field

import structlog
from sqlalchemy.exc import OperationalError

from flowkeeper.engine.proof.stored_report import forget_open_reports
from flowkeeper.runner.eviction import Cached, discard
from flowkeeper.runner.job import Runner
from flowkeeper.sandbox.folders import disk_usage, remove
from flowkeeper.settings import Settings
from flowkeeper.store import pruning
from flowkeeper.store.database import Database

log = structlog.get_logger()

EVERY_SECONDS = 3600
READING_SECONDS = 60
# One that is used this often would only be fetched again.
RECENT_SECONDS = 3600
# Shares of `disk_gigabytes`. Workspaces have what these leave.
TRANSCRIPTS, REPOSITORIES = 0.1, 0.4


@dataclass
class Cleanup:
    settings: Settings
    database: Database
    runner: Runner
    # The repositories of runs that may go on, as last read. Watching the disk never waits for the database.
    _in_use: Container[int] = field(default=(), init=False)
    _read_at: float = field(default=0, init=False)

    def _share(self, part: float) -> int:
        return int(self.settings.disk_gigabytes * part * 2**30)

    def tidy_database(self) -> None:
        pruning.prune(self.database, self.settings.keep_days, self._share(TRANSCRIPTS))

    def start(self) -> None:
        """Each machine has a disk of its own, so this is not one of the cluster's periodic tasks."""
        self.runner.eviction.caches.append(self._repositories)
        threading.Thread(target=self._keep_tidying, daemon=True).start()
        threading.Thread(target=self._keep_reading, daemon=True).start()

    def _keep_reading(self) -> None:
        while True:
            time.sleep(READING_SECONDS)
            forget_open_reports()
            with suppress(OperationalError):
                self._read_runs()

    def _read_runs(self) -> None:
        now = time.time()
        with self.database.reading() as connection:
            self._in_use, self._read_at = pruning.repositories_in_use(connection), now

    def _keep_tidying(self) -> None:
        while True:
            try:
                self.tidy_disk()
            except Exception:
                log.exception("clean-up failed")
            time.sleep(EVERY_SECONDS)

    def tidy_disk(self) -> None:
        self._read_runs()
        kept = self._tidy_repositories()
        self.runner.tidy(max(self._share(1 - TRANSCRIPTS) - kept, 0))

    def _repositories(self) -> list[Cached]:
        found = []
        for each in (self.settings.data_dir / "repositories").glob("*.git"):
            # Those of `flowkeeper run` are named by 16 hex digits, and their runs are in another database.
            if each.stem.isdecimal() and len(each.stem) < 16:
                with suppress(FileNotFoundError):
                    last_used = each.stat().st_mtime
                    is_needed = int(each.stem) in self._in_use or last_used > self._read_at
                    found.append(Cached(is_needed, last_used, each, disk_usage(each)))
        return sorted(found)

    def _tidy_repositories(self) -> int:
        """The bytes that are left. The least recently used go first."""
        repositories = self._repositories()
        total = sum(each.size for each in repositories)
        for each in repositories:
            idle = time.time() - each.last_used
            is_surplus = total > self._share(REPOSITORIES) or idle > self.settings.keep_days * pruning.DAY
            if is_surplus and idle > RECENT_SECONDS and not each.is_needed and discard(each.folder):
                total -= each.size
        for trash in (self.settings.data_dir / "repositories").glob("*.trash"):
            remove(trash)
        return total
