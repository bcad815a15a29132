"""Which writers may start a flow, and which teams count for a gate."""

from flowkeeper.definitions.people import teams_in
from flowkeeper.engine import events
from flowkeeper.engine.run import Run
from flowkeeper.github.teams import membership
from flowkeeper.handlers.context import EventContext
from flowkeeper.runs.refusals import CannotStart


def check_starter(context: EventContext, flow: str) -> None:
    """Raises CannotStart, or DefinitionError when the list can't be read."""
    login, starters = context.payload.sender.login, context.trigger.catalog.starters(flow)
    if starters.includes(login, ()):
        return
    found = membership(context.repo, login, starters.teams)
    if found.teams:
        return
    if found.unreadable:
        raise CannotStart("unreadable_teams", found.unreadable)
    raise CannotStart("not_a_starter", flow, starters.names)


def with_teams(context: EventContext, run: Run, command: events.Command) -> events.Command:
    """Raises CannotStart when the command's effect hangs on a team that can't be read."""
    is_answer = isinstance(command, events.AddNote) and run.round and run.round.kind == "human"
    if run.ending or not (is_answer or isinstance(command, events.Approve | events.Skip)):
        return command
    found = membership(context.repo, command.actor, teams_in(map(run.plan.approvers, run.plan.stages)))
    if run.needs_person and run.current:
        approvers = run.round.approvers if run.round else run.plan.approvers(run.stage)
        doubtful = [team for team in approvers.teams if team in found.unreadable]
        if doubtful and not approvers.includes(command.actor, found.teams):
            raise CannotStart("unreadable_teams", doubtful)
    return command.model_copy(update={"teams": found.teams})
