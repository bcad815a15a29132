"""What follows when a step fails or a job can't do its work."""

from datetime import datetime, time, timedelta

from flowkeeper.definitions.flow import Stage
from flowkeeper.engine.branch.pushes import keep_work
from flowkeeper.engine.check_failures import CheckFailure, Failed, Unproven
from flowkeeper.engine.gates.rounds import close_round, open_round, who_can_act
from flowkeeper.engine.progress import StageRun
from flowkeeper.engine.protocol import JobError
from flowkeeper.engine.run import Run
from flowkeeper.engine.stages.devcontainer import with_way_out
from flowkeeper.engine.stages.fault_routing import author_of_tests, is_repeat, judge, stages_at_fault
from flowkeeper.engine.stages.routing import end, finish_step, send_back
from flowkeeper.engine.waits import Stop

OUTAGE_PAUSE = timedelta(minutes=5)
# What has failed this often in a row is more likely a wrong setting than an outage.
MAX_RETRIES = 72
SHORTEST_PAUSE = timedelta(seconds=5)


def stop(run: Run, why: JobError | CheckFailure | str, explainer: StageRun | None = None) -> None:
    """`why` as a string is the branch that the pull request now points at."""
    if run.stop:
        # Another job beside this one got here first. Going on tries both again.
        return
    problem = with_way_out(run, why) if isinstance(why, JobError) else None
    cause = problem.cause if problem else None
    is_said = cause is not None and cause == run.retrying
    gives_up = is_said and run.retries >= MAX_RETRIES
    stopped = Stop(
        stage=run.current,
        problem=problem,
        fault=why if isinstance(why, CheckFailure) else None,
        target=why if isinstance(why, str) else None,
        who=who_can_act(run),
        until=None if gives_up else _goes_on_at(run.now, problem),
    )
    if run.plan.answers:
        # No command reaches a question's run, and an answer that came hours later would help nobody.
        end(run, "unanswered", stop=stopped)
        return
    if run.current is None and cause in ("sandbox", "toolchain", "setup"):
        # The remedy is usually a change to the repository, which only a new run reads.
        end(run, "cannot-start", stop=stopped)
        return
    close_round(run)
    run.waits = [stopped]
    if gives_up or not is_said:
        text, source = _explanation(explainer)
        run.say("stop", to=stopped.who, stage=run.current, stop=stopped, text=text, source=source)
    if cause not in ("github", "git", "model-busy") and not stopped.target and not run.busy:
        keep_work(run)


def _goes_on_at(now: datetime, problem: JobError | None) -> datetime | None:
    if problem and problem.cause in ("github", "model-busy"):
        return now + max(timedelta(seconds=problem.retry_after or OUTAGE_PAUSE.seconds), SHORTEST_PAUSE)
    if problem and problem.cause == "daily-cost":
        midnight = datetime.combine(now.date() + timedelta(days=1), time(), now.tzinfo)
        # The day that was spent may have ended while the agent's work was collected.
        return (
            min(midnight, now + timedelta(seconds=problem.retry_after)) if problem.retry_after else midnight
        )
    return None


def miss(run: Run, fault: CheckFailure, subtask: str | None = None) -> None:
    """The stage's agent gets one more try."""
    state = run.state_for(run.stage.id, subtask)
    state.failure = fault
    if run.stage.agent:
        state.step, state.feedback = len(run.stage.pre), fault
        if state.shortfall and state.shortfall.is_opinion:
            # It came from the answer that is being replaced.
            state.shortfall = None
    if state.missed or not run.stage.agent:
        stop(run, fault, state)
    else:
        state.missed = True
        # A subtask's attempts are counted as they start.
        state.attempts += not subtask


def fail(run: Run, failed: Failed) -> None:
    """Takes the failure loop. With no attempt left that could help, a person decides."""
    fault, state, at_gate = failed.fault, run.state, run.step.action == "gate"
    state.failure = fault
    is_waived = run.is_waived and (fault.is_opinion or run.waiver_of(fault))
    is_tolerated = (run.stage.continue_on_fail or is_waived) and not isinstance(failed, Unproven)
    if fault.in_answer and not at_gate:
        miss(run, fault)
    elif fault.name == "ci-sign-off":
        stop(run, fault)
    elif is_tolerated and not at_gate:
        state.shortfall = fault if fault.name == "blocking-findings" else state.shortfall or fault
        finish_step(run)
    elif target := next_stage_to_retry(run, failed):
        _try_again(run, target, fault)
    elif (
        isinstance(failed, Unproven) or (run.is_waived and not at_gate) or _is_of_detected_linters(run, fault)
    ) and not run.plan.answers:
        open_round(run, "unproven", *_explanation(_explainer(run, fault)), fault)
        keep_work(run)
    elif run.plan.reviews and state.artifact:
        # The review is the result, and a run left waiting would keep the next one from starting.
        run.say("artifact", stage=run.current, text=state.artifact, source=state.source)
        end(run, "needs-changes")
    else:
        stop(run, fault, _explainer(run, fault))


def _is_of_detected_linters(run: Run, fault: CheckFailure) -> bool:
    """Nobody configured them, and one may be wrong, so a person can go on with their findings."""
    return fault.in_checks and {linter.name for linter in run.toolchain.linters}.issuperset(fault.names)


def next_stage_to_retry(run: Run, failed: Failed) -> Stage | None:
    fault = failed.fault
    is_given_up = run.no_more_attempts and (run.is_waived or isinstance(failed, Unproven))
    if fault.needs_person or run.state.loops >= judge(run).max_loops:
        return None
    if is_given_up and fault.name != "ci-wording":
        return None
    return next((stage for stage in stages_at_fault(run, fault) if not is_repeat(run, stage, fault)), None)


def send_to_author(run: Run, fault: CheckFailure) -> bool:
    """For a doubt about the protected tests. If their author can't be asked again, the run goes on."""
    author = run.stage if run.plan.reproduces(run.stage) else author_of_tests(run, fault.log)
    is_settled = run.is_waived or run.tests_waived_by
    if not author or is_settled or run.state.loops >= run.stage.max_loops or is_repeat(run, author, fault):
        return False
    _try_again(run, author, fault)
    return True


def _try_again(run: Run, target: Stage, fault: CheckFailure) -> None:
    run.state.loops += 1
    run.stages[target.id].change_due = False
    send_back(run, target, fault)


def _explanation(state: StageRun | None) -> tuple[str, str]:
    """With the job that gave it. A stage with no agent has an artifact, but no such job."""
    return (state.last_answer, state.source) if state and state.source else ("", "")


def _explainer(run: Run, fault: CheckFailure) -> StageRun:
    """The agent that tried to mend the fault has most to say about it."""
    tried = (run.stages[stage.id] for stage in stages_at_fault(run, fault))
    return next((state for state in tried if state.source), run.state)
