"""The built-in steps that test a run's trees."""

from flowkeeper.engine.evidence import Checked, Proof, SuiteSummary
from flowkeeper.engine.faults import Failed, Fault, Unproven, of_commands
from flowkeeper.engine.promises import keeping
from flowkeeper.engine.proof import Prover
from flowkeeper.engine.protocol import CommandReport, Problem
from flowkeeper.engine.run import Run
from flowkeeper.engine.suite import failing, fault_in, judge_suite, never_passing, with_outcome

# The shell's codes for a program that is missing or can't be executed.
CANNOT_EXECUTE = (126, 127)


def baseline_problem(run: Run) -> Problem | None:
    """Runs the base's tests and checks before anything is spent on a model."""
    plan, toolchain = run.plan, run.charter.toolchain
    only_reports = plan.verifier is None or plan.verifier.continue_on_fail
    if plan.reviews or plan.only_documents or (only_reports and not plan.changes_code):
        return None
    if any(project.toolchain.test for project in toolchain.projects):
        # Which of them the change will concern is not known yet.
        return None
    if toolchain.test:
        [report] = run.evidence.suite(run.trees.base)
        nothing_ran = not with_outcome(report, "passed", "failed")
        if nothing_ran and (
            report.exit_code in CANNOT_EXECUTE or report.unloadable or with_outcome(report, "error")
        ):
            log = "\n".join([*report.unloadable.values(), report.log])
            return Problem(cause="setup", message="The base's tests could not run.", log=log)
    elif (
        plan.proves
        or plan.naming("passes-before")
        or plan.naming("can-fail")
        or (plan.verifier and not toolchain.checks)
    ):
        return Problem(cause="setup", message="No test command was found.")
    for check in run.evidence.check_reports(run.trees.base, toolchain.checks):
        if check.exit_code in CANNOT_EXECUTE:
            return Problem(cause="setup", message=f"A check could not run: {check.command}", log=check.log)
    return None


def _prover(run: Run) -> Prover:
    return Prover(run.evidence, run.trees, narrows=run.plan.narrows)


def _tests_waived_by(run: Run) -> str | None:
    stage = run.plan.naming("fails-before")
    return run.approver("unproven", run.trees.tests.tree, stage.id) if stage else None


def fails_before(run: Run) -> None:
    try:
        _prover(run).fails_before()
    except Failed as failed:
        if not _tests_waived_by(run):
            run.proof = Proof(trees=run.trees, fault=failed.fault)
            raise Unproven(failed.fault) from None


def prove(run: Run) -> None:
    if run.current_proof and run.current_proof.suite:
        return
    try:
        run.proof = _prover(run).prove()
    except Failed as failed:
        run.proof = Proof(trees=run.trees, fault=failed.fault)
        run.proof = _without_proof(run, failed.fault)


def _waiver(run: Run, fault: Fault) -> str | None:
    """A waiver is for the fault that its giver was shown, on the tree that it was found in."""
    given = (
        each.actor for each in run.approvals if (each.waives, each.tree) == (fault.name, run.trees.work.tree)
    )
    return next(given, _tests_waived_by(run) if fault.in_new_tests else None)


def _without_proof(run: Run, fault: Fault) -> Proof:
    waiver = _waiver(run, fault)
    if waiver is None:
        raise Unproven(fault)
    unproven = Proof(trees=run.trees, fault=fault, waived_by=waiver)
    try:
        suite = judge_suite(run.evidence, run.trees.base, run.trees.work, may_remove=False)
    except Failed as failed:
        further = failed.fault
        if further.name == fault.name or (further.names and set(further.names) <= set(fault.names)):
            return unproven
        if not _waiver(run, further):
            raise Unproven(further) from None
        return unproven.model_copy(update={"suite_fault": further})
    return unproven.model_copy(update={"suite": suite})


def _reviews_untested_code(run: Run) -> bool:
    """A project with no tests still gets its review, which says that none ran."""
    reports = (run.evidence.suite(tree)[0] for tree in (run.trees.base, run.trees.work))
    return run.plan.reviews and all(report.cases == {} and not report.unloadable for report in reports)


def check(run: Run) -> None:
    try:
        suite = _suite(run)
    except Failed as failed:
        # Nothing here will mend the tests first, so the checks are reported with them.
        also = None if run.plan.changes_code else _new_failures(run, _check_reports(run))
        raise Failed(failed.fault.model_copy(update={"also": also})) from None
    reports = _check_reports(run)
    if fault := _new_failures(run, reports):
        raise Failed(fault)
    if _judges_base(run) and not (suite or reports):
        raise Failed(Fault(name="zero-tests"))
    run.checked = Checked(
        tree=run.trees.work.tree,
        suite=suite,
        passed=[report.command for report in reports if not report.exit_code],
        failing_on_base=[report.command for report in reports if report.exit_code],
    )


def _judges_base(run: Run) -> bool:
    """There is no change to excuse: a failure is the finding."""
    return run.trees.work.tree == run.trees.base.tree and not (run.plan.changes_code or run.plan.reviews)


def _suite(run: Run) -> SuiteSummary | None:
    base, work, proof = run.trees.base, run.trees.work, run.current_proof
    if proof and (proof.suite or proof.waived_by):
        return proof.suite
    if not run.has_tests or _reviews_untested_code(run):
        return None
    if _judges_base(run):
        [report] = run.evidence.suite(work)
        broken = never_passing(run.evidence, work, failing(report)) | report.unloadable.keys()
        if broken or (report.exit_code and not failing(report)):
            raise Failed(fault_in(report, "tests-failing", broken))
    return judge_suite(run.evidence, base, work, may_remove=True)


def _check_reports(run: Run) -> list[CommandReport]:
    proof, work = run.current_proof, run.trees.work
    is_waived = proof and proof.waived_by and work.tree in run.evidence.cannot_run
    return [] if is_waived else run.evidence.check_reports(work, run.toolchain.checks)


def _new_failures(run: Run, reports: list[CommandReport]) -> Fault | None:
    base, failures = run.trees.base, [report for report in reports if report.exit_code]
    on_base = run.evidence.check_reports(base, run.toolchain.checks) if failures else []
    excused = {each.command for each in on_base if each.exit_code and run.trees.work.tree != base.tree}
    new = [report for report in failures if report.command not in excused]
    return of_commands("checks-fail", new) if new else None


def verify_for_hand_over(run: Run) -> None:
    """Whatever the flow's stages did, the tree that is handed over has passed. Evidence is reused."""
    if run.trees.work.tree == run.trees.base.tree:
        raise Failed(Fault(name="no-change"))
    if run.plan.proves:
        prove(run)
    keeping.hold_at_hand_over(run)
    if run.plan.only_documents and _holds_only_prose(run):
        run.checked = Checked(tree=run.trees.work.tree, suite=None, passed=[], failing_on_base=[])
    else:
        check(run)


def _holds_only_prose(run: Run) -> bool:
    """A person may have pushed code as well."""
    comparison = run.evidence.comparison(run.trees)
    return all(path.endswith(".md") for path in (*comparison.new_tests, *comparison.changed))
