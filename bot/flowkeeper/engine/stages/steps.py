"""Takes a run forward until it needs a job or a person."""

from flowkeeper.definitions.flow import RunStep
from flowkeeper.engine.branch import base_branch, ci, pushes
from flowkeeper.engine.check_failures import CheckFailure, Failed, Unproven
from flowkeeper.engine.checks import answers, by_step, follow_ups
from flowkeeper.engine.data import Snapshot
from flowkeeper.engine.gates import changes, external_stages, holds
from flowkeeper.engine.gates.rounds import open_questions, open_round, settle_approvals
from flowkeeper.engine.jobs import AdoptWork, AgentWork, CommandWork, Need, NeedAll
from flowkeeper.engine.proof import monorepo, verifying
from flowkeeper.engine.run import Run
from flowkeeper.engine.stages import (
    budget,
    devcontainer,
    merge_changes,
    parallel,
    revisions,
    setup_search,
    subtasks,
)
from flowkeeper.engine.stages.failures import fail, miss, next_stage_to_retry, send_to_author, stop
from flowkeeper.engine.stages.routing import end, enter_group, finish_step, leave_stage

CRITIC_ROUNDS = 2
# The host answers these from its own repository, in short form.
CONTEXT_COMMANDS = ["git log --oneline", "git ls-files"]


def advance(run: Run) -> None:
    parallel.choose_current(run)
    settle_approvals(run)
    while not (run.ending or run.stop or run.access_loss) and _move(run):
        pass
    parallel.choose_current(run)
    budget.share(run)
    external_stages.announce(run)


def _move(run: Run) -> bool:
    """Whether anything could be done."""
    if run.busy and not parallel.can_move_beside(run):
        return False
    if run.unmerged:
        merge_changes.merge_next(run)
    elif run.branch.suspect:
        run.branch.suspect = False
        # A follow-up's agents read only the changes that it was given, so the next one takes the rest.
        if not run.spec.follows_push:
            run.add_job(AdoptWork())
    elif base_branch.ask_what_is_due(run):
        pass
    elif run.ci and run.ci.stale and ci.at_open_gate(run):
        run.add_job(ci.next_look(run, run.ci))
    elif run.waits:
        return False
    else:
        stage = parallel.free_stage(run)
        if run.busy and not stage:
            return False
        stage = stage or parallel.next_to_wait(run)
        run.current = stage.id if stage else run.current
        _take_step(run)
    return True


def _take_step(run: Run) -> None:
    try:
        monorepo.choose_projects(run)
        if run.current:
            _try_or_ask(run)
        else:
            _begin(run)
    except Need as need:
        is_paid = isinstance(need.work, AgentWork) and run.plan.runs_on(run.stage, need.work) != "external"
        if is_paid and (problem := budget.exhausted(run)):
            stop(run, problem)
        else:
            run.add_job(need.work)
    except NeedAll as needs:
        for work in needs.works:
            run.add_job(work)
    except Failed as failed:
        is_input = run.step.phase == "pre" and (
            run.plan.writes(run.stage) != "none"
            or run.step.action in run.stage.post
            or _is_testers_own(run, failed.fault)
        )
        is_in_commits = failed.fault.name in ("ci-wording", "ci-sign-off")
        if is_input and not isinstance(failed, Unproven) and not is_in_commits:
            # A writing stage that runs the checks first is there to mend what they find.
            # Any other that runs them again afterwards is told first, and fails then.
            run.state.feedback = failed.fault
            finish_step(run)
        else:
            fail(run, failed)


def _is_testers_own(run: Run, fault: CheckFailure) -> bool:
    """No other stage may change the files that the tester added."""
    files = {case.file for case in fault.cases}
    is_in_doubts = fault.name == "checks-fail" and bool(files) and files <= set(run.doubts)
    return is_in_doubts and run.plan.adds_doubts(run.stage)


def _begin(run: Run) -> None:
    if run.seeks_setup:
        setup_search.go_on(run)
    elif problem := verifying.baseline_problem(run):
        has_tried = run.evidence.reports or run.evidence.checks
        if not (has_tried and devcontainer.leave(run, problem)):
            setup_search.begin_or_stop(run, problem)
    elif setup_search.begin_if_red(run):
        pass
    elif first := run.plan.after(None):
        enter_group(run, first)
    else:
        end(run, "done")


def _try_or_ask(run: Run) -> None:
    try:
        _try_step(run)
    except Unproven as failed:
        if next_stage_to_retry(run, failed):
            raise
        # One answer should be enough, so the person is shown every fault.
        fault = verifying.with_further_faults(run, failed.fault)
        changes.require(run, is_unproven=True)
        raise Unproven(fault) from None


