"""Takes in what a job found."""

from datetime import timedelta
from textwrap import indent

from flowkeeper.engine.answers.parts import questions, raised, split_replies
from flowkeeper.engine.answers.verdicts import verdict
from flowkeeper.engine.branch import access, base_branch, ci, pushes
from flowkeeper.engine.branch.upstream import Markers
from flowkeeper.engine.check_failures import CheckFailure, Failed, of_commands
from flowkeeper.engine.events import JobDone
from flowkeeper.engine.gates.rounds import open_round
from flowkeeper.engine.jobs import (
    AgentWork,
    Answered,
    BaseWork,
    Blocked,
    CiSeen,
    CiWork,
    CommandWork,
    CompareWork,
    Diffed,
    Differed,
    DifferenceWork,
    Job,
    Merged,
    Moved,
    Pushed,
    PushWork,
    Question,
    QuestionResult,
    Ran,
    RunnerWork,
    StageWork,
    SuiteWork,
    SweepWork,
    Swept,
)
from flowkeeper.engine.proof.stored_report import StoredReport
from flowkeeper.engine.protocol import JobError, SuiteReport
from flowkeeper.engine.run import Run, Spend
from flowkeeper.engine.runtimes import VersionUsed
from flowkeeper.engine.stages import budget, devcontainer, merge_changes, revisions, setup_search
from flowkeeper.engine.stages.failures import fail, miss, send_to_author, stop
from flowkeeper.engine.stages.fault_routing import author_of_tests, named_in
from flowkeeper.engine.stages.routing import finish_step
from flowkeeper.engine.stages.steps import CRITIC_ROUNDS
from flowkeeper.engine.trees import Adoption, Comparison

SWEEP_PAUSE = timedelta(minutes=1)
# After this many rounds of questions in one stage, its agent has to decide for itself.
QUESTION_ROUNDS = 2


def job_done(run: Run, event: JobDone) -> None:
    outcome = event.outcome
    # A cancelled job has still cost money, and its last call may end later still.
    if isinstance(outcome, Answered) and (outcome.usage.calls or outcome.usage.unpriced):
        known = run.spend.get(event.job)
        if known is None or known.usage.calls < outcome.usage.calls:
            run.spend[event.job] = Spend(model=outcome.model, usage=outcome.usage)
    job = run.jobs.pop(event.job, None)
    if job is None:
        return
    if event.missing is not None:
        run.missing = event.missing
    note_versions(run, event.versions)
    if job.runs_on == "actions":
        run.progress = None
    if isinstance(job.work, StageWork):
        run.current = job.stage
    failure = outcome.problem if isinstance(outcome, Answered) else outcome
    if isinstance(failure, JobError) and not _is_beside(job) and devcontainer.leave(run, failure):
        return
    match job.work, outcome:
        case work, _ if run.seeks_setup and isinstance(work, RunnerWork):
            setup_search.job_done(run, outcome)
        case DifferenceWork() as difference, JobError():
            # The round can do without it.
            run.evidence.answers.append((difference, Differed()))
        case SuiteWork(is_beside=True), JobError() | SuiteReport(shares_services=True):
            # Its neighbours may be the cause. If its result is needed, it runs again alone.
            run.evidence.runs_in_turn = True
            # Each of them would try a failing setup anew.
            run.jobs = {key: each for key, each in run.jobs.items() if not _is_beside(each)}
        case _, JobError():
            _could_not_work(run, job, outcome)
        case AgentWork(purpose="stage") as asked, Answered():
            _stage_answered(run, job, asked, outcome)
        case AgentWork(purpose=purpose), Answered():
            _critic_answered(run, purpose, outcome)
        case SuiteWork() as work, SuiteReport():
            run.evidence.reports.append(StoredReport.of(work, outcome))
        case BaseWork() as base, _:
            base_branch.looked(run, base, outcome)
        case _, Markers():
            base_branch.examined(run, outcome)
        case CommandWork() as work, Ran():
            _commands_ran(run, work, outcome)
        case CompareWork(trees=trees), Comparison():
            run.evidence.comparisons.append((trees, outcome))
        case question, _ if isinstance(question, Question) and isinstance(outcome, QuestionResult):
            run.evidence.answers.append((question, outcome))
        case _, Merged():
            merge_changes.merged(run, outcome)
        case _, Diffed():
            open_round(run, "disclose" if run.is_embargoed else "hold", outcome.patch, job.key)
        case PushWork() as push, Pushed():
            pushes.pushed(run, push, outcome)
            if outcome.problem:
                _could_not_work(run, job, outcome.problem)
        case _, Blocked(made_public=True):
            access.made_public(run)
        case _, Blocked():
            if not run.waits and not run.ending and (problem := pushes.blocked(run, outcome)):
                stop(run, problem)
        case _, Swept():
            pushes.swept(run, outcome)
        case CiWork() as look, CiSeen():
            ci.saw(run, look, outcome)
        case _, Moved():
            run.branch.suspect = True
        case _, Adoption():
            pushes.adopted(run, outcome)


