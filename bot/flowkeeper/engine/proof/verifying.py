"""The built-in steps that test a run's trees."""

from collections.abc import Iterator
from contextlib import suppress

from flowkeeper.engine import projects
from flowkeeper.engine.check_failures import CheckFailure, Failed, Unproven
from flowkeeper.engine.checks import by_step
from flowkeeper.engine.jobs import Split, SplitWork
from flowkeeper.engine.proof import linters, prover
from flowkeeper.engine.proof.evidence import Checked, Proof, SuiteSummary
from flowkeeper.engine.proof.side_by_side import start_together
from flowkeeper.engine.proof.suite import MAX_ERRORS_SHOWN, failing, fault_in, with_outcome
from flowkeeper.engine.protocol import JobError, SuiteReport
from flowkeeper.engine.run import Run
from flowkeeper.engine.toolchain import command_name
from flowkeeper.message import Message

# The shell's codes for a program that is missing or can't be executed.
CANNOT_EXECUTE = (126, 127)


def baseline_problem(run: Run) -> JobError | None:
    """Runs the base's tests and checks before anything is spent on a model."""
    plan, toolchain = run.plan, run.spec.toolchain
    only_reports = plan.verifier is None or plan.verifier.continue_on_fail
    if plan.reviews or plan.only_documents or (only_reports and not plan.changes_code):
        return None
    if plan.judges_change and not _changes_source(run):
        return None
    if any(project.toolchain.test for project in toolchain.projects):
        return next(filter(None, map(load_problem, _known_projects(run))), None)
    if toolchain.test:
        if problem := _base_problem(run):
            return problem
    elif (
        plan.proves
        or plan.naming("passes-before")
        or plan.naming("can-fail")
        or (plan.verifier and not toolchain.checks)
    ):
        message = Message("No test command was found. Give one under `test` in .github/flowkeeper.yml.")
        return JobError(cause="setup", message=message, failed_key="test")
    for check in run.evidence.check_reports(run.trees.base, [] if plan.judges_change else toolchain.checks):
        if check.exit_code in CANNOT_EXECUTE:
            message = Message(
                "The check `{command}` could not run. Install its program in `setup`, or correct `checks` in"
                " .github/flowkeeper.yml.",
                check.command,
            )
            return JobError(cause="setup", message=message, log=check.log)
    return None


def _base_problem(run: Run) -> JobError | None:
    suite = run.suite.for_proof() if run.plan.proves else run.suite
    if run.plan.judges_change:
        split = run.evidence.answer(SplitWork(trees=run.trees), Split)
        start_together(suite, split, run.trees.work)
    # The few tests that a listing runs may be the only ones in trouble.
    return load_problem(run.evidence.suite(suite.first_look)) and load_problem(run.suite.on_base)


def _known_projects(run: Run) -> Iterator[SuiteReport]:
    """The base's results in the projects that the change concerns, or else that the task names."""
    if run.plan.judges_change:
        yield run.suite.on_base
    elif run.evidence.choice:
        named = projects.named_in(run.spec.toolchain, "\n".join(each.text for each in run.spec.task))
        for project in sorted(set(named) & set(run.evidence.choice.tested)):
            yield run.evidence.suite(run.suite.first_run.model_copy(update={"project": project}))


def load_problem(report: SuiteReport) -> JobError | None:
    is_broken = report.exit_code in CANNOT_EXECUTE or report.unloadable or with_outcome(report, "error")
    if is_broken and not with_outcome(report, "passed", "failed"):
        log = "\n".join([*list(report.unloadable.values())[:MAX_ERRORS_SHOWN], report.log])
        if report.remedy:
            return JobError(cause="setup", message=report.remedy, log=log)
        message = Message(
            "The base's tests could not run. Correct what their output shows, or give the right `setup` and"
            " `test` in .github/flowkeeper.yml."
        )
        return JobError(cause="setup", message=message, log=log, failed_key="test")
    return None


