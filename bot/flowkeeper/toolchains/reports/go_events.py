"""The event stream of `go test -json`, as the state of each package's test program."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_pascal

from flowkeeper.toolchains.progress import SuiteProgress
from flowkeeper.toolchains.reports.results import Outcome

OUTCOMES: dict[str, Outcome] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
EVENT = re.compile(r'\{"(?:Time|Action|ImportPath)":')
# A subtest may be named after a value that holds pointers.
ADDRESS, ANY_ADDRESS = re.compile(r"0x[0-9a-f]{10,12}\b"), "0x..."


class GoEvent(BaseModel):
    model_config = ConfigDict(alias_generator=to_pascal)

    action: str
    package: str = ""
    test: str = ""
    output: str = ""
    elapsed: float = 0
    # Of the compiler's output, and of the build that kept a package from being tested.
    import_path: str = ""
    failed_build: str = ""


def event_in(line: str) -> GoEvent | None:
    try:
        return GoEvent.model_validate_json(line) if EVENT.match(line) else None
    except ValidationError:
        # Before Go 1.24 the compiler's errors share the stream, and may land inside an event.
        return None


def id_of(package: str, test: str) -> str:
    return f"{package}::{ADDRESS.sub(ANY_ADDRESS, test)}"


def ancestors(test: str) -> list[str]:
    """Some may not be tests, since a subtest's own name can hold a slash."""
    return [test[: slash.start()] for slash in re.finditer("/", test)]


@dataclass
class GoRun:
    """Of one test, or of a package outside its tests."""

    outcome: Outcome | None = None
    seconds: float = 0
    output: list[str] = field(default_factory=list)


@dataclass
class Package:
    own: GoRun = field(default_factory=GoRun)
    tests: dict[str, GoRun] = field(default_factory=lambda: defaultdict(GoRun))
    # Everything that it printed, and the tests that failed, in order.
    output: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    failed_build: str = ""
    _running: set[str] = field(default_factory=set)
    # By test, how many of its subtests wait for their turn to run in parallel.
    _waiting: Counter[str] = field(default_factory=Counter)

    def add(self, event: GoEvent) -> None:
        run = self.tests[event.test] if event.test else self.own
        if event.output:
            run.output.append(event.output)
            self.output.append(event.output)
        self.failed_build = self.failed_build or event.failed_build
        # With -count above 1 a test ends several times.
        if event.action in OUTCOMES and run.outcome != "failed":
            run.outcome, run.seconds = OUTCOMES[event.action], event.elapsed
        if not event.test or event.output:
            return
        if event.action == "fail":
            self.failures.append(event.test)
        if event.action in ("run", "cont"):
            self._running.add(event.test)
        else:
            self._running.discard(event.test)
        if event.action in ("pause", "cont"):
            self._waiting.update(dict.fromkeys(ancestors(event.test), 1 if event.action == "pause" else -1))

    @property
    def active(self) -> list[str]:
        """The tests whose own code may be running, and that don't only wait for their subtests."""
        parents = {parent for test in self._running for parent in ancestors(test)}
        innermost = sorted(self._running - parents)
        return [test for test in innermost if not self._waiting[test]] or innermost


class Follower:
    """Keeps a clock on the active tests."""

    def __init__(self, progress: SuiteProgress) -> None:
        self._progress = progress
        self._packages: dict[str, Package] = defaultdict(Package)
        self._timed: dict[str, set[str]] = defaultdict(set)

    def __call__(self, line: str) -> None:
        event = event_in(line)
        if not event or not event.package or event.output:
            return
        package, before = self._packages[event.package], self._timed[event.package]
        package.add(event)
        if package.own.outcome:
            package = self._packages[event.package] = Package()
        now = self._timed[event.package] = {id_of(event.package, test) for test in package.active}
        for name in before - now:
            self._progress.end(name)
        for name in now - before:
            self._progress.start(name)
