"""Runs a change's tests without the change, and says which fail for a reason that shows a bug."""

from collections.abc import Collection
from dataclasses import dataclass

from flowkeeper.engine.check_failures import CheckFailure, Failed
from flowkeeper.engine.data import Snapshot
from flowkeeper.engine.jobs import Pruned, PruneWork
from flowkeeper.engine.proof.suite import SuiteRuns, failing, fault_in, passing, with_outcome
from flowkeeper.engine.protocol import SuiteReport

# Taking out a helper makes its callers fail to compile, and then its imports.
PRUNINGS = 4


@dataclass(frozen=True)
class Before:
    """The change's tests, run without the change."""

    suite: SuiteRuns
    files: list[str]
    # Where they ran, and what they gave there before anything was taken out so that they would load.
    on: Snapshot
    as_written: SuiteReport
    # The change with just the same taken out. A test that fails there too was harmed by that.
    control: Snapshot | None = None

    @property
    def report(self) -> SuiteReport:
        return self.suite.run(self.on, self.files)

    def failing_twice(self, after: SuiteReport | None = None) -> set[str]:
        """`after` has the tests of files that the project's own code keeps from loading."""
        shown = _shown(self.report, after)
        self.suite.confirm(shown)
        return shown and shown & _shown(self.suite.run(self.on, self.files, nth=2), after)

    def naming_additions(self, added: Collection[str]) -> set[str]:
        cases = self.report.cases or {}
        return {
            name for name, case in cases.items() if case.missing or any(each in added for each in case.reads)
        }

    def own(self, report: SuiteReport) -> set[str]:
        """The tests that are new, or in a changed file."""
        cases, old = report.cases or {}, self.suite.on_base.cases or {}
        return {name for name, case in cases.items() if case.file in self.files or name not in old}

    def why_nothing_fails(self, naming: set[str], gone: Collection[str] = ()) -> CheckFailure:
        base, report = self.suite.on_base, self.report
        if naming:
            return fault_in(report, "new-tests-name-additions", naming)
        if unloaded := _unloaded(self.suite, self.as_written):
            # They load once what the errors point at is gone, so that was what they lacked.
            is_new = self.control is not None and not _unloaded(self.suite, report)
            return fault_in(
                self.as_written, "new-tests-need-change" if is_new else "new-tests-unloadable", unloaded
            )
        if errors := with_outcome(report, "error") - failing(base):
            return fault_in(report, "new-tests-unloadable", errors)
        if gone and self.own(report).issubset(gone):
            return CheckFailure(name="no-new-test")
        if unsteady := failing(report) - failing(base) - set(gone):
            return fault_in(report, "new-tests-unsteady", unsteady)
        new = (report.cases or {}).keys() - (base.cases or {}).keys()
        if not new and (known := self.own(report) & failing(report)):
            return fault_in(report, "new-tests-failed-already", known)
        # A changed fixture may serve any test, and then the whole suite has run.
        if not passing(report) & (new or self.own(report) or (passing(report) if report.whole else set())):
            return fault_in(report, "new-tests-not-run", self.files)
        return fault_in(report, "new-tests-pass", self.files)


def run_before(suite: SuiteRuns, trees: list[Snapshot], files: list[str], change: Snapshot | None) -> Before:
    """On the first of the trees where the tests load, or else without what keeps them from loading."""
    try:
        for tree in trees:
            report = suite.run(tree, files)
            # A fixture may come from a package that the change adds.
            errors = with_outcome(report, "error") - showing_a_bug(report) - failing(suite.on_base)
            if not (_unloaded(suite, report) or (errors and tree != trees[-1])):
                return Before(suite, files, tree, report)
        return _pruned(Before(suite, files, trees[0], suite.run(trees[0], files)), change)
    except Failed as failed:
        raise Failed(failed.fault.model_copy(update={"name": "new-tests-cannot-run"})) from None


def _pruned(before: Before, change: Snapshot | None) -> Before:
    suite, files = before.suite, before.files
    for _ in range(PRUNINGS):
        report = before.report
        if not (unloaded := _unloaded(suite, report)):
            break
        # The log may hold more of the errors, but also the traces of tests that show the bug.
        log = "" if failing(report) else report.log
        errors = "\n\n".join([*(report.unloadable[name] for name in sorted(unloaded)), log])
        asked = PruneWork(on=before.on, files=files, errors=errors, change=change)
        found = suite.evidence.answer(asked, Pruned)
        if found.tests.tree == before.on.tree:
            break
        before = Before(suite, files, found.tests, before.as_written, found.change)
    return before


def _unloaded(suite: SuiteRuns, report: SuiteReport) -> set[str]:
    return report.unloadable.keys() - suite.on_base.unloadable.keys() - set(report.unloadable_by_project)


def showing_a_bug(report: SuiteReport) -> set[str]:
    """A fixture that fails in the project's own code does. One that fails by itself does not."""
    return {
        name
        for name, case in (report.cases or {}).items()
        if case.outcome == "failed" or (case.outcome == "error" and case.in_project)
    }


def _shown(report: SuiteReport, after: SuiteReport | None) -> set[str]:
    shown = showing_a_bug(report)
    if after is None:
        return shown | set(report.unloadable_by_project)
    return shown | kept_from_loading(report, after)


def kept_from_loading(report: SuiteReport, after: SuiteReport) -> set[str]:
    """The tests that `after` has in the files whose loading failed in the project's own code."""
    files = {name.replace(": ", "/", 1).removeprefix("./") for name in report.unloadable_by_project}
    return {name for name, case in (after.cases or {}).items() if case.file in files} if files else set()
