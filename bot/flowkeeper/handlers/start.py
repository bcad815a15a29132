"""A writer's start of a run, whether by a comment, a label or the console."""

from dataclasses import replace

from flowkeeper.engine.events import Cancel
from flowkeeper.engine.plan import Plan
from flowkeeper.engine.spec import RunSpec
from flowkeeper.github.models import Issue
from flowkeeper.handlers import permissions
from flowkeeper.handlers.context import EventContext
from flowkeeper.intake.commands import Start
from flowkeeper.runs.refusals import AlreadyActive, CannotStart
from flowkeeper.runs.start import prepare_run


def prepare(context: EventContext, issue: Issue, command: Start, label: str | None = None) -> RunSpec:
    """Raises one of REFUSALS. It writes nothing, and takes an issue that has no number yet."""
    if context.busy_with and not command.dry_run and not _only_proves(context, command.flow):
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
    earlier = context.runs.all_about(context.repo.id, issue.number) if issue.number else []
    request = replace(context.trigger.on_issue(issue, command), label=label, earlier=earlier)
    return prepare_run(context.settings, context.remote, request)


def _only_proves(context: EventContext, name: str) -> bool:
    catalog = context.trigger.catalog
    return name in catalog.flow_names and catalog.flow(name).only_proves


def launch(context: EventContext, spec: RunSpec) -> None:
    if Plan(spec).judges_change:
        judge(context, spec, context.key)
        return
    if spec.subject.kind == "fork" and Plan(spec).changes_code:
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
