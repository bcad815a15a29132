"""Keeps this machine's caches, and the database's history, within the operator's limits."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass

import structlog

from flowkeeper.engine.proof.trial import forget_open_reports
from flowkeeper.runner.eviction import Cached, discard
from flowkeeper.runner.job import Runner
from flowkeeper.sandbox.folders import disk_usage, remove
from flowkeeper.settings import Settings
from flowkeeper.store import pruning
from flowkeeper.store.database import Database

log = structlog.get_logger()

EVERY_SECONDS = 3600
# One that is used this often would only be fetched again.
RECENT_SECONDS = 3600
# Shares of `disk_gigabytes`. Workspaces have what these leave.
TRANSCRIPTS, REPOSITORIES = 0.1, 0.4


@dataclass(frozen=True)
class Cleanup:
    settings: Settings
    database: Database
    runner: Runner

    def _share(self, part: float) -> int:
        return int(self.settings.disk_gigabytes * part * 2**30)

    def tidy_database(self) -> None:
        pruning.prune(self.database, self.settings.keep_days, self._share(TRANSCRIPTS))

    def start(self) -> None:
        """Each machine has a disk of its own, so this is not one of the cluster's periodic tasks."""
        self.runner.eviction.caches.append(self._repositories)
        threading.Thread(target=self._keep_tidying, daemon=True).start()

    def _keep_tidying(self) -> None:
        while True:
            forget_open_reports()
            try:
                self.tidy_disk()
            except Exception:
                log.exception("clean-up failed")
            time.sleep(EVERY_SECONDS)

    def tidy_disk(self) -> None:
        kept = self._tidy_repositories()
        self.runner.tidy(max(self._share(1 - TRANSCRIPTS) - kept, 0))

    def _repositories(self) -> list[Cached]:
        with self.database.reading() as connection:
            in_use = pruning.repositories_in_use(connection)
        found = []
        for each in (self.settings.data_dir / "repositories").glob("*.git"):
            # Those of `flowkeeper run` are named by 16 hex digits, and their runs are in another database.
            if each.stem.isdecimal() and len(each.stem) < 16:
                with suppress(FileNotFoundError):
                    found.append(
                        Cached(int(each.stem) in in_use, each.stat().st_mtime, each, disk_usage(each))
                    )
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
