"""Folders that sandboxed code has written to. Nothing here follows a link out of one."""

import fcntl
import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from flowkeeper.sandbox.bubblewrap import HOME, SERVICE_ROOTS, WORKSPACE
from flowkeeper.sandbox.errors import SandboxError

# The system's tools, unlike shutil, cope with any depth of nesting.
SYSTEM_TOOLS = {"PATH": os.defpath + os.pathsep + os.environ.get("PATH", "")}


def _run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, env=SYSTEM_TOOLS, capture_output=True, text=True, errors="replace")


def remove(folder: Path) -> None:
    if _run("rm", "-rf", folder).returncode != 0:
        # Go's module cache is read-only, and an overlay's work folder is closed even to its owner.
        _run("chmod", "-R", "u+rwX", folder)
        _run("rm", "-rf", folder)


def copy(source: Path, target: Path) -> None:
    done = _run("cp", "-a", source, target)
    if done.returncode != 0:
        raise SandboxError(f"The workspace could not be copied: {done.stderr[:500].strip()}")


def disk_usage(folder: Path) -> int:
    return int(_run("du", "-sk", folder).stdout.partition("\t")[0] or 0) * 1024


def files_over(folder: Path, size: int) -> list[str]:
    """Their paths within the folder. They are read as bytes, since an altered name could be a link's."""
    command = ["find", str(folder), "-type", "f", "-size", f"+{size}c", "-printf", r"%P\0"]
    return os.fsdecode(subprocess.run(command, env=SYSTEM_TOOLS, capture_output=True).stdout).split("\0")[:-1]


def deleted_but_open(pids: Iterable[int]) -> int:
    """The bytes of such files in a job's folders, held by these processes or any beneath them."""
    family, sizes = [*map(str, list(pids))], {}
    for pid in family:
        with suppress(OSError):
            for children in Path("/proc", pid, "task").glob("*/children"):
                family += children.read_text().split()
            for link in Path("/proc", pid, "fd").iterdir():
                with suppress(OSError):
                    is_on_disk = str(link.readlink()).startswith((WORKSPACE, HOME, SERVICE_ROOTS))
                    if is_on_disk and not (status := link.stat()).st_nlink:
                        sizes[status.st_dev, status.st_ino] = status.st_blocks * 512
    return sum(sizes.values())


def open_locked(folder: Path, operation: int, mode: int = 0o777) -> int | None:
    """A descriptor that holds `flock`'s lock, or None. Makes the folder if it is missing."""
    with suppress(BlockingIOError, FileNotFoundError), ExitStack() as unless_held:
        folder.mkdir(mode, parents=True, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY)
        unless_held.callback(os.close, descriptor)
        fcntl.flock(descriptor, operation)
        # The last holder may have taken the folder away.
        if os.path.samestat(os.fstat(descriptor), folder.stat()):
            unless_held.pop_all()
            return descriptor
    return None


@contextmanager
def temporary(parent: Path) -> Iterator[Path]:
    folder = Path(tempfile.mkdtemp(dir=parent)).resolve()
    try:
        yield folder
    finally:
        remove(folder)