def note_versions(run: Run, versions: list[VersionUsed]) -> None:
    latest = {(each.tool, each.folder): each for each in run.versions_used + versions}
    run.versions_used = list(latest.values())


def _is_beside(job: Job) -> bool:
    return isinstance(job.work, SuiteWork) and job.work.is_beside


def _could_not_work(run: Run, job: Job, problem: JobError) -> None:
    if job.work.kind == "adopt":
        run.branch.suspect = True
    if job.work.kind == "ci":
        ci.look_again(run)
    is_aside = isinstance(job.work, PushWork | BaseWork) and run.waits
    if isinstance(job.work, SweepWork):
        run.sweep_at = run.now + SWEEP_PAUSE if problem.cause == "github" else None
    elif not (run.ending or is_aside or _blamed_on_change(run, job, problem)):
        setup_search.begin_or_stop(run, problem)


def _blamed_on_change(run: Run, job: Job, problem: JobError) -> bool:
    """A change that breaks setup or hangs the tests goes back to an agent, as one that fails them does."""
    work = job.work
    if not isinstance(work, SuiteWork | CommandWork):
        return False
    wrote_too_much = problem.cause == "disk" and not problem.retry_after
    if problem.cause not in ("setup", "time") and not (wrote_too_much and run.evidence.adds_test(work.on)):
        return False
    if isinstance(work, CommandWork) and (work.purpose, problem.cause) == ("script", "time"):
        # The script is the agent's, whichever tree it runs on.
        miss(run, CheckFailure(name="output-differs", log=problem.message))
        return True
    if work.on.tree == run.trees.base.tree:
        return False
    in_tests = work.on.tree == run.trees.tests.tree
    fault = CheckFailure(
        name="new-tests-cannot-run" if in_tests else "cannot-run", log=f"{problem.message}\n{problem.log}"
    )
    if isinstance(work, SuiteWork) or work.purpose not in ("context", "step"):
        run.evidence.cannot_run[work.on.tree] = fault
    elif work.purpose == "context":
        finish_step(run)
    else:
        fail(run, Failed(fault))
    return True


def may_ask(run: Run, job: Job) -> bool:
    can_wait = run.spec.mode != "action" and not run.plan.answers
    return can_wait and run.state_of(job).asked < QUESTION_ROUNDS


def _stage_answered(run: Run, job: Job, work: AgentWork, answer: Answered) -> None:
    state = run.state_of(job)
    merge_changes.take_change(run, job, work, answer)
    if job.holder and job.holder not in run.contributors:
        run.contributors.append(job.holder)
    if answer.problem:
        if answer.change and answer.change.changed:
            state.feedback = state.feedback or CheckFailure(name="interrupted")
        if not _spent_only_its_share(run, job, answer):
            stop(run, answer.problem)
        return
    for note in run.notes[: job.notes + answer.notes_read]:
        note.read = True
        # A subtask's agent may change only its own files.
        note.read_by_writer |= (
            run.stage in run.plan.writers() or job.stage in note.stages
        ) and not job.subtask
    run.retrying = None
    artifact, replies = split_replies(answer.artifact)
    run.replies.update(replies)
    state.take_answer(artifact, job.key)
    state.keeps_answer = False
    disputed = _take_dispute(run, job, artifact)
    state.questions = questions(artifact) if may_ask(run, job) else []
    if state.questions:
        if answer.refusal:
            state.feedback = CheckFailure(name="refused", log=answer.refusal)
        return

    words = None if job.subtask else run.plan.verdicts(run.stage)
    passed = verdict(artifact, words) if words else True
    fault = _shortfall(run, job, answer, passed)
    if fault and not (disputed and fault.name == "no-change"):
        miss(run, fault, job.subtask)
    elif job.subtask:
        state.status, state.failure = "passed", None
    elif (raised(artifact, "REMAINING") and revisions.widen(run)) or (
        disputed and send_to_author(run, disputed)
    ):
        return
    elif passed:
        finish_step(run)
    else:
        fail(run, Failed(CheckFailure(name="verdict", log=artifact)))


