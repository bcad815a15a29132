"""What follows when a step fails or a job can't do its work."""

from datetime import datetime, time, timedelta

from flowkeeper.definitions.flow import Stage
from flowkeeper.engine.delivery import keep_work
from flowkeeper.engine.faults import Failed, Fault, Unproven
from flowkeeper.engine.protocol import Problem
from flowkeeper.engine.rounds import close_round, open_round, who_can_act
from flowkeeper.engine.routing import end, finish_step, go_back
from flowkeeper.engine.run import Run
from flowkeeper.engine.waits import Stop

OUTAGE_PAUSE = timedelta(minutes=5)
# What has failed this often in a row is more likely a wrong setting than an outage.
MAX_RETRIES = 72
SHORTEST_PAUSE = timedelta(seconds=5)


def stop(run: Run, why: Problem | Fault | str) -> None:
    """`why` as a string is the branch that the pull request now points at."""
    if run.stop:
        # Another job beside this one got here first. Going on tries both again.
        return
    problem = why if isinstance(why, Problem) else None
    cause = problem.cause if problem else None
    is_repeat = cause is not None and cause == run.retrying
    gives_up = is_repeat and run.retries >= MAX_RETRIES
    stopped = Stop(
        stage=run.current,
        problem=problem,
        fault=why if isinstance(why, Fault) else None,
        target=why if isinstance(why, str) else None,
        who=who_can_act(run),
        until=None if gives_up else _goes_on_at(run.now, problem),
    )
    if run.current is None and cause in ("sandbox", "toolchain", "setup"):
        # The remedy is usually a change to the repository, which only a new run reads.
        end(run, "cannot-start", stop=stopped)
        return
    close_round(run)
    run.waits = [stopped]
    if gives_up or not is_repeat:
        run.say("stop", to=stopped.who, stage=run.current, stop=stopped)
    if cause not in ("github", "git", "model-busy") and not stopped.target and not run.busy:
        keep_work(run)


def _goes_on_at(now: datetime, problem: Problem | None) -> datetime | None:
    if problem and problem.cause == "github":
        return now + OUTAGE_PAUSE
    if problem and problem.cause == "model-busy":
        return now + max(timedelta(seconds=problem.retry_after or OUTAGE_PAUSE.seconds), SHORTEST_PAUSE)
    if problem and problem.cause == "daily-cost":
        return datetime.combine(now.date() + timedelta(days=1), time(), now.tzinfo)
    return None


def miss(run: Run, fault: Fault, subtask: str | None = None) -> None:
    """The stage's agent gets one more try."""
    state = run.lane(run.stage.id, subtask)
    state.failure = fault
    if run.stage.agent:
        state.step, state.feedback = len(run.stage.pre), fault
        if state.shortfall and state.shortfall.is_opinion:
            # It came from the answer that is being replaced.
            state.shortfall = None
    if state.missed or not run.stage.agent:
        stop(run, fault)
    else:
        state.missed = True
        # A subtask's attempts are counted as they start.
        state.attempts += not subtask


def fail(run: Run, failed: Failed) -> None:
    """Takes the failure loop. With none left, a person decides."""
    fault, state = failed.fault, run.state
    target = mender(run, fault)
    state.failure = fault
    if fault.in_answer and run.step.action != "gate":
        miss(run, fault)
    elif run.stage.continue_on_fail and run.step.action != "gate" and not isinstance(failed, Unproven):
        state.shortfall = fault if fault.name == "blocking-findings" else state.shortfall or fault
        finish_step(run)
    elif target and state.loops < _judge(run).max_loops and not fault.needs_person:
        state.loops += 1
        run.stages[target.id].change_due = False
        go_back(run, target, fault)
    elif isinstance(failed, Unproven):
        source = run.stages[target.id] if target else state
        open_round(run, "unproven", source.artifact, source.source, fault)
        keep_work(run)
    elif run.plan.reviews and state.artifact:
        # The review is the result, and a run left waiting would keep the next one from starting.
        run.say("artifact", stage=run.current, text=state.artifact, source=state.source)
        end(run, "needs-changes")
    else:
        stop(run, fault)


def _judge(run: Run) -> Stage:
    """The stage whose loop applies. A gate fails only in the verification at hand-over."""
    return run.plan.verifier if run.step.action == "gate" and run.plan.verifier else run.stage


def mender(run: Run, fault: Fault) -> Stage | None:
    """The stage that a fault of the current step goes back to."""
    plan = run.plan
    if fault.in_new_tests and (author := next(filter(plan.reproduces, plan.stages), None)):
        return author
    if named := plan.find(_judge(run).on_fail):
        return named
    begun = [stage for stage in plan.writers() if run.stages[stage.id].status != "pending"]
    return begun[-1] if begun and run.step.action == "gate" else None
