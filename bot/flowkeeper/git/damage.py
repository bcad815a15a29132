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
_MISSING = re.compile(rb"(?:missing| +to) +\w+ ([0-9a-f]{40})$|broken link from")


@cache
def this_boot() -> bytes:
    with suppress(OSError):
        return Path("/proc/sys/kernel/random/boot_id").read_bytes()
    return b"unknown"


def is_damaged(repository: Path, *, is_suspect: bool) -> bool:
    """Packs take long to read, and are the one thing that git does flush, so only a suspect's are read."""
    try:
        return _has_faults(repository, "--no-full") or (is_suspect and _has_faults(repository, "--full"))
    except program.GitError:
        # A check that can't finish would otherwise be started again for ever.
        return is_suspect


def _has_faults(repository: Path, extent: str) -> bool:
    """Jobs write meanwhile, and fsck misses what they add, so a fault must be there on a second look."""
    faults = _faults(repository, extent)
    missing = {found[1] for line in faults if (found := _MISSING.match(line)) and found[1]}
    for each in missing:
        if program.run(repository, "cat-file", "-e", each.decode(), ok=range(256)).returncode:
            return True
    others = {line for line in faults if not _MISSING.match(line)}
    return bool(others and others & _faults(repository, extent))


def _faults(repository: Path, extent: str) -> set[bytes]:
    # Without `--full`, git takes a reflog that names a packed commit for broken.
    done = program.run(repository, "fsck", "--no-dangling", "--no-reflogs", extent, ok=range(256))
    faults = {line for line in (done.stdout + done.stderr).splitlines() if not _HARMLESS.match(line)}
    return {line for line in faults if not _LEFT_OUT.match(line)} if is_partial(repository) else faults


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
