"""The built-in steps that test a run's trees."""

from flowkeeper.engine.evidence import Checked, Proof
from flowkeeper.engine.faults import Failed, Fault, Unproven
from flowkeeper.engine.proof import Prover
from flowkeeper.engine.protocol import Problem
from flowkeeper.engine.run import Run
from flowkeeper.engine.suite import judge_suite, with_outcome

# The shell's codes for a program that is missing or can't be executed.
CANNOT_EXECUTE = (126, 127)


def baseline_problem(run: Run) -> Problem | None:
    """Runs the base's tests and checks before anything is spent on a model."""
    plan, toolchain = run.plan, run.charter.toolchain
    if plan.reviews or not (plan.changes_code or plan.verifier):
        return None
    if toolchain.test:
        [report] = run.evidence.suite(run.trees.base)
        nothing_ran = not with_outcome(report, "passed", "failed")
        if nothing_ran and (
            report.exit_code in CANNOT_EXECUTE or report.unloadable or with_outcome(report, "error")
        ):
            log = "\n".join([*report.unloadable.values(), report.log])
            return Problem(cause="setup", message="The base's tests could not run.", log=log)
    elif plan.proves or (plan.verifier and not toolchain.checks):
        return Problem(cause="setup", message="No test command was found.")
    for check in run.evidence.check_reports(run.trees.base, toolchain.checks):
        if check.exit_code in CANNOT_EXECUTE:
            return Problem(cause="setup", message=f"A check could not run: {check.command}", log=check.log)
    return None


def _prover(run: Run) -> Prover:
    return Prover(run.evidence, run.trees, narrows="{TESTS}" in (run.charter.toolchain.test or ""))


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
    toolchain, base, work = run.charter.toolchain, run.trees.base, run.trees.work
    proof = run.current_proof
    if proof and (proof.suite or proof.waived_by):
        suite = proof.suite
    elif toolchain.test and not _reviews_untested_code(run):
        suite = judge_suite(run.evidence, base, work, may_remove=True)
    else:
        suite = None

    waived_whole = proof and proof.waived_by and work.tree in run.evidence.cannot_run
    reports = [] if waived_whole else run.evidence.check_reports(work, toolchain.checks)
    failures = [report for report in reports if report.exit_code]
    on_base = run.evidence.check_reports(base, toolchain.checks) if failures else []
    # Where the work is the base, there is no change to excuse: a failure is the finding.
    excused = {each.command for each in on_base if each.exit_code and work.tree != base.tree}
    if new := [report for report in failures if report.command not in excused]:
        log = "\n".join(report.log for report in new)
        raise Failed(Fault(name="checks-fail", names=[report.command for report in new], log=log))
    run.checked = Checked(
        tree=work.tree,
        suite=suite,
        passed=[report.command for report in reports if not report.exit_code],
        failing_on_base=[report.command for report in failures],
    )


def verify_for_hand_over(run: Run) -> None:
    """Whatever the flow's stages did, the tree that is handed over has passed. Evidence is reused."""
    if run.trees.work.tree == run.trees.base.tree:
        raise Failed(Fault(name="no-change"))
    if run.plan.proves:
        prove(run)
    check(run)
