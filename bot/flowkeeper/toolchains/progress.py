"""Which tests are running, so that the one that hangs or crashes can be named."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

from flowkeeper.toolchains.reports.results import Results


@dataclass
class Running:
    since: float
    file: str
    line: int | None
    parent: str
    # Its process has ended, though the command goes on.
    died: bool = False


@dataclass
class SuiteProgress:
    """Tests go by the ids that their results have, and files are given from the repository's root."""

    # What the events file has reported. It stands in for a report that a dead runner never wrote.
    results: Results
    clock: Callable[[], float] = time.monotonic
    running: dict[str, Running] = field(default_factory=dict)
    # How many times a test has started or ended.
    steps: int = 0
    # How long each test that has ended took, for a runner that doesn't say.
    seconds: dict[str, float] = field(default_factory=dict)

    def start(self, name: str, file: str = "", line: int | None = None, parent: str = "") -> None:
        self.steps += 1
        self.running[name] = Running(self.clock(), file, line, parent)

    def end(self, name: str) -> None:
        """Also for a test that pauses, or that is known not to be at fault."""
        self.steps += 1
        ended = self.running.pop(name, None)
        if ended:
            self.seconds[name] = self.clock() - ended.since
        if ended and ended.parent in self.running:
            self.running[ended.parent].since = self.clock()

    def unfinished(self, longer_than: float = 0) -> list[str]:
        """A test that waits for its subtests is not among them."""
        parents, now = {test.parent for test in self.running.values()}, self.clock()
        return [
            name
            for name, test in self.running.items()
            if name not in parents and (0 if test.died else now - test.since) >= longer_than
        ]
