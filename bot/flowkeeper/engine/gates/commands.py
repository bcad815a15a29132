"""Carries out what a writer asks of a run, or says why not."""

from flowkeeper.definitions.flow import Stage
from flowkeeper.engine.events import AddNote, Approve, Cancel, Command, Resume, Retry, Revise, Skip
from flowkeeper.engine.gates.notes import acknowledge
from flowkeeper.engine.gates.rounds import approve, close_round, point_to_thread
from flowkeeper.engine.notices import NoticeKind
from flowkeeper.engine.proof.record import forget_reports
from flowkeeper.engine.run import Run
from flowkeeper.engine.stages import budget, revisions, subtasks
from flowkeeper.engine.stages.fault_routing import stage_at_fault
from flowkeeper.engine.stages.routing import end, fresh_loops, go_back, leave_stage, send_back
from flowkeeper.engine.waits import Round


def reply(run: Run, command: Command, kind: NoticeKind, text: str = "") -> None:
    run.say(kind, command.where, thread=command.thread, to=[command.actor], text=text)


def note(run: Run, event: AddNote) -> None:
    if run.ending:
        reply(run, event, "has-ended")
    elif run.round and run.round.kind in ("question", "human"):
        _answer(run, event)
    else:
        _pass_on(run, event, event.text)
        acknowledge(run, event)


def _pass_on(run: Run, event: Command, text: str, **details: object) -> None:
    run.add_note(event.actor, text, **details)
    for stage in run.plan.writers():
        run.stages[stage.id].stands_on = None
    if event.by_token:
        run.spec = run.spec.model_copy(update={"has_token_note": True})


def _accept(run: Run, event: Command, hint: str) -> None:
    """For a command that is being carried out, with the words that came with it."""
    point_to_thread(run, event)
    if hint:
        _pass_on(run, event, hint)


def _answer(run: Run, event: Command) -> None:
    approve(run, Approve(**event.model_dump(include=set(Command.model_fields)), via="note"))


def revise(run: Run, event: Revise) -> None:
    follows_up = run.can_follow_up
    if run.ending and not follows_up:
        if not event.review:
            reply(run, event, "has-ended")
        return
    if run.round and run.round.kind == "question" and not event.threads:
        _answer(run, event)
        return
    request = {"threads": event.threads, "open_request": True, "review": event.review}
    _pass_on(run, event, event.text, about=run.trees.work, **request)
    if follows_up:
        _reopen(run)
        revisions.begin(run)
    elif _has_finished_work(run):
        close_round(run)
        revisions.begin(run)
    elif run.round or run.ci_wait:
        stage = _reworked_at(run, run.round) if run.round else run.stage
        if stage in run.plan.writers():
            revisions.keep_report(run, stage)
        _start_again(run, stage)
    else:
        acknowledge(run, event)
        return
    point_to_thread(run, event)


def _has_finished_work(run: Run) -> bool:
    is_shown = run.ci_wait or (run.round and run.round.kind in ("gate", "hold", "disclose"))
    return bool(is_shown) and run.plan.hands_over(run.stage)


def _reworked_at(run: Run, current: Round) -> Stage:
    if current.kind in ("gate", "question", "human"):
        return run.stage
    first = run.plan.writers()[0]
    # A diff may be held on the way to an earlier stage's gate, which going forward would pass.
    return run.stage if first in run.plan.later(run.stage) else first


def _reopen(run: Run) -> None:
    run.ending = run.ended_by = None
    run.branch.suspect = run.branch.head is not None
    run.ci = None


def _start_again(run: Run, stage: Stage) -> None:
    failure = run.state.failure
    close_round(run)
    fresh_loops(run)
    go_back(run, stage, failure)


def resume(run: Run, event: Resume) -> None:
    stopped = run.stop
    if run.is_resumable:
        _accept(run, event, event.text)
        _reopen(run)
    elif run.round and (fault := run.round.fault):
        _accept(run, event, event.text)
        close_round(run)
        fresh_loops(run)
        send_back(run, stage_at_fault(run, fault) or run.stage, fault)
    elif stopped is None:
        reply(run, event, "has-ended" if run.ending else "at-gate" if run.round else "is-running")
    elif budget.exhausted(run) or (stopped.problem and stopped.problem.cause == "cost"):
        if budget.can_grant_more(run):
            _accept(run, event, event.text)
            run.budgets += 1
            go_on(run)
        else:
            reply(run, event, "budget-cap")
    else:
        _accept(run, event, event.text)
        go_on(run)


def go_on(run: Run) -> None:
    """Takes up the step at which the run stopped, with fresh loops and fresh test runs."""
    stopped, run.waits = run.stop, []
    if stopped and stopped.fault:
        fresh_loops(run)
        _forget_results(run)
    if run.current and run.step.action == "agent" and not subtasks.under_way(run, run.current):
        run.state.attempts += 1


def _forget_results(run: Run) -> None:
    forget_reports(run, run.trees.base)
    run.check_results.timing = None
    run.ci = None


def _waits_only_for_editors(run: Run) -> bool:
    """A retry then takes the stage away from an agent that has it."""
    return bool(run.jobs) and len(run.external_jobs) == len(run.jobs)


def retry(run: Run, event: Retry) -> None:
    name = event.stage
    begun = {each.id.lower(): each for each in run.plan.stages if run.stages[each.id].status != "pending"}
    if run.ending and not run.is_resumable:
        reply(run, event, "has-ended")
    elif not run.ending and not run.waits and not _waits_only_for_editors(run):
        reply(run, event, "is-running")
    elif name and name not in begun:
        reply(run, event, "unknown-stage", ", ".join(begun))
    else:
        _accept(run, event, event.hint)
        if run.ending:
            _reopen(run)
        _forget_results(run)
        if run.current:
            _start_again(run, begun[name] if name else run.stage)
        run.waits = []


def skip(run: Run, event: Skip) -> None:
    if run.ending:
        reply(run, event, "has-ended")
    elif not run.needs_person:
        reply(run, event, "is-running")
    elif not run.current or not run.stage.skippable or run.plan.hands_over(run.stage):
        reply(run, event, "not-skippable")
    elif (approvers := run.plan.approvers(run.stage)).count > 1 or not approvers.includes(
        event.actor, event.teams
    ):
        # Skipping a stage passes its gate.
        reply(run, event, "not-an-approver")
    else:
        _accept(run, event, event.text)
        close_round(run)
        run.waits = []
        run.state.status = "skipped"
        leave_stage(run)


def cancel(run: Run, event: Cancel) -> None:
    current = run.round
    if run.ending:
        reply(run, event, "has-ended")
        return
    run.cancelled_at = event.at.replace(microsecond=0)
    if not (current and current.fault) or current.fault.in_checks:
        end(run, "cancelled", event.actor, event.where, thread=event.thread)
        return
    stage, issue = stage_at_fault(run, current.fault) or run.stage, run.spec.subject.number
    if not current.fault.in_new_tests:
        end(run, "not-proven", event.actor, event.where, thread=event.thread, round=current, stage=stage.id)
        return
    # Its questions are for the reporter, who follows the issue.
    end(run, "not-reproduced", event.actor, issue, round=current, stage=stage.id)
    if event.thread or (event.where or run.thread) != issue:
        reply(run, event, "has-ended")
