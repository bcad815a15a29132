"""Which tests are running, so that the one that hangs or crashes can be named."""

import time
from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel, ValidationError

from flowkeeper.toolchains.reports.results import Outcome, Results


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
    running: dict[str, Running] = field(default_factory=dict)
    # How many times a test has started or ended.
    steps: int = 0
    # How long each test that has ended took, for a runner that doesn't say.
    seconds: dict[str, float] = field(default_factory=dict)

    def start(self, name: str, file: str = "", line: int | None = None, parent: str = "") -> None:
        self.steps += 1
        self.running[name] = Running(time.monotonic(), file, line, parent)

    def end(self, name: str) -> None:
        """Also for a test that pauses, or that is known not to be at fault."""
        self.steps += 1
        ended = self.running.pop(name, None)
        if ended:
            self.seconds[name] = time.monotonic() - ended.since
        if ended and ended.parent in self.running:
            self.running[ended.parent].since = time.monotonic()

    def unfinished(self, longer_than: float = 0) -> list[str]:
        """A test that waits for its subtests is not among them."""
        parents, now = {test.parent for test in self.running.values()}, time.monotonic()
        return [
            name
            for name, test in self.running.items()
            if name not in parents and (0 if test.died else now - test.since) >= longer_than
        ]


class ReporterEvent(BaseModel):
    """A JSON line that our own plugins and reporters append to the file named by $FLOWKEEPER_EVENTS."""

    event: Literal["start", "end", "died", "unloadable"]
    # The test's id is "file::name", or the name alone where there is no file.
    name: str = ""
    # Absolute, or from the folder that the command runs in.
    file: str = ""
    line: int | None = None
    # Given whole, for an id of another form.
    id: str = ""
    # The name, or the id, of the running test that this one is part of.
    parent: str = ""
    # An end with no outcome only stops the test's clock.
    outcome: Outcome | None = None
    message: str = ""
    seconds: float = 0
    hung: bool = False
    # No marker or decorator says when it is skipped.
    may_skip_itself: bool = False


def apply_event(line: str, progress: SuiteProgress) -> None:
    try:
        event = ReporterEvent.model_validate_json(line)
    except ValidationError:
        # A runner that is killed may leave half a line.
        return
    results = progress.results
    file = results.relative(event.file)
    prefix = f"{file}::" if file and not event.id else ""
    name = event.id or prefix + event.name
    if event.event == "unloadable":
        results.cannot_load(event.id or file or event.name or event.file, event.message)
    elif event.event == "died":
        if name in progress.running:
            progress.running[name].died = True
    elif event.event == "start":
        progress.start(name, file, event.line, event.parent and prefix + event.parent)
    else:
        progress.end(name)
        if event.outcome:
            results.add(
                name, event.outcome, file, event.line, event.message,
                seconds=event.seconds, hung=event.hung, may_skip_itself=event.may_skip_itself,
            )  # fmt: skip
