"""Judges the whole test suite on a tree against the base, and tells flaky tests from broken ones."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from flowkeeper.caching import cached_property
from flowkeeper.engine.check_failures import MAX_CASES_SHOWN, CheckFailure, CheckFailureName, Failed
from flowkeeper.engine.data import Snapshot
from flowkeeper.engine.jobs import SuiteWork
from flowkeeper.engine.projects import EXIT_CODE
from flowkeeper.engine.proof.evidence import Evidence, SuiteSummary
from flowkeeper.engine.proof.rows import without_parameters
from flowkeeper.engine.protocol import LONGEST_TEST_SECONDS, Repeat, SuiteReport, Until

SHORTEST_LIMIT_SECONDS = 10
# A test may take this many times as long as the base's slowest.
SLOWER = 3
REPEATS = 20
# What re-runs on one tree, or the search for unneeded parts, may take: twice the base's suite, within these.
EXTRA_SECONDS = 40, 600
MAX_AWAITED = 200
MAX_ERRORS_SHOWN = 4


def with_outcome(report: SuiteReport, *outcomes: str) -> set[str]:
    return {name for name, case in (report.cases or {}).items() if case.outcome in outcomes}


def passing(report: SuiteReport) -> set[str]:
    return with_outcome(report, "passed")


def failing(report: SuiteReport) -> set[str]:
    return with_outcome(report, "failed", "error")


def fault_in(report: SuiteReport, name: CheckFailureName, tests: Iterable[str] = ()) -> CheckFailure:
    names, cases = sorted(tests), report.cases or {}
    shown = [cases[test] for test in names[:MAX_CASES_SHOWN] if test in cases]
    errors = [report.unloadable[file] for file in names[:MAX_ERRORS_SHOWN] if file in report.unloadable]
    # Among other tests' failures, the reason why a file did not load would be hard to find.
    log = "\n\n".join(errors) if errors and failing(report) else report.log
    return CheckFailure(name=name, names=names, cases=shown, log=log, remedy=report.remedy)


@dataclass(frozen=True)
class SuiteRuns:
    """A project's tests, on any tree, with limits taken from the base's own times."""

    evidence: Evidence
    base: Snapshot
    # Whether the test command can run some files alone.
    narrows: bool
    # The configured floor for one test's limit.
    least_seconds: int = 0
    # By how much the limit is stretched, for new tests that may be slower than any on the base.
    stretch: int = 6

    @property
    def first_run(self) -> SuiteWork:
        return SuiteWork(on=self.base, test_seconds=max(LONGEST_TEST_SECONDS, self.least_seconds))

    @cached_property
    def on_base(self) -> SuiteReport:
        return self.evidence.suite(self.first_run)

    @cached_property
    def test_seconds(self) -> int:
        base = self.on_base
        if not base.seconds:
            # A report that was stored without its times.
            return self.first_run.test_seconds
        times = [case.seconds for case in (base.cases or {}).values() if not case.hung]
        # Where the runner times no test, any one of them may have taken all of the run.
        slowest = max(times, default=0) or (0 if base.has_hung else base.seconds)
        return max(
            self.stretch * max(SHORTEST_LIMIT_SECONDS, math.ceil(SLOWER * slowest)), self.least_seconds
        )

    @property
    def extra_seconds(self) -> int:
        return min(max(EXTRA_SECONDS[0], math.ceil(2 * self.on_base.seconds)), EXTRA_SECONDS[1])

    def run(
        self, on: Snapshot, files: Sequence[str] = (), nth: int = 1, repeat: Repeat | None = None
    ) -> SuiteReport:
        return self.evidence.suite(self._work(on, files, repeat), nth)

    def run_after(self, earlier: Snapshot, on: Snapshot, files: Sequence[str]) -> SuiteReport:
        return self.evidence.since(earlier).suite(self._work(on, files))

    def _work(self, on: Snapshot, files: Sequence[str], repeat: Repeat | None = None) -> SuiteWork:
        narrowed = list(files) if self.narrows else []
        return SuiteWork(on=on, files=narrowed, test_seconds=self.test_seconds, repeat=repeat)

    def files_of(self, tests: Iterable[str], report: SuiteReport) -> list[str]:
        """Empty, which runs the whole suite, unless each one's file is known."""
        cases = (self.on_base.cases or {}) | (report.cases or {})
        files = {cases[name].file if name in cases else "" for name in tests}
        return [] if "" in files else sorted(files)

    def judge(
        self, work: Snapshot, *, may_remove: bool, settled: Iterable[str] = (), doubted: Iterable[str] = ()
    ) -> SuiteSummary:
        """The `settled` tests have been judged already, and the `doubted` ones failed in another run."""
        before, after = self.on_base, self.run(work)
        if before.cases is None and after.cases is None:
            return self._judge_exit_code(work)
        if broken := after.unloadable.keys() - before.unloadable.keys():
            raise Failed(fault_in(after, "unloadable", broken))

        removed = passing(before) - passing(after) - failing(after)
        suspects = {*failing(after), *doubted} - failing(before)
        if after.cut_short or not may_remove:
            suspects |= removed
        suspects -= set(settled)
        unsettled = self.come_back(work, suspects)
        if failures := unsettled - removed:
            raise Failed(fault_in(after, "tests-fail", failures))
        if unsettled and not may_remove:
            raise Failed(fault_in(after, "tests-lost", unsettled))
        if not passing(after) and not settled:
            raise Failed(fault_in(after, "zero-tests"))
        if after.exit_code and not failing(after) and not before.exit_code:
            self._judge_exit_code(work)
        failed_already = failing(after) & failing(before)
        return SuiteSummary(
            passed=len(passing(after)),
            exit_code=after.exit_code,
            failing_on_base=sorted(failed_already),
            unloadable=sorted(after.unloadable),
            flaky=sorted(suspects - unsettled),
            removed=sorted(removed - suspects | unsettled),
            cut_short=after.cut_short,
            was_red=any(name.endswith(EXIT_CODE) for name in failed_already),
        )

    def come_back(self, on: Snapshot, suspects: set[str]) -> set[str]:
        """Of tests that did not pass in the whole suite, those whose failure is the tree's and no flake."""
        if not suspects:
            return set()
        on_base = passing(self.on_base)
        group = self._repeat(on, self.files_of(suspects, self.run(on)), suspects, until="failed")
        back = self._fail_again(suspects, group)
        in_company: set[str] = set()
        if back != suspects and not group.whole:
            # A test that passes only alone has been broken by another.
            in_company = suspects - back - passing(self.run(on, nth=2))
        if on.tree == self.base.tree:
            return back | in_company
        if self.on_base.shares_services:
            # A failure on the base would excuse nothing now, since the change may have spoilt the data.
            return back | in_company
        if in_company & on_base:
            in_company -= on_base - passing(self.run(self.base, nth=2))
        back |= in_company
        return back - self._flaky_on_base(on, back & on_base)

    def _flaky_on_base(self, on: Snapshot, tests: set[str]) -> set[str]:
        if not tests:
            return set()
        files = self.files_of(tests, self.on_base)
        unsteady = self._fail_again(tests, self._repeat(self.base, files, tests, until="failed"))
        # A change can still break a flaky test for good, or one that needs the whole suite to pass.
        never = unsteady and unsteady - passing(self._repeat(on, files, unsteady, until="passed"))
        never = never and never - passing(self.run(on, nth=2))
        never = never and never & passing(self.run(self.base, nth=2))
        return unsteady - never

    def _fail_again(self, tests: set[str], group: SuiteReport) -> set[str]:
        """In a table whose rows each fail now and then, the next failure is seldom in the same row."""
        tables = {without_parameters(name) for name in failing(group) & passing(self.on_base)}
        return (tests - passing(group)) | {name for name in tests if without_parameters(name) in tables}

    def _repeat(self, on: Snapshot, files: list[str], tests: set[str], until: Until) -> SuiteReport:
        awaited = sorted(tests)[:MAX_AWAITED]
        return self.run(
            on, files, repeat=Repeat(times=REPEATS, seconds=self.extra_seconds, tests=awaited, until=until)
        )

    def _judge_exit_code(self, work: Snapshot) -> SuiteSummary:
        before, after = self.on_base, self.run(work)
        if after.exit_code and not before.exit_code:
            after = self.run(work, nth=2)
            if after.exit_code:
                raise Failed(fault_in(after, "suite-exit"))
        return SuiteSummary(passed=None, exit_code=after.exit_code, was_red=bool(after.exit_code))