def _changes_source(run: Run) -> bool:
    return bool(run.evidence.answer(SplitWork(trees=run.trees), Split).sources)


def _proof(run: Run, *, thorough: bool) -> Proof:
    rules = {"protects": run.plan.changes_code, "new_names": run.plan.allows_new_names}
    return prover.Prover(run.suite, run.trees, run.doubts, **rules).prove(thorough=thorough)


def judge_change(run: Run) -> None:
    """A change with no source in it has nothing to prove."""
    run.proof = _proof(run, thorough=True) if _changes_source(run) else None


def fails_before(run: Run) -> None:
    try:
        prover.fails_before(run.suite, run.trees, new_names=run.plan.allows_new_names)
    except Failed as failed:
        if not run.tests_waived_by:
            run.proof = Proof(trees=run.trees, fault=failed.fault)
            raise Unproven(failed.fault) from None


def prove(run: Run) -> None:
    _settle_dispute(run)
    if run.current_proof and run.current_proof.suite:
        return
    proof = _proof(run, thorough=False)
    if proof.fault and not proof.suite:
        waiver = _waiver(run, proof.fault)
        proof = _proof(run, thorough=True) if waiver else proof
        unwaived = [fault for fault in (proof.fault, proof.suite_fault) if fault and not _waiver(run, fault)]
        if unwaived:
            run.proof = proof.model_copy(update={"suite": None})
            raise Unproven(unwaived[0])
        proof = proof.model_copy(update={"waived_by": waiver})
    run.proof = proof


def _settle_dispute(run: Run) -> None:
    """A person who approves sides with the debugger, and the disputed files go."""
    if not run.dispute:
        return
    disputed = [path for path in run.doubts if path.rpartition("/")[2] in run.dispute] or run.doubts
    fault = CheckFailure(name="doubt-disputed", names=disputed, log=run.dispute)
    if not _waiver(run, fault):
        run.proof = Proof(trees=run.trees, fault=fault)
        raise Unproven(fault)
    without = run.evidence.answer(SplitWork(trees=run.trees, doubts=disputed), Split).change
    run.trees = run.trees.model_copy(update={"work": without})
    run.doubts, run.dispute = [path for path in run.doubts if path not in disputed], ""


def run_doubts(run: Run) -> CheckFailure | None:
    """Raises Failed where the tester's tests fail the fix, and returns a fault that is in those tests."""
    try:
        prove(run)
        if "checks" in run.stage.steps:
            check(run)
    except Failed as failed:
        # The same tree has passed without them.
        if failed.fault.name in ("unloadable", "tests-fail", "cannot-run", "checks-fail"):
            return failed.fault
        raise
    proof = run.current_proof
    idle = [path for path in run.doubts if proof and proof.witnesses and not proof.doubts_run]
    # It is told once. After that the receipt says that they did not run.
    return CheckFailure(name="new-tests-not-run", names=idle) if idle and not run.state.missed else None


def show_doubts(run: Run) -> None:
    """A failing verdict skips the proof of the tester's tests, whose results the next agent needs."""
    feedback = run.state.feedback
    if feedback and feedback.name == "verdict" and run.doubts and run.has_tests:
        with suppress(Failed):
            run.suite.run(run.trees.work, run.doubts)


def _waiver(run: Run, fault: CheckFailure) -> str | None:
    """Whoever went on without tests that show the bug is not asked about them again."""
    never_ran = fault.name == "cannot-run" and run.trees.tests.tree in run.evidence.cannot_run
    is_of_tests = fault.in_new_tests or fault.name == "none-mended" or never_ran
    return run.waiver_of(fault) or (run.tests_waived_by if is_of_tests else None)


def with_further_faults(run: Run, fault: CheckFailure) -> CheckFailure:
    """Adds what the proof and the checks would find once this fault was waived."""
    if run.step.action == "fails-before" or fault.name == "doubt-disputed":
        return fault
    found: list[CheckFailure | None] = []
    if run.plan.proves:
        proof = _proof(run, thorough=True)
        found += [proof.fault, proof.suite_fault]
    with suppress(Failed):
        found.append(_linter_results(run).fault)
    for further in found:
        if further and further.name != "exit-codes-only" and not _waiver(run, further):
            fault = fault.joined(further)
    return fault


