"""The time and memory that Flowkeeper's processes take for something."""

import threading
from contextlib import suppress
from pathlib import Path

from tests.bench.figures import Figure, at_most, seconds


def _own_processes(pid="self", are_forked=False):
    """Flowkeeper's, among those that this one started. Git and the sandbox are left out."""
    for task in Path(f"/proc/{pid}/task").iterdir():
        for child in (task / "children").read_text().split():
            command = Path(f"/proc/{child}/cmdline").read_bytes()
            if are_forked or b"\0flowkeeper" in command:
                yield Path(f"/proc/{child}")
                yield from _own_processes(child)
            elif pid == "self" and b"forkserver" in command:
                yield from _own_processes(child, are_forked=True)


def cost(action):
    """Seconds, and the most megabytes that one of Flowkeeper's processes held meanwhile."""
    peaks, done = [0], threading.Event()

    def note_peaks():
        # A process may end while it is read.
        with suppress(OSError, ValueError):
            for process in _own_processes():
                peaks.append(int((process / "status").read_text().partition("VmHWM:")[2].partition("kB")[0]))

    def watch():
        while not done.wait(0.05):
            note_peaks()

    for process in _own_processes():
        (process / "clear_refs").write_text("5")
    threading.Thread(target=watch, daemon=True).start()
    took = seconds(action)
    done.set()
    note_peaks()
    return took, max(peaks) / 1000


def beside_a_tenth(what, large, small, memory):
    for unit, ours, tenth, target in zip(("s", "MB"), large, small, (at_most(10), memory), strict=True):
        yield Figure(what, unit, [ours], "A tenth of it", [tenth], target)
