"""Finds what a power cut has done to one of the host's repositories: git flushes little to the disk."""

import re
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

from flowkeeper.git import program
from flowkeeper.git.partial_clones import is_partial

# No git holds a lock this long, outside a fetch.
STALE_LOCK_SECONDS = 5
# What `git fsck` says of a sound copy, such as one of a history with a malformed date in it.
_HARMLESS = re.compile(rb"notice: |(error|warning) in \w+ [0-9a-f]+: |warning: (?!.*(pack|broken|garbage))")
_LEFT_OUT = re.compile(rb"broken link from| +to +(blob|tree) |missing (blob|tree) ")


@cache
def this_boot() -> bytes:
    with suppress(OSError):
        return Path("/proc/sys/kernel/random/boot_id").read_bytes()
    return b"unknown"


def is_damaged(repository: Path, *, with_packs: bool) -> bool:
    """Packs take long to read, and are the one thing that git does flush."""
    options = "--no-dangling", "--full" if with_packs else "--no-full"
    done = program.run(repository, "fsck", *options, ok=range(256))
    faults = [line for line in (done.stdout + done.stderr).splitlines() if not _HARMLESS.match(line)]
    return not all(map(_LEFT_OUT.match, faults)) if is_partial(repository) else bool(faults)


def remove_stale_locks(repository: Path) -> bool:
    """Whether there were any. No fetch may be running, and any other git lets go in a moment."""
    patterns = "*.lock", "refs/**/*.lock", "objects/info/**/*.lock", "objects/*.lock"
    deadline, found = time.monotonic() + STALE_LOCK_SECONDS, False
    for lock in [lock for pattern in patterns for lock in repository.glob(pattern)]:
        with suppress(FileNotFoundError):
            made = lock.stat().st_mtime
            while time.time() < made + STALE_LOCK_SECONDS and time.monotonic() < deadline and lock.exists():
                time.sleep(0.05)
            if lock.stat().st_mtime == made:
                lock.unlink()
                found = True
    return found


def remove_unfinished_packs(repository: Path) -> None:
    for pack in repository.glob("objects/pack/tmp_*"):
        pack.unlink(missing_ok=True)
