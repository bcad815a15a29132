"""Decides whether a fix is proven. Each function returns, raises Failed, or raises Need for more evidence."""

from dataclasses import dataclass

from flowkeeper.engine.evidence import Evidence, Proof, SuiteSummary
from flowkeeper.engine.faults import Failed, Fault
from flowkeeper.engine.protocol import SuiteReport
from flowkeeper.engine.suite import failing, fault_in, judge_suite, never_passing, passing, with_outcome
from flowkeeper.engine.trees import Comparison, Trees


@dataclass(frozen=True)
class Prover:
    evidence: Evidence
    trees: Trees
    # Whether the test command can run some files alone.
    narrows: bool

    def fails_before(self) -> set[str] | None:
        """The new or changed tests that fail twice without the fix; None with exit codes only."""
        if self.trees.tests.tree == self.trees.base.tree:
            raise Failed(Fault(name="no-new-test"))
        [base] = self.evidence.suite(self.trees.base)
        [first] = self.evidence.suite(self.trees.tests, self._files)
        if first.cases is None:
            if first.exit_code == 0:
                raise Failed(fault_in(first, "new-tests-pass"))
            return None
        shown = self._new_or_changed(base, first) & with_outcome(first, "failed")
        if shown:
            shown &= with_outcome(self.evidence.suite(self.trees.tests, self._files, times=2)[1], "failed")
        if not shown:
            raise Failed(self._why_nothing_fails(base, first))
        return shown

    def prove(self) -> Proof:
        shown = self.fails_before()
        comparison = self._comparison
        if comparison.edited_tests:
            raise Failed(Fault(name="tests-edited", names=comparison.edited_tests))
        if comparison.edited_config:
            raise Failed(Fault(name="config-edited", names=comparison.edited_config))
        if shown is None:
            return Proof(trees=self.trees, suite=self._whole_suite(), fault=Fault(name="exit-codes-only"))

        [first] = self.evidence.suite(self.trees.work, self._files)
        if not shown & passing(first):
            raise Failed(fault_in(first, "still-failing", shown))
        suite = self._whole_suite()
        whole_runs = self.evidence.suite(self.trees.work, times=2 if first.whole else 1)
        second = whole_runs[-1]
        witnesses = shown.intersection(*map(passing, (first, *whole_runs)))
        left_failing = shown - passing(first) - passing(second) - set(suite.flaky)
        if left_failing or not witnesses:
            raise Failed(fault_in(second, "still-failing", left_failing or shown))
        self._holds_with_tests_restored(witnesses)
        self._holds_with_base_config()
        return Proof(trees=self.trees, witnesses=sorted(witnesses), suite=suite)

    @property
    def _comparison(self) -> Comparison:
        return self.evidence.comparison(self.trees)

    @property
    def _files(self) -> list[str]:
        return self._comparison.new_tests if self.narrows else []

    def _new_or_changed(self, base: SuiteReport, report: SuiteReport) -> set[str]:
        cases, files = report.cases or {}, set(self._comparison.new_tests)
        in_files = {name for name, case in cases.items() if case.file in files}
        # When only a fixture or a snapshot changed, or the runner names no files, any test may be its user.
        changed = (in_files or cases.keys()) - failing(base)
        return changed | (cases.keys() - (base.cases or {}).keys())

    def _why_nothing_fails(self, base: SuiteReport, report: SuiteReport) -> Fault:
        broken = report.unloadable.keys() - base.unloadable.keys()
        broken |= with_outcome(report, "error") - failing(base)
        if broken:
            return fault_in(report, "new-tests-unloadable", broken)
        if not passing(report) and not failing(report):
            return fault_in(report, "new-tests-not-run", self._comparison.new_tests)
        in_files = {
            name for name, case in (report.cases or {}).items() if case.file in self._comparison.new_tests
        }
        if in_files <= (base.cases or {}).keys() and (old := in_files & failing(report) & failing(base)):
            return fault_in(report, "new-tests-failed-already", old)
        return fault_in(report, "new-tests-pass", self._comparison.new_tests)

    def _whole_suite(self) -> SuiteSummary:
        try:
            return judge_suite(self.evidence, self.trees.base, self.trees.work, may_remove=False)
        except Failed as failed:
            if failed.fault.name == "tests-lost":
                [before] = self.evidence.suite(self.trees.tests)
                lost = set(failed.fault.names) - passing(before) - failing(before)
                # A crash can hide tests too, so the new tests are blamed only if the fix touched no test.
                if lost and not self._comparison.with_tests_restored:
                    raise Failed(fault_in(before, "new-tests-remove", lost)) from None
            raise

    def _holds_with_base_config(self) -> None:
        """The new tests may add a fixture, but not a hook that hides what the fix breaks."""
        unmasked = self._comparison.with_base_config
        if unmasked is None:
            return
        [base], [report] = self.evidence.suite(self.trees.base), self.evidence.suite(unmasked)
        untouched = {
            name for name, case in (base.cases or {}).items() if case.file not in self._comparison.new_tests
        }
        if hidden := never_passing(self.evidence, unmasked, untouched & passing(base) & failing(report)):
            raise Failed(fault_in(report, "new-tests-mask", hidden))

    def _holds_with_tests_restored(self, witnesses: set[str]) -> None:
        """A fix may add to the other tests, but not pass by weakening them or their helpers."""
        restored = self._comparison.with_tests_restored
        if restored is None:
            return
        [report] = self.evidence.suite(restored)
        if missing := witnesses - passing(report):
            raise Failed(fault_in(report, "needs-edited-tests", missing))
        try:
            judge_suite(self.evidence, self.trees.base, restored, may_remove=False)
        except Failed as failed:
            raise Failed(failed.fault.model_copy(update={"name": "needs-edited-tests"})) from None
