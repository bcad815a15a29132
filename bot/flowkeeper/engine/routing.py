"""Moves a run between its stages, and to its end."""

from flowkeeper.definitions.flow import Stage
from flowkeeper.engine.faults import Fault
from flowkeeper.engine.jobs import AdoptWork, PushWork, SweepWork
from flowkeeper.engine.run import Ending, Run


def enter(run: Run, stage: Stage, feedback: Fault | None = None) -> None:
    run.current = stage.id
    state = run.state
    state.status, state.step, state.feedback = "running", 0, feedback
    state.attempts += 1
    state.missed = state.critic_approved = False
    state.findings = []


def go_back(run: Run, stage: Stage, feedback: Fault | None = None) -> None:
    """Everything after the stage has to run, and be approved, again."""
    run.waits = []
    if run.current:
        run.state.status = "pending"
    for later in run.plan.later(stage):
        run.stages[later.id].status = "pending"
    enter(run, stage, feedback)


def fresh_loops(run: Run) -> None:
    for state in run.stages.values():
        state.loops = state.critic_rounds = 0
        state.missed = False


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
        leave_stage(run)


def leave_stage(run: Run) -> None:
    if following := run.plan.after(run.stage):
        enter(run, following)
    else:
        end(run, "done")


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
    run.evidence.keep_only()
    if ending == "done":
        answer_requests(run)
        for state in run.stages.values():
            if state.status == "pending":
                state.status = "skipped"
    if ending not in ("merged", "closed"):
        where = run.charter.subject.number if ending == "not-reproduced" else None
        run.say("ended", where, to=[run.charter.starter], text=ending, **details)