def checks_of_new_tests(run: Run) -> CheckFailure | None:
    tests = run.trees.tests
    if tests.tree == run.trees.base.tree or run.tests_waived_by:
        return None
    with suppress(Failed):
        return linters.judge(run, tests).fault
    return None


def _reviews_untested_code(run: Run) -> bool:
    """A project with no tests still gets its review, which says that none ran."""
    reports = (run.suite.run(tree) for tree in (run.trees.base, run.trees.work))
    return run.plan.reviews and all(report.cases == {} and not report.unloadable for report in reports)


def check(run: Run) -> None:
    try:
        suite = _suite(run)
    except Failed as failed:
        # Nothing here will mend the tests first, so the checks are reported with them.
        also = None if run.plan.changes_code else _linter_results(run).fault
        raise Failed(failed.fault.model_copy(update={"also": also})) from None
    results = _linter_results(run)
    if results.fault and not run.waiver_of(results.fault):
        raise Failed(results.fault)
    waived = results.fault.names if results.fault else []
    reports = [report for report in results.configured if command_name(report.command) not in waived]
    is_all_red = suite.was_red if suite else bool(reports) and all(report.exit_code for report in reports)
    if is_all_red and run.plan.changes_code and not (run.current_proof and run.current_proof.waived_by):
        log = run.suite.run(run.trees.work).log if suite else reports[0].log
        if not _waiver(run, red := CheckFailure(name="already-red", log=log)):
            raise Unproven(red)
    if _judges_base(run) and not (suite or reports):
        raise Failed(CheckFailure(name="zero-tests"))
    run.checked = Checked(
        tree=run.trees.work.tree,
        suite=suite,
        passed=[report.command for report in reports if not report.exit_code],
        failing_on_base=[report.command for report in reports if report.exit_code],
        waived=results.fault,
        linted=results.linted,
        not_run=results.not_run,
        relaxed=results.relaxed,
    )


def _judges_base(run: Run) -> bool:
    """There is no change to excuse: a failure is the finding."""
    return run.trees.work.tree == run.trees.base.tree and not (run.plan.changes_code or run.plan.reviews)


def _suite(run: Run) -> SuiteSummary | None:
    work, proof = run.trees.work, run.current_proof
    if proof and (proof.suite or proof.waived_by):
        return proof.suite
    if not run.has_tests or _reviews_untested_code(run):
        return None
    if _judges_base(run):
        report = run.suite.run(work)
        broken = run.suite.come_back(work, failing(report)) | report.unloadable.keys()
        if broken or (report.exit_code and not failing(report)):
            raise Failed(fault_in(report, "tests-failing", broken))
    return run.suite.judge(work, may_remove=True)


def _linter_results(run: Run) -> linters.LinterResults:
    proof, work = run.current_proof, run.trees.work
    is_waived = proof and proof.waived_by and work.tree in run.evidence.cannot_run
    return linters.LinterResults() if is_waived else linters.judge(run, work)


def verify_for_hand_over(run: Run) -> None:
    """Whatever the flow's stages did, the tree that is handed over has passed. Evidence is reused."""
    if run.trees.work.tree == run.trees.base.tree:
        raise Failed(CheckFailure(name="no-change"))
    if run.plan.proves:
        prove(run)
    by_step.hold_at_hand_over(run)
    if run.plan.only_documents and _holds_only_prose(run):
        run.checked = Checked(tree=run.trees.work.tree, suite=None, passed=[], failing_on_base=[])
    else:
        check(run)


def _holds_only_prose(run: Run) -> bool:
    """A person may have pushed code as well."""
    comparison = run.evidence.comparison(run.trees)
    return all(path.endswith(".md") for path in (*comparison.new_tests, *comparison.changed))
