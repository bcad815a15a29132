"""Moves a run between its stages, and to its end."""

from flowkeeper.definitions.flow import Stage
from flowkeeper.engine.faults import Fault
from flowkeeper.engine.jobs import AdoptWork, PushWork, StageWork, SweepWork
from flowkeeper.engine.proof.record import forget_reports
from flowkeeper.engine.run import Ending, Run


def enter(run: Run, stage: Stage, feedback: Fault | None = None) -> None:
    run.current = stage.id
    state = run.state
    state.status, state.step, state.feedback = "running", 0, feedback
    state.attempts += 1
    state.missed = state.critic_approved = False
    state.findings, state.questions, state.shortfall = [], [], None


def enter_group(run: Run, stage: Stage) -> None:
    group = run.plan.group(stage)
    # A repair's `next` leads back, and `retry` must not take what lies ahead for reached.
    for ahead in run.plan.way_from(group[-1]):
        run.stages[ahead.id].status = "pending"
    for member in reversed(group):
        enter(run, member)


def _drop_jobs(run: Run, stage: Stage) -> None:
    run.jobs = {
        key: job
        for key, job in run.jobs.items()
        if job.stage != stage.id or not isinstance(job.work, StageWork)
    }


def go_back(run: Run, stage: Stage, feedback: Fault | None = None) -> None:
    """Everything after the stage has to run, and be approved, again."""
    run.waits, run.upstream.seen = [], False
    group = run.plan.group(stage)
    # What runs beside the stage doesn't build on it, and carries on.
    at_work = [each for each in run.running if each not in group or each.id in (run.current, stage.id)]
    for other in (*at_work, *run.plan.later(group[-1])):
        run.stages[other.id].status = "pending"
        _drop_jobs(run, other)
    enter(run, stage, feedback)


def fresh_loops(run: Run) -> None:
    parts = run.breakdown.states.values() if run.breakdown else ()
    for state in (*run.stages.values(), *parts):
        state.loops = state.critic_rounds = 0
        state.missed = False
    for state in parts:
        # The plan may have asked for what is there already, and nothing else gets the run past that.
        if state.failure and state.failure.name == "no-change":
            state.change_due, state.feedback = False, None


def rework_stage(run: Run) -> Stage:
    """Where a request for changes to the current stage's result is worked on."""
    return run.plan.writers()[0] if run.plan.hands_over(run.stage) else run.stage


def finish_step(run: Run) -> None:
    state, gate = run.state, len(run.plan.steps(run.stage)) - 1
    if state.step >= gate - 1:
        state.failure = None
    if state.step < gate:
        state.step += 1
    else:
        state.status = "passed"
        _show_result(run)
        leave_stage(run)


def _show_result(run: Run) -> None:
    """A review is posted once its gate is passed. Any other artifact was shown at its gate, if it had one."""
    stage, state = run.stage, run.state
    is_only_result = not run.plan.changes_code and run.plan.after(stage) is None and state.artifact
    was_shown = any(each.kind == "gate" and each.source == state.source != "" for each in run.notices)
    if stage.publish == "review":
        run.say("review", stage=stage.id, text=state.artifact, source=state.source)
    elif (stage.publish == "comment" or is_only_result) and not was_shown:
        run.say("artifact", stage=stage.id, text=state.artifact, source=state.source)


def leave_stage(run: Run) -> None:
    _drop_jobs(run, run.stage)
    group = run.plan.group(run.stage)
    if run.running:
        run.current = run.running[0].id
    elif owed := [each for each in group if run.stages[each.id].status == "pending"]:
        enter(run, owed[0])
    elif following := run.plan.after(group[-1]):
        enter_group(run, following)
    else:
        end(run, "needs-changes" if shortfalls(run) and not run.plan.changes_code else "done")


def shortfalls(run: Run) -> list[Fault]:
    """The failures that were passed over. One under a second opinion is that stage's to uphold."""
    found = (run.stages[stage.id].shortfall for stage in run.plan.stages if not run.plan.is_audited(stage))
    return list(filter(None, found))


def answer_requests(run: Run) -> None:
    """Replies in each thread, and asks each reviewer to look again."""
    requests = [note for note in run.notes if note.open_request and note.heard]
    for thread, pull in {thread.id: thread.pull for note in requests for thread in note.threads}.items():
        run.say("thread-reply", pull, thread=thread, text=run.replies.pop(thread, ""))
    if reviewers := sorted({note.author for note in requests if note.review}):
        run.say("review-request", to=reviewers)
    for note in requests:
        note.open_request = False


def end(run: Run, ending: Ending, by: str | None = None, **details: object) -> None:
    run.ending, run.ended_by, run.waits = ending, by, []
    # A push may already have landed, so its result is still wanted.
    kept = PushWork | AdoptWork | SweepWork
    run.jobs = {key: job for key, job in run.jobs.items() if isinstance(job.work, kept)}
    forget_reports(run)
    if ending == "done":
        answer_requests(run)
        for state in run.stages.values():
            if state.status == "pending":
                state.status = "skipped"
    # A posted review has said it all.
    is_said = ending in ("done", "needs-changes") and any(
        each.kind == "review" and not each.private for each in run.notices[-1:]
    )
    if ending not in ("merged", "closed") and not is_said:
        where = run.charter.subject.number if ending == "not-reproduced" else None
        run.say("ended", where, to=run.charter.audience, text=ending, **details)
