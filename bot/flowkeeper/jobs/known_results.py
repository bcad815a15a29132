"""What the run's test reports already say about an agent's checkout."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from flowkeeper.engine import projects
from flowkeeper.engine.check_failures import CheckFailure
from flowkeeper.engine.data import Snapshot
from flowkeeper.engine.protocol import Case, CommandReport, SuiteReport
from flowkeeper.engine.run import Run
from flowkeeper.engine.toolchain import Toolchain
from flowkeeper.toolchains.reports.results import readable
from flowkeeper.toolchains.selecting import OneTest, one_test, whole_suite

MAX_IN_FULL = 5
MAX_NAMED = 20
# A test that fails on the base is seldom the one that matters, unless it is nearly alone.
MAX_IN_FULL_ON_BASE = 3
MAX_LOG = 2_000
MAX_LINE = 160


@dataclass(frozen=True)
class KnownTest:
    id: str
    output: str
    place: str = ""
    rerun: OneTest | None = None

    @property
    def first_line(self) -> str:
        line = self.output.partition("\n")[0]
        return line if len(line) <= MAX_LINE else f"{line[:MAX_LINE]}..."


@dataclass(frozen=True)
class Failures:
    in_full: list[KnownTest] = field(default_factory=list)
    named: list[KnownTest] = field(default_factory=list)
    count: int = 0


@dataclass(frozen=True)
class KnownResults:
    # On the checkout and not on the base.
    failing: Failures = Failures()
    # On another of the run's trees, as the cause of this attempt.
    blamed: Failures = Failures()
    on_base: Failures = Failures()
    # None: the base has not been tested.
    passing_on_base: int | None = None
    checks_failing_on_base: list[CommandReport] = field(default_factory=list)
    # A test that passes, to show how one is run. It is one that showed the bug, if there is any.
    example: KnownTest | None = None
    files: list[str] = field(default_factory=list)

    def explain(self, fault: CheckFailure) -> bool:
        """Whether the fault's own cases and log would only repeat what is shown."""
        shown = {each.id: each.output for each in (*self.failing.in_full, *self.blamed.in_full)}
        counted = len(shown) >= MAX_IN_FULL and all(shown.values())
        names = set(fault.names)
        return bool(names & shown.keys()) and (counted or all(map(shown.get, names)))


class _Found(NamedTuple):
    case: Case
    project: str
    # In the project's own report.
    name: str
    report: SuiteReport

    @property
    def fails(self) -> bool:
        return self.case.outcome in ("failed", "error")


def results_for(run: Run, on: Snapshot, feedback: CheckFailure | None) -> KnownResults:
    trees = run.trees
    base, here = _outcomes(run, trees.base), _outcomes(run, on)
    red = {name: each for name, each in base.items() if each.fails}
    tests = _outcomes(run, trees.tests) if trees.tests.tree != trees.base.tree else {}
    named = set(feedback.names if feedback else ())
    failing = {name: each for name, each in here.items() if each.fails and (name not in red or name in named)}
    elsewhere = _outcomes(run, trees.work) if named and on.tree != trees.work.tree else {}
    blamed = {name: each for name, each in elsewhere.items() if each.fails and name in named - failing.keys()}
    red = {name: each for name, each in red.items() if name not in failing}
    known = _outcomes(run, trees.base, listed=True) | base | here
    passing = [name for name, each in known.items() if each.case.outcome == "passed"]
    witnesses = [name for name in passing if name in tests and tests[name].fails]
    example = min(witnesses or passing, key=len, default=None) if not failing else None
    # With no new failure in sight, one of these may be the bug.
    may_matter = not (failing or witnesses) and len(red) <= MAX_IN_FULL_ON_BASE
    is_tested = base and any(each.report.whole for each in base.values())
    checks = run.evidence.checks.get(trees.base.tree, [])
    return KnownResults(
        failing=_failures(run, dict(sorted(failing.items(), key=lambda each: each[0] not in named))),
        blamed=_failures(run, blamed),
        on_base=_failures(run, red if is_tested else {}, MAX_IN_FULL_ON_BASE if may_matter else 0),
        passing_on_base=sum(each.case.outcome == "passed" for each in base.values()) if is_tested else None,
        checks_failing_on_base=[each for each in checks if each.exit_code],
        example=_shown(run, example, known[example]) if example else None,
        files=[each.case.file for each in failing.values() if each.case.file],
    )


def with_plain_tests(toolchain: Toolchain, *, keeps_setup: bool) -> Toolchain:
    """Its test commands run as they stand."""

    def plain(test: str | None, setup: list[str]) -> dict[str, object]:
        return {"test": test and whole_suite(test), "setup": setup if keeps_setup else []}

    suites = [each.model_copy(update=plain(each.test, each.setup)) for each in toolchain.suites]
    parts = [
        each.model_copy(update={"toolchain": with_plain_tests(each.toolchain, keeps_setup=keeps_setup)})
        for each in toolchain.projects
    ]
    update = plain(toolchain.test, toolchain.setup) | {"suites": suites, "projects": parts}
    return toolchain.model_copy(update=update)


def _outcomes(run: Run, on: Snapshot, *, listed: bool = False) -> dict[str, _Found]:
    """By the ids that the engine uses. A test's last result stands."""
    found = {}
    for stored in run.evidence.reports:
        if stored.tree == on.tree and stored.is_listing == listed and not (stored.repeat or stored.is_void):
            for name, case in _cases(stored.report):
                full = projects.joined_id(stored.project, name) if stored.project else name
                found[full] = _Found(case, stored.project, name, stored.report)
    return found


def _cases(report: SuiteReport) -> Iterator[tuple[str, Case]]:
    """A file that doesn't load counts as a test, and so does a command that gives only its exit code."""
    yield from ((name, Case("error", message=error)) for name, error in report.unloadable.items())
    for name, case in projects.cases_of(report).items():
        is_command = name.endswith(projects.EXIT_CODE) and case.outcome != "passed"
        yield name, Case("error", message=readable(report.log, MAX_LOG)) if is_command else case


def _failures(run: Run, found: dict[str, _Found], in_full: int = MAX_IN_FULL) -> Failures:
    first = list(found.items())[: in_full + MAX_NAMED]
    return Failures(
        in_full=[_shown(run, *each) for each in first[:in_full]],
        named=[KnownTest(name, each.case.message) for name, each in first[in_full:]],
        count=len(found),
    )


def _shown(run: Run, name: str, found: _Found) -> KnownTest:
    toolchain, case = projects.commands_for(run.spec.toolchain, [found.project]), found.case
    return KnownTest(
        id=name,
        output=readable(case.message, MAX_LOG + 100),
        place=f"{case.file}:{case.line}" if case.line else "",
        rerun=one_test(toolchain, found.report, found.name) if toolchain.test else None,
    )