def _try_step(run: Run) -> None:
    on = run.trees.tests if run.plan.reproduces(run.stage) else run.trees.work
    match run.step.action:
        case "agent" if run.state.keeps_answer and not run.state.feedback:
            pass
        case "agent" if follow_ups.has_nothing_new(run):
            pass
        case "agent":
            _work(run, on)
            return
        case "human":
            _ask_person(run)
        case "criteria":
            raise Need(AgentWork(purpose="criteria", on=on))
        case "context":
            raise Need(CommandWork(purpose="context", on=on, commands=CONTEXT_COMMANDS))
        case RunStep(run=command):
            raise Need(CommandWork(purpose="step", on=on, commands=[command]))
        case "fails-before":
            verifying.fails_before(run)
        case "proof" if run.plan.judges_change:
            verifying.judge_change(run)
            if run.proof and not run.proven:
                end(run, "not-proven")
        case "proof":
            verifying.prove(run)
        case "checks":
            verifying.check(run)
        case "ci":
            _find_ci_failure(run)
        case "subtasks":
            if not run.state.keeps_answer and _takes_given_list(run):
                return
        case "answer":
            if not answers.check(run):
                return
        case "gate":
            if not _gate(run):
                return
        case step:
            by_step.check(run, run.stage, step, informs=run.step.phase == "pre" and bool(run.stage.agent))
    if run.step.action in ("fails-before", "passes-before") and _new_tests_fail_checks(run):
        return
    if not run.waits and not run.ending:
        finish_step(run)


def _new_tests_fail_checks(run: Run) -> bool:
    """Whether they were sent back. A check may fail only for want of the fix, so this never stops a run."""
    fault = verifying.checks_of_new_tests(run)
    return fault is not None and send_to_author(run, fault)


def _work(run: Run, on: Snapshot) -> None:
    breakdown = subtasks.under_way(run, run.stage.id)
    if breakdown and subtasks.ready(run, breakdown):
        if not run.plan.is_external(run.stage) and (problem := budget.exhausted(run)):
            stop(run, problem)
        else:
            subtasks.launch(run, breakdown)
    elif asked := open_questions(run):
        open_round(run, "question", "\n".join(f"{n}. {each}" for n, each in enumerate(asked, 1)), "")
    elif breakdown:
        subtasks.join(run, breakdown)
        finish_step(run)
    elif not merge_changes.take_finding_test(run):
        raise Need(_attempt(run, on))


def _attempt(run: Run, on: Snapshot) -> AgentWork:
    revisions.keep_report_of_kept_work(run)
    if on == run.trees.work:
        verifying.show_doubts(run)
        if (proposed := run.proposed(run.stage)) != on:
            return AgentWork(purpose="stage", on=proposed, parent=on)
    return AgentWork(purpose="stage", on=on)


def _ask_person(run: Run) -> None:
    state = run.state
    pushed, state.pushed_tree = state.pushed_tree, None
    if pushed != run.trees.work.tree or state.feedback:
        pushes.show_for_gate(run, run.stage.prompt or run.stage.id)
        state.artifact = ""
        open_round(run, "human", run.stage.prompt, "")


def _takes_given_list(run: Run) -> bool:
    """A stage that would split the given plan has nothing to do when that plan is split already."""
    if run.step.phase == "post":
        subtasks.take_list(run, run.state.artifact)
    elif run.state.attempts == 1 and subtasks.take_list(run, run.spec.given_plan):
        run.state.status = "skipped"
        leave_stage(run)
        return True
    return False


def _find_ci_failure(run: Run) -> None:
    """Once the stage has made a change, the CI after each push takes over."""
    commit = run.branch.head or run.spec.base.commit
    if run.state.change_due and ci.settled(run, commit):
        run.state.status = "skipped"
        end(run, "done")


def _gate(run: Run) -> bool:
    """Whether the stage may be left."""
    stage, state = run.stage, run.state
    mode, hands_over = run.plan.gate(stage), run.plan.hands_over(stage)
    if hands_over and any(note.open_request and not note.read_by_writer for note in run.notes):
        # The request came mid-stage, after the last agent that could have acted on it.
        revisions.begin(run)
        return False
    base_branch.require_resolved(run)
    if run.doubts and run.plan.adds_doubts(stage) and (fault := verifying.run_doubts(run)):
        miss(run, fault)
        return False
    if state.withheld:
        merge_changes.offer(run, state.withheld.patch, state.withheld.source)
    if hands_over and _is_only_a_patch(run):
        return True
    if hands_over:
        verifying.verify_for_hand_over(run)
        run.passed_over = []
    if mode == "ai" and not state.critic_approved and state.critic_rounds < CRITIC_ROUNDS:
        raise Need(AgentWork(purpose="gate", on=run.trees.work))
    needs_person = mode != "auto" and not state.critic_approved
    if run.branch.retargeted and (needs_person or hands_over):
        stop(run, run.branch.retargeted)
        return False
    if hands_over:
        pushes.hand_over(run)
        if run.branch.pull and run.branch.head and not ci.settled(run, run.branch.head):
            return False
    elif needs_person:
        pushes.show_for_gate(run, state.artifact)

    if needs_person or hands_over:
        changes.require(run)
    if needs_person and not holds.answer_gate(run):
        open_round(run, "gate", state.artifact, state.source)
        return False
    if hands_over:
        changes.record(run)
    return True


def _is_only_a_patch(run: Run) -> bool:
    """Everything that the run changed is protected, so a person applies it and nothing is pushed."""
    return run.trees.work.tree == run.trees.base.tree and any(each.withheld for each in run.stages.values())
