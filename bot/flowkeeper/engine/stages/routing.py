"""Moves a run between its stages, and to its end."""

from hashlib import sha256

from flowkeeper.definitions.flow import Stage
from flowkeeper.engine.check_failures import CheckFailure
from flowkeeper.engine.gates.notes import report_unread
from flowkeeper.engine.jobs import AdoptWork, PushWork, StageWork, SweepWork
from flowkeeper.engine.progress import ANY_TREE
from flowkeeper.engine.proof.record import forget_reports
from flowkeeper.engine.run import Ending, Run
from flowkeeper.engine.versions import Changes


def enter(run: Run, stage: Stage, feedback: CheckFailure | None = None) -> None:
    run.current = stage.id
    state = run.state
    state.status, state.step, state.feedback = "running", 0, feedback or state.next_feedback
    state.next_feedback = None
    stands = state.stands_on in (ANY_TREE, run.trees.work.tree) and all(note.read for note in run.notes)
    state.keeps_answer, state.stands_on = bool(stands and stage.agent), None
    # An approval is for one attempt, so a gate that asks again begins another.
    state.attempts += not state.keeps_answer or run.plan.gate(stage) != "auto"
    state.missed = state.critic_approved = False
    state.findings, state.questions = [], []
    if not (state.keeps_answer and state.shortfall and state.shortfall.is_opinion):
        state.shortfall = None
    if feedback:
        state.given.append(attempt_key(run, stage, feedback))


def attempt_key(run: Run, stage: Stage, fault: CheckFailure) -> str:
    """The same for two attempts that start from the same work with the same finding."""
    tree = (run.trees.tests if run.plan.reproduces(stage) else run.proposed(stage)).tree
    judges_answer = run.plan.writes(stage) == "none" or fault.name == "cannot-fail"
    answer = run.stages[stage.id].last_answer if judges_answer else ""
    # A log holds times and temporary paths, so it differs even when the finding doesn't.
    finding = fault.name, fault.names, sorted({case.file for case in fault.cases})
    # That its last change was left out is news to the agent.
    dropped = sorted(run.stages[stage.id].dropped)
    return sha256(ascii((tree, answer, finding, dropped)).encode()).hexdigest()[:16]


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


def go_back(run: Run, stage: Stage, feedback: CheckFailure | None = None) -> None:
    """Everything after the stage has to run, and be approved, again."""
    run.waits, run.upstream.seen = [], False
    group = run.plan.group(stage)
    # What runs beside the stage doesn't build on it, and carries on.
    at_work = [each for each in run.running if each not in group or each.id in (run.current, stage.id)]
    for other in (*at_work, *run.plan.later(group[-1])):
        run.stages[other.id].status, run.stages[other.id].stands_on = "pending", None
        _drop_jobs(run, other)
    run.stages[stage.id].stands_on = None
    enter(run, stage, feedback)


def send_back(
    run: Run, stage: Stage, feedback: CheckFailure | None = None, *, keeps_work: bool = False
) -> None:
    """Like `go_back`, but later agents answer again only if the work changes.

    With `keeps_work`, and when protected tests are mended, those that planned or wrote it don't even then.
    Programs and gates judge it as before.
    """
    plan = run.plan
    # Later stages build on a document, and no tree shows that one has changed.
    later = (*plan.later(stage), *plan.way_from(stage)) if plan.writes(stage) != "none" else ()
    standing = {each.id: _stands_on(run, each, keeps_work or plan.reproduces(stage)) for each in later}
    if feedback and feedback.name == "ci-wording":
        run.branch.reword = run.branch.verbatim = True
    go_back(run, stage, feedback)
    for name, tree in standing.items():
        run.stages[name].stands_on = tree


def _stands_on(run: Run, stage: Stage, keeps_work: bool) -> str | None:
    plan, state = run.plan, run.stages[stage.id]
    writes = plan.writes(stage) != "none"
    plans = not plan.verdicts(stage) and any(each in plan.writers() for each in plan.way_from(stage))
    is_at_hand_over = stage.id == run.current and run.step.action == "gate" and plan.hands_over(stage)
    has_written = keeps_work and writes and state.status == "running" and state.changed and not stage.subtasks
    if state.status == "passed" or is_at_hand_over or has_written:
        return ANY_TREE if keeps_work and (writes or plans) else run.trees.work.tree
    return state.stands_on


def fresh_loops(run: Run) -> None:
    parts = run.breakdown.states.values() if run.breakdown else ()
    run.no_more_attempts = False
    for state in (*run.stages.values(), *parts):
        state.loops = state.critic_rounds = 0
        state.missed, state.given = False, []
    for state in parts:
        # The plan may have asked for what is there already, and nothing else gets the run past that.
        if state.failure and state.failure.name == "no-change":
            state.change_due, state.feedback = False, None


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
    if run.plan.answers:
        # Its ending carries the answer.
        return
    if stage.publish == "review":
        run.say("review", stage=stage.id, text=state.artifact, source=state.source)
    elif run.plan.leaves_note(stage) or ((stage.publish == "comment" or is_only_result) and not was_shown):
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


def shortfalls(run: Run) -> list[CheckFailure]:
    """The failures that were passed over. One under a second opinion is that stage's to uphold."""
    found = (run.stages[stage.id].shortfall for stage in run.plan.stages if not run.plan.is_audited(stage))
    return list(filter(None, found))


def answer_requests(run: Run) -> None:
    """Replies in each thread, and asks each reviewer to look again."""
    requests = [note for note in run.notes if note.open_request and note.read]
    changes = _latest_changes(run)
    brief = changes and changes.model_copy(update={"asked": [], "patch": ""})
    for thread in {thread.id: thread for note in requests for thread in note.threads}.values():
        answer = run.replies.pop(thread.id, "")
        run.say("thread-reply", thread.pull, thread=thread.id, path=thread.path, text=answer, changes=brief)
    if reviewers := sorted({note.author for note in requests if note.review}):
        run.say("review-request", to=reviewers)
    for note in requests:
        note.open_request = False


def _latest_changes(run: Run) -> Changes | None:
    version = run.versions.get(run.current or "")
    return version.changes if version and (run.is_embargoed or not version.private) else None


def _unsaid_changes(run: Run) -> Changes | None:
    """With no gate, only the ending says what a revision has changed."""
    changes = _latest_changes(run) if run.ending == "done" else None
    return None if any(each.changes == changes and not each.thread for each in run.notices) else changes


def end(run: Run, ending: Ending, by: str | None = None, where: int | None = None, **details: object) -> None:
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
    if ending in ("done", "needs-changes"):
        report_unread(run)
    if run.spec.question:
        details["thread"] = run.spec.question.thread
    if ending not in ("merged", "closed") and not is_said:
        run.say("ended", where, to=run.spec.audience, text=ending, changes=_unsaid_changes(run), **details)
