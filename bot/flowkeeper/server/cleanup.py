"""Keeps this machine's caches, and the database's history, within the operator's limits."""

import threading
import time
from dataclasses import dataclass

import structlog

from flowkeeper.engine.proof.trial import forget_open_reports
from flowkeeper.runner.job import Runner
from flowkeeper.sandbox.folders import disk_usage, remove
from flowkeeper.settings import Settings
from flowkeeper.store import pruning
from flowkeeper.store.database import Database

log = structlog.get_logger()

EVERY_SECONDS = 3600
# A command may be reading a repository that has no run yet.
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

    def _tidy_repositories(self) -> int:
        """The bytes that are left. The least recently used go first."""
        root, now = self.settings.data_dir / "repositories", time.time()
        with self.database.reading() as connection:
            in_use = pruning.repositories_in_use(connection)
        # Those of `flowkeeper run` are named by 16 hex digits, and their runs are in another database.
        ours = (each for each in root.glob("*.git") if each.stem.isdecimal() and len(each.stem) < 16)
        sizes = {each: disk_usage(each) for each in sorted(ours, key=lambda each: each.stat().st_mtime)}
        total = sum(sizes.values())
        for folder, size in sizes.items():
            idle = now - folder.stat().st_mtime
            is_surplus = total > self._share(REPOSITORIES) or idle > self.settings.keep_days * pruning.DAY
            if is_surplus and idle > RECENT_SECONDS and int(folder.stem) not in in_use:
                # Half a repository must never be taken for a whole one.
                folder.rename(root / f"{time.time_ns()}.trash")
                total -= size
        for trash in root.glob("*.trash"):
            remove(trash)
        return total
