"""Has the kernel limit each sandbox's memory, where systemd has delegated a cgroup (v2) to this process."""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

OWN_CGROUP, ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
EMPTYING_SECONDS = 1


@cache
def delegated() -> Path | None:
    """Takes the cgroup over. It must be first called before this process has started another."""
    with suppress(OSError, StopIteration):
        lines = OWN_CGROUP.read_text().splitlines()
        folder = ROOT / next(line.removeprefix("0::/") for line in lines if line.startswith("0::/"))
        has_memory = "memory" in (folder / "cgroup.controllers").read_text().split()
        # With another process in it, it was delegated to whatever started us.
        is_ours = (folder / "cgroup.procs").read_text().split() == [str(os.getpid())]
        if has_memory and is_ours and _is_delegated(folder):
            # Only a cgroup with no process of its own can limit those beneath it.
            (folder / "flowkeeper").mkdir(exist_ok=True)
            (folder / "flowkeeper/cgroup.procs").write_text("0")
            (folder / "cgroup.subtree_control").write_text("+memory")
            return folder
    return None


def _is_delegated(folder: Path) -> bool:
    """systemd marks it, from version 251. Before that, it only gave it to the unit's user."""
    with suppress(OSError):
        return os.getxattr(folder, "user.delegate") == b"1"
    return folder != ROOT and folder.stat().st_uid == os.geteuid() != folder.parent.stat().st_uid


@contextmanager
def memory_cgroup(limit: int) -> Iterator[list[int]]:
    """Open files, if there is a cgroup: the one by which a command joins it, and the one with its events."""
    if not (parent := delegated()):
        yield []
        return
    with ExitStack() as stack:
        folder = Path(tempfile.mkdtemp(prefix="sandbox-", dir=parent))
        stack.callback(_remove, folder)
        (folder / "memory.max").write_text(str(limit))
        if (swap := folder / "memory.swap.max").exists():
            swap.write_text("0")
        files = (folder / "cgroup.procs").open("wb"), (folder / "memory.events").open("rb")
        yield [stack.enter_context(file).fileno() for file in files]


def _remove(folder: Path) -> None:
    """Killed processes take a moment to leave. systemd removes what is left when the unit stops."""
    deadline = time.monotonic() + EMPTYING_SECONDS
    while time.monotonic() < deadline:
        with suppress(OSError):
            folder.rmdir()
            return
        time.sleep(0.01)
