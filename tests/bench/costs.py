"""The time and memory that Flowkeeper's processes take for something."""

import re
import threading
from contextlib import suppress
from pathlib import Path

from tests.bench.figures import Figure, at_most, seconds

# Work that is all in proportion to its input lands on the target, and noise puts it on either side.
TIME_TARGET, TIME_HELD = at_most(10), at_most(15)


def _read(path):
    """A thread or a process may end while it is read."""
    with suppress(OSError):
        return path.read_text(errors="replace")
    return ""


def _own_processes(parent=Path("/proc/self"), are_forked=False):
    """Flowkeeper's, among those that this one started. Git and the sandbox are left out."""
    with suppress(OSError):
        for task in (parent / "task").iterdir():
            for child in (Path("/proc", pid) for pid in _read(task / "children").split()):
                command = _read(child / "cmdline")
                if are_forked or "\0flowkeeper" in command:
                    yield child
                    yield from _own_processes(child)
                elif parent.name == "self" and "forkserver" in command:
                    yield from _own_processes(child, are_forked=True)


def cost(action):
    """Seconds, and the most megabytes that one of Flowkeeper's processes held meanwhile."""
    peaks, done = [0], threading.Event()

    def note_peaks():
        for process in _own_processes():
            peaks.extend(map(int, re.findall(r"VmHWM:\s*(\d+)", _read(process / "status"))))

    def watch():
        while not done.wait(0.05):
            note_peaks()

    for process in _own_processes():
        with suppress(OSError):
            (process / "clear_refs").write_text("5")
    threading.Thread(target=watch, daemon=True).start()
    took = seconds(action)
    done.set()
    note_peaks()
    return took, max(peaks) / 1000


def beside_a_tenth(what, large, small, *memory_bounds):
    both = [TIME_TARGET, TIME_HELD], memory_bounds
    for unit, ours, tenth, bounds in zip(("s", "MB"), large, small, both, strict=True):
        yield Figure(what, unit, [ours], "A tenth of it", [tenth], *bounds)
