"""Locks on folders, between threads and between processes. The kernel frees a dead holder's."""

import fcntl
import itertools
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from flowkeeper.sandbox.folders import open_locked, remove
from flowkeeper.sandbox.watch import Watch

RETRY_SECONDS = 0.05


@contextmanager
def try_lock(folder: Path, *, shared: bool = False) -> Iterator[bool]:
    """Makes the folder if it is missing."""
    descriptor = open_locked(folder, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    try:
        yield descriptor is not None
    finally:
        if descriptor is not None:
            os.close(descriptor)


@contextmanager
def lock(folder: Path, watch: Watch, *, shared: bool = False) -> Iterator[None]:
    while True:
        with try_lock(folder, shared=shared) as held:
            if held:
                yield
                return
        watch.check()
        time.sleep(RETRY_SECONDS)


@contextmanager
def job_folder(jobs: Path) -> Iterator[Path]:
    """An empty folder, under the lowest free number. Without a sandbox, a layer fits only its own path."""
    for number in itertools.count():
        folder = jobs / str(number) / "job"
        with try_lock(folder.parent) as held:
            if held and _clear(folder):
                folder.mkdir()
                try:
                    yield folder
                finally:
                    remove(folder)
                return


def clear_abandoned(jobs: Path) -> None:
    """Removes what killed processes left."""
    for folder in list(jobs.glob("*/job")):
        with try_lock(folder.parent) as held:
            if held:
                remove(folder)


def _clear(folder: Path) -> bool:
    if folder.exists():
        remove(folder)
    return not folder.exists()
