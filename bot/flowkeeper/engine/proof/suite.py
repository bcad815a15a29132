"""Judges the whole test suite on a tree against the base, and tells flaky tests from broken ones."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from flowkeeper.caching import cached_property
from flowkeeper.engine.check_failures import MAX_CASES_SHOWN, CheckFailure, CheckFailureName, Failed
from flowkeeper.engine.data import Snapshot
from flowkeeper.engine.jobs import NeedAll, SuiteWork
from flowkeeper.engine.projects import EXIT_CODE
from flowkeeper.engine.proof.evidence import Evidence, SuiteSummary
from flowkeeper.engine.proof.rows import own_name, without_parameters
from flowkeeper.engine.protocol import LONGEST_TEST_SECONDS, Case, Repeat, SuiteReport, Until
from flowkeeper.engine.trees import OldForms

SHORTEST_LIMIT_SECONDS = 10
# A test may take this many times as long as the base's slowest.
SLOWER = 3
# For a test in the whole suite, while the base's times are not known.
GUESSED_LIMIT_SECONDS = 60
USUAL_STRETCH = 6
REPEATS = 20
# What re-runs on one tree, or the search for unneeded parts, may take: twice the suite, within these.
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
    side_by_side: bool = False
    # By how much the limit is stretched, for new tests that may be slower than any on the base.
    stretch: int = USUAL_STRETCH
    # Whether a listing may stand for the base's suite, for as long as nothing is amiss.
    may_list: bool = False
    # The names of the tests that a narrowed run is for. Empty: all in its files.
    only: Sequence[str] = ()

    def for_proof(self) -> "SuiteRuns":
        return replace(self, stretch=1, may_list=self.narrows and self.evidence.choice is None)

    def for_old_forms(self, forms: OldForms) -> "SuiteRuns":
        """Their files may hold tests that are slower than any whose time on the base is known."""
        return replace(self, only=forms.tests, stretch=USUAL_STRETCH)

    def in_turn(self, *on: Snapshot) -> "SuiteRuns":
        """For a fault that no repeat would judge, and that another run may have caused."""
        return replace(self, evidence=self.evidence.run_alone(*on))

    @property
    def first_run(self) -> SuiteWork:
        return SuiteWork(on=self.base, test_seconds=max(LONGEST_TEST_SECONDS, self.least_seconds))

    @property
    def first_look(self) -> SuiteWork:
        return self.first_run.model_copy(
            update={"lists": self.may_list and not self.evidence.has(self.first_run)}
        )

    @cached_property
    def on_base(self) -> SuiteReport:
        """In a listing, each test is taken to pass until it has run. Call `confirm` where that matters."""
        report = self.evidence.suite(self.first_look)
        if not report.is_listing:
            return report
        if report.cut_short or report.has_hung or not report.cases:
            return self.evidence.suite(self.first_run)
        listed = {
            name: Case("passed", case.file, case.line, seconds=case.seconds)
            for name, case in report.cases.items()
        }
        return report.model_copy(update={"cases": listed | self._confirmed})

    def _kept(self, *outcomes: str) -> dict[str, Case]:
        """The tests that ended so when an earlier run had the base's whole suite."""
        report = self.evidence.suite(self.first_look)
        cases = report.cases if report.is_kept and report.cases else {}
        return {name: case for name, case in cases.items() if case.outcome in outcomes}

    @cached_property
    def _confirmed(self) -> dict[str, Case]:
        reports = self.evidence.narrowed_runs(self.base, self.first_run.test_seconds)
        red = self._kept("failed", "error").keys()
        if any(failing(each) - red or each.cut_short for each in reports):
            # A test that fails alone may pass after others.
            self.evidence.suite(self.first_run)
        ran = {name: case for each in reports for name, case in (each.cases or {}).items()}
        return self._kept("skipped") | ran

    def require_whole_base(self) -> None:
        """A listing is never the ground for blaming a change, or for excusing it."""
        if self.on_base.is_listing:
            self.evidence.suite(self.first_run)

    def explain_failures(self, after: SuiteReport) -> None:
        """One is excused only if it failed in the base's whole suite, and fails on the base today."""
        if self.on_base.is_listing and failing(after) - self._kept("failed", "error").keys():
            self.require_whole_base()

    def confirm(self, tests: Iterable[str]) -> None:
        """Runs those on the base that have only been listed there. A subtest is listed as its parent."""
        base = self.on_base
        listed = (base.cases or {}).keys() - self._confirmed.keys() if base.is_listing else set()
        if due := listed & {each for name in tests for each in (name, without_parameters(name))}:
            self._run_on_base(due, self.first_run.test_seconds)
            # That run has not reached them.
            self.require_whole_base()

    def confirm_failures(self, after: SuiteReport) -> None:
        """A test that is skipped when alone, or that no listing shows, may pass in the whole suite."""
        self.confirm((after.cases or {}).keys() - passing(after))
        if failing(after) - passing(self.on_base) - failing(self.on_base):
            self.require_whole_base()

    def confirm_against(self, after: SuiteReport) -> None:
        """Finds out all about the base that is needed to judge this run of the whole suite."""
        base, cases = self.on_base, after.cases or {}
        if not base.is_listing:
            return
        is_unexplained = after.exit_code and not (failing(after) or base.unloadable)
        if after.cut_short or is_unexplained:
            self.require_whole_base()
        self.confirm((passing(base) | cases.keys()) - passing(after) | self._around_skipped(after))
        self.confirm_failures(after)
        if after.slowest > self.test_seconds:
            # It is within the limit if it takes a third as long on the base, and need not end there.
            slowest = max(cases, key=lambda name: cases[name].seconds)
            seconds = math.ceil(after.slowest / SLOWER)
            then = self._run_on_base({slowest}, seconds) if slowest in passing(base) else base
            if not (then.has_hung or then.slowest >= seconds):
                self.require_whole_base()

    def _around_skipped(self, after: SuiteReport) -> set[str]:
        """A test that skips itself may do so on the base only when it runs without the others in its file."""
        listed = self.on_base.cases or {}
        skipped = {name for name, case in (after.cases or {}).items() if case.skips_itself}
        due = {each for name in skipped - self._confirmed.keys() for each in (name, without_parameters(name))}
        files = {listed[name].file for name in due & listed.keys()}
        return {name for name, case in listed.items() if case.file in files}

    def _run_on_base(self, tests: set[str], seconds: int) -> SuiteReport:
        names, files = sorted(set(map(own_name, tests))), self.files_of(tests, self.on_base)
        if not files:
            self.require_whole_base()
        wanted = names if len(names) <= MAX_AWAITED and all(names) else []
        return self.evidence.suite(SuiteWork(on=self.base, files=files, tests=wanted, test_seconds=seconds))

    @cached_property
    def test_seconds(self) -> int:
        base = self.on_base
        if not base.seconds:
            # A report that was stored without its times.
            return self.first_run.test_seconds
        # Where the runner times no test, any one of them may have taken all of the run.
        slowest = base.slowest or (0 if base.has_hung or base.is_listing else base.seconds)
        return max(
            self.stretch * max(SHORTEST_LIMIT_SECONDS, math.ceil(SLOWER * slowest)), self.least_seconds
        )

    @property
    def extra_seconds(self) -> int:
        return self.extra_seconds_for(self.on_base)

    @staticmethod
    def extra_seconds_for(whole: SuiteReport) -> int:
        return min(max(EXTRA_SECONDS[0], math.ceil(2 * whole.seconds)), EXTRA_SECONDS[1])

    def run(
        self, on: Snapshot, files: Sequence[str] = (), nth: int = 1, repeat: Repeat | None = None
    ) -> SuiteReport:
        report = self.evidence.suite(self._work(on, files, repeat), nth)
        if report.has_hung:
            # The base's times may call for a longer limit.
            self.require_whole_base()
        return report

    def run_after(self, earlier: Snapshot, on: Snapshot, files: Sequence[str]) -> SuiteReport:
        return self.evidence.since(earlier).suite(self._work(on, files))

    def _work(self, on: Snapshot, files: Sequence[str], repeat: Repeat | None = None) -> SuiteWork:
        work = self._guessed(on, files) if self.on_base.is_listing else self._untimed(on, files)
        limit = max(work.test_seconds if work.is_guess else 0, self.test_seconds)
        return work.model_copy(update={"test_seconds": limit, "repeat": repeat})

    def _untimed(self, on: Snapshot, files: Sequence[str]) -> SuiteWork:
        is_narrowed = self.narrows and files
        return SuiteWork(on=on, files=list(files), tests=list(self.only)) if is_narrowed else SuiteWork(on=on)

    def _guessed(self, on: Snapshot, files: Sequence[str]) -> SuiteWork:
        work = self._untimed(on, files)
        limit = max(
            self.stretch * SHORTEST_LIMIT_SECONDS if work.files else GUESSED_LIMIT_SECONDS, self.least_seconds
        )
        return work.model_copy(update={"test_seconds": limit, "is_guess": True})

    def planned(self, on: Snapshot, files: Sequence[str] = ()) -> SuiteWork:
        """For `run_together`, which may start it beside the base's first run."""
        return self._work(on, files) if self.evidence.has(self.first_look) else self._guessed(on, files)

    @property
    def may_run_together(self) -> bool:
        return self.side_by_side and self.evidence.choice is None and not self.evidence.runs_in_turn

    def run_together(self, works: Iterable[SuiteWork]) -> None:
        """Has those run side by side that are likely to be asked for."""
        due: dict[object, SuiteWork] = {}
        for work in works:
            if not self.evidence.has_tried(work):
                due.setdefault((work.on.tree, *work.files, *work.tests), work)
        if len(due) > 1:
            raise NeedAll([work.model_copy(update={"is_beside": True}) for work in due.values()])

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
        self.require_whole_base()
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