def _take_dispute(run: Run, job: Job, artifact: str) -> CheckFailure | None:
    """A person settles one about the tester's tests. One about the protected tests is returned."""
    said = "\n".join(raised(artifact, "DISPUTE"))
    author = author_of_tests(run, said)
    named = named_in(said, run.stages[author.id].changed) if author else []
    if run.doubts and run.plan.writes(run.stage) != "none":
        run.dispute = said if named_in(said, run.doubts) or not named else ""
        if run.dispute:
            return None
    if not said or job.subtask or not may_dispute(run):
        return None
    return CheckFailure(name="new-tests-disputed", log=said, also=run.state.feedback)


def may_dispute(run: Run) -> bool:
    plan, stage, author = run.plan, run.stage, author_of_tests(run)
    works_on_change = plan.writes(stage) != "none" or plan.verdicts(stage) is not None
    return (
        works_on_change and author is not None and stage in plan.later(author) and not plan.reproduces(stage)
    )


def _spent_only_its_share(run: Run, job: Job, answer: Answered) -> bool:
    """It then goes on with a share of what the others have left."""
    is_over = answer.problem is not None and answer.problem.cause == "cost" and answer.usage.cost > 0
    had_part = job.dollars is not None and job.dollars < budget.dollars_left(run) + answer.usage.cost - 1e-9
    return is_over and had_part and not budget.exhausted(run)


def _shortfall(run: Run, job: Job, answer: Answered, passed: bool | None) -> CheckFailure | None:
    state = run.state_of(job)
    if answer.refusal:
        return CheckFailure(name="refused", log=answer.refusal)
    if not state.last_answer.strip():
        return CheckFailure(name="empty-artifact")
    if passed is None:
        return CheckFailure(name="no-verdict")
    # With no new test, `fails-before` takes the loop that ends in asking a person.
    if run.plan.owes_change(run.stage) and state.change_due and "fails-before" not in run.stage.post:
        return CheckFailure(name="no-change", names=list(state.dropped))
    return None


def _critic_answered(run: Run, purpose: str, answer: Answered) -> None:
    approved = verdict(answer.artifact, ("APPROVE", "REVISE"))
    if answer.problem or approved is None:
        stop(run, answer.problem or CheckFailure(name="no-verdict", log=answer.artifact))
    elif purpose == "criteria":
        if approved:
            finish_step(run)
        else:
            miss(run, CheckFailure(name="criteria", log=answer.artifact))
    elif approved:
        run.state.critic_approved = True
    else:
        # Whoever went on unproven wants no more attempts, so the gate asks a person at once.
        run.state.critic_rounds += CRITIC_ROUNDS if run.is_waived and run.no_more_attempts else 1
        if run.state.critic_rounds < CRITIC_ROUNDS:
            revisions.for_critic(run, CheckFailure(name="critic", log=answer.artifact))


def _commands_ran(run: Run, work: CommandWork, ran: Ran) -> None:
    if work.purpose == "checks":
        run.evidence.checks[work.on.tree] = ran.reports
        return
    if work.purpose not in ("context", "step"):
        run.evidence.measured.append((work, ran.reports))
        return
    state = run.state
    state.findings = [each for each in state.findings if each.command not in work.commands] + ran.reports
    if run.stage.artifact and not run.stage.agent and run.stage.actor == "agent":
        printed = "\n\n".join(f"$ {each.command}\n{each.log.rstrip()}" for each in state.findings)
        state.artifact = indent(printed, "    ")
    failure = next((report for report in ran.reports if report.exit_code), None)
    if failure is None or work.purpose == "context":
        finish_step(run)
        return
    fault = of_commands("command-fails", [failure])
    if run.step.phase == "done":
        miss(run, fault)
    else:
        fail(run, Failed(fault))
