"""Runs the base's tests, as they stood there, against the change."""

from dataclasses import dataclass, field

from flowkeeper.engine.check_failures import CheckFailure
from flowkeeper.engine.data import Snapshot
from flowkeeper.engine.jobs import Split
from flowkeeper.engine.proof import rows
from flowkeeper.engine.proof.suite import SuiteRuns, failing, fault_in, passing
from flowkeeper.engine.protocol import SuiteReport


@dataclass(frozen=True)
class OldTests:
    on: Snapshot
    rewritten: set[str] = field(default_factory=set)
    flaky: set[str] = field(default_factory=set)
    # Names the broken ones.
    fault: CheckFailure | None = None


def judge_old_tests(suite: SuiteRuns, split: Split, witnesses: set[str], now: SuiteReport) -> OldTests:
    if intact := _judge_old_forms(suite, split, witnesses, now):
        return intact
    found = _judge(suite, split, split.old, witnesses, now)
    if found.fault and split.old_with_manifests.tree != split.old.tree:
        # A manifest that configures the runner may also hold what the fix needs.
        other = _judge(suite, split, split.old_with_manifests, witnesses, now)
        return other if not other.fault or len(other.fault.names) < len(found.fault.names) else found
    return found


def _judge_old_forms(
    suite: SuiteRuns, split: Split, witnesses: set[str], now: SuiteReport
) -> OldTests | None:
    """`now` has run the other old tests as they stood. None: anything is amiss, so all have to run."""
    base, forms = suite.on_base, split.old_forms
    if forms is None or not (base.cases and now.cases) or not _is_complete(now, base):
        return None
    # A file in which the runner finds no tests is a helper or a sample, whatever its name.
    if not (_has_tests_in(now, split.tests) and _has_tests_in(base, forms.files)):
        return None
    # One that is no witness may have been loosened, and fail in its old form only after some other test.
    if not all(any(rows.is_named(witness, name) for witness in witnesses) for name in forms.changed):
        return None
    passed = passing(now)
    if forms.files:
        report = suite.for_old_forms(forms).run(split.old, forms.files)
        if not _is_complete(report, base):
            return None
        suite.confirm_failures(report)
        asked = {
            name
            for name, case in base.cases.items()
            if case.file in forms.files
            and (not forms.tests or any(rows.is_named(name, each) for each in forms.tests))
        }
        passed = passed - asked - (report.cases or {}).keys() | passing(report)
    suspects = passing(base) - passed
    suite.confirm(suspects)
    rewritten = rows.corrected(suspects, witnesses - failing(base), base.cases, now.cases)
    return (
        OldTests(split.old, rewritten) if suspects <= rewritten and not failing(now) - failing(base) else None
    )


def _is_complete(report: SuiteReport, base: SuiteReport) -> bool:
    return not report.cut_short and report.unloadable.keys() <= base.unloadable.keys()


def _has_tests_in(report: SuiteReport, files: list[str]) -> bool:
    return {case.file for case in (report.cases or {}).values()}.issuperset(files)


def _judge(suite: SuiteRuns, split: Split, on: Snapshot, witnesses: set[str], now: SuiteReport) -> OldTests:
    base, report = suite.on_base, suite.run(on)
    if base.cases is None or report.cases is None:
        return OldTests(on)
    suite.confirm_against(report)
    unloaded = report.unloadable.keys() - base.unloadable.keys()
    suspects = passing(base) - passing(report)
    if not unloaded and not report.cut_short:
        suspects -= _generated_by_source(suspects - report.cases.keys(), base, report, split)
    # One that was failing on the base was not corrected into a witness.
    rewritten = rows.corrected(suspects, witnesses - failing(base), base.cases, now.cases or {})
    suspects -= rewritten
    broken = suite.come_back(on, suspects)
    flaky = suspects - broken
    if report.cut_short:
        # Those that never had their turn are not to blame.
        broken = broken & report.cases.keys() or broken
    fault = fault_in(report, "old-tests-broken", broken) if broken else None
    return OldTests(on, rewritten, flaky, fault)


def _generated_by_source(gone: set[str], base: SuiteReport, report: SuiteReport, split: Split) -> set[str]:
    """Examples in a source file's documentation, and rows made from its data, go when that does."""
    tables = {rows.without_parameters(name) for name in passing(report)} if gone else set()
    cases = base.cases or {}
    return {
        name for name in gone if cases[name].file in split.sources or rows.without_parameters(name) in tables
    }
