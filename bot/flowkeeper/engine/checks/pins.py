"""`passes-before` and `pinned`: tests that hold today's behaviour still, through a change."""

from flowkeeper.engine.check_failures import CheckFailure, CheckFailureName, Failed
from flowkeeper.engine.check_results import Pins
from flowkeeper.engine.data import Snapshot
from flowkeeper.engine.proof.suite import fault_in, passing
from flowkeeper.engine.run import Run


def passes_before(run: Run) -> set[str]:
    """The tests in the pinned files that pass on the unchanged code. Empty with exit codes only."""
    trees, evidence = run.trees, run.evidence
    if trees.tests.tree == trees.base.tree:
        raise Failed(CheckFailure(name="no-new-test"))
    base, report = run.suite.on_base, run.suite.run(trees.tests)
    try:
        suite = run.suite.judge(trees.tests, may_remove=False)
    except Failed as failed:
        raise Failed(failed.fault.model_copy(update={"name": "new-tests-fail"})) from None
    if report.cases is None:
        if suite.exit_code:
            # The base fails too, so nothing shows that these tests pass.
            raise Failed(fault_in(report, "new-tests-fail"))
        return set()
    files = evidence.comparison(trees).new_tests
    pins = {name for name in passing(report) if report.cases[name].file in files or name not in passing(base)}
    if not pins:
        raise Failed(fault_in(report, "new-tests-not-run", files))
    return pins


def pinned(run: Run) -> None:
    trees = run.trees
    if run.check_results.pins and run.check_results.pins.trees == trees:
        return
    pins, comparison = passes_before(run), run.evidence.comparison(trees)
    if comparison.edited_tests:
        raise Failed(CheckFailure(name="pins-edited", names=comparison.edited_tests))
    if comparison.edited_config:
        raise Failed(CheckFailure(name="config-edited", names=comparison.edited_config))
    _hold(run, pins, trees.work, "pins-fail")
    # Other tests may follow a renamed function, but the pins must not lean on those edits.
    if comparison.with_tests_restored:
        _hold(run, pins, comparison.with_tests_restored, "needs-edited-tests")
    run.check_results.pins = Pins(trees=trees, files=comparison.new_tests, tests=sorted(pins))


def _hold(run: Run, pins: set[str], on: Snapshot, failure: CheckFailureName) -> None:
    report = run.suite.run(on)
    broken = run.suite.come_back(on, pins - passing(report))
    if broken or (not pins and report.exit_code):
        raise Failed(fault_in(report, failure, broken))
