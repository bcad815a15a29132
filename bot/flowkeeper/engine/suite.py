"""Judges the whole test suite on a tree against the base, and tells flaky tests from broken ones."""

from collections.abc import Iterable

from flowkeeper.engine.evidence import Evidence, SuiteSummary
from flowkeeper.engine.faults import MAX_CASES_SHOWN, Failed, Fault, FaultName
from flowkeeper.engine.protocol import Snapshot, SuiteReport

# More failures than this are not all bad luck, so they get one re-run instead of two.
FEW_FAILURES = 3


def with_outcome(report: SuiteReport, *outcomes: str) -> set[str]:
    return {name for name, case in (report.cases or {}).items() if case.outcome in outcomes}


def passing(report: SuiteReport) -> set[str]:
    return with_outcome(report, "passed")


def failing(report: SuiteReport) -> set[str]:
    return with_outcome(report, "failed", "error")


def fault_in(report: SuiteReport, name: FaultName, tests: Iterable[str] = ()) -> Fault:
    names, cases = sorted(tests), report.cases or {}
    shown = [cases[test] for test in names[:MAX_CASES_SHOWN] if test in cases]
    return Fault(name=name, names=names, cases=shown, log=report.log)


def judge_suite(evidence: Evidence, base: Snapshot, work: Snapshot, *, may_remove: bool) -> SuiteSummary:
    [before], [after] = evidence.suite(base), evidence.suite(work)
    if before.cases is None and after.cases is None:
        return _judge_exit_code(evidence, before, work)
    if broken := after.unloadable.keys() - before.unloadable.keys():
        raise Failed(fault_in(after, "unloadable", broken))

    removed = passing(before) - passing(after) - failing(after)
    suspects = (failing(after) - failing(before)) | (set() if may_remove else removed)
    unsettled = never_passing(evidence, work, suspects)
    if unsettled & passing(before):
        unsettled -= passing(before) - passing(evidence.suite(base, times=2)[1])
    if failures := unsettled - removed:
        raise Failed(fault_in(after, "tests-fail", failures))
    if unsettled:
        raise Failed(fault_in(after, "tests-lost", unsettled))
    if not passing(after):
        raise Failed(fault_in(after, "zero-tests"))
    if after.exit_code and not failing(after) and not before.exit_code:
        _judge_exit_code(evidence, before, work)
    return SuiteSummary(
        passed=len(passing(after)),
        exit_code=after.exit_code,
        failing_on_base=sorted(failing(after) & failing(before) | after.unloadable.keys()),
        flaky=sorted(suspects),
        removed=sorted(removed - suspects),
    )


def never_passing(evidence: Evidence, work: Snapshot, suspects: set[str]) -> set[str]:
    # Re-runs are of the whole suite: a test that passes only alone has been broken by another.
    if suspects:
        suspects = suspects - passing(evidence.suite(work, times=2)[1])
    if 0 < len(suspects) <= FEW_FAILURES:
        suspects = suspects - passing(evidence.suite(work, times=3)[2])
    return suspects


def _judge_exit_code(evidence: Evidence, before: SuiteReport, work: Snapshot) -> SuiteSummary:
    [after] = evidence.suite(work)
    if after.exit_code and not before.exit_code:
        after = evidence.suite(work, times=2)[1]
        if after.exit_code:
            raise Failed(fault_in(after, "suite-exit"))
    return SuiteSummary(passed=None, exit_code=after.exit_code)
