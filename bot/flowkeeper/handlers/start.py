"""A writer's start of a run, whether by a comment, a label or the console."""

from collections.abc import Sequence
from dataclasses import replace

from flowkeeper.engine.events import Cancel
from flowkeeper.engine.plan import Plan
from flowkeeper.engine.run import Run
from flowkeeper.engine.spec import Passage, RunSpec
from flowkeeper.github.models import Issue
from flowkeeper.handlers import earlier_pulls, findings, permissions, questions
from flowkeeper.handlers.context import EventContext
from flowkeeper.intake.commands import Start
from flowkeeper.runs import earlier_runs, fixing
from flowkeeper.runs.following import following, last_review
from flowkeeper.runs.refusals import AlreadyActive, CannotStart
from flowkeeper.runs.start import check_enabled, prepare_run
from flowkeeper.store.writes import Writes


def prepare(context: EventContext, issue: Issue, command: Start, label: str | None = None) -> RunSpec:
    """Raises one of REFUSALS. It writes nothing, and takes an issue that has no number yet."""
    context.trigger.check_flow(command, has_run=context.busy_with is not None)
    # Or someone would be told to cancel a run for a flow that then won't start.
    check_enabled(context.settings, context.trigger.catalog, command.flow)
    if context.trigger.catalog.flow(command.flow).answers:
        permissions.check_starter(context, command.flow)
        return questions.prepare(context, issue, command, label)
    if context.busy_with and not (command.dry_run or context.trigger.catalog.flow(command.flow).only_proves):
        raise AlreadyActive(context.busy_with)
    run = context.run
    if (
        run
        and run.ending
        and run.cancelled_at
        and context.at < run.cancelled_at
        and not run.plan.judges_change
    ):
        raise CannotStart("cancelled_since")
    permissions.check_starter(context, command.flow)
    found = findings.finding_of(context) if context.trigger.catalog.changes_files(command.flow) else None
    if found and not command.task:
        # With no task, it would repeat the run that opened the pull request.
        command = replace(command, task=fixing.DEFAULT_TASK)
    request = earlier_pulls.request_for(context, issue, command)
    request = replace(request, label=label, note=_standing_note(context, request.earlier))
    request = fixing.with_finding(request, found) if found else request
    spec = prepare_run(context.settings, context.remote, request)
    if not Plan(spec).changes_code:
        return following(context.remote, spec, last_review(request.earlier, spec.flow.name), after_push=False)
    return spec.model_copy(update={"supersedes": earlier_pulls.superseded_by(context, request, command)})


def _standing_note(context: EventContext, earlier: Sequence[Run]) -> Passage | None:
    """The newest hand-over note whose comment nobody has deleted."""
    for run in earlier:
        posted = [
            (f"notice-{index}", notice.where)
            for index, notice in enumerate(run.notices)
            if notice.kind == "artifact" and notice.stage and run.plan.stage(notice.stage).keep == "note"
        ]
        if posted and (note := earlier_runs.kept([run], "note")):
            key, number = posted[-1]
            comment = Writes(context.runs.database, run.id).get(key).id
            if any(each.id == comment for each in context.repo.comments(number)):
                return note
    return None


def launch(context: EventContext, spec: RunSpec) -> None:
    if Plan(spec).judges_change:
        judge(context, spec, context.key)
        return
    asked_on = context.payload.number
    if asked_on and asked_on != spec.subject.number:
        if spec.label:
            context.repo.remove_label(asked_on, spec.label)
        context.say("started_afresh", spec.flow.name, spec.subject.number)
    elif spec.subject.kind == "fork" and Plan(spec).changes_code:
        context.say("fork")
    context.runs.start(spec, context.key)


def judge(context: EventContext, spec: RunSpec, trigger: str) -> None:
    """It is on no branch, and takes the place of a run that judges an earlier change, or that has stopped."""
    older = context.judging
    if older and (older.stop or (older.spec.since, older.spec.base) != (spec.since, spec.base)):
        context.runs.apply(
            older.id, Cancel(at=max(context.at, older.now), key=trigger, actor=context.repo.app.login)
        )
    context.runs.start(spec.model_copy(update={"pull_branch": None}), trigger)
