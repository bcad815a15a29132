"""Which writers may start a flow, which teams count for a gate, and what a personal token may do."""

from flowkeeper.definitions.people import teams_in
from flowkeeper.engine import events
from flowkeeper.engine.plan import Plan
from flowkeeper.engine.run import Run
from flowkeeper.engine.spec import RunSpec, untrusted
from flowkeeper.engine.stages import budget
from flowkeeper.github.teams import membership
from flowkeeper.handlers.context import EventContext
from flowkeeper.runs.refusals import CannotStart

_STRICTNESS = {"auto": 0, "ai": 1, "review": 2}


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


def check_token_command(run: Run, command: events.Command) -> None:
    """A personal token may be in an agent's hands, so it passes no gate and no limit. Raises CannotStart."""
    kind = run.round.kind if run.round else None
    match command:
        case events.Approve() | events.Skip():
            raise CannotStart("token_at_gate")
        case events.AddNote() if kind in ("question", "human"):
            raise CannotStart("token_at_gate")
        # A retry would drop the question unanswered.
        case events.Revise() | events.Retry() if kind == "question":
            raise CannotStart("token_at_gate")
        # A repair stage's `next` may lead anywhere.
        case events.Retry() if command.text:
            raise CannotStart("token_names_stage")
        # Cancelling and resuming would otherwise renew a stage's limits, or undo a person's cancel.
        case events.Resume() | events.Retry() | events.Revise() if run.ending:
            raise CannotStart("token_reopens")
        case events.Resume() | events.Retry() if run.stop and (run.stop.at_limit or budget.exhausted(run)):
            raise CannotStart("token_at_limit")


def limit_token_run(spec: RunSpec, *, wrote_issue: bool) -> RunSpec:
    """With the token's own words as an outsider's, so that the hold applies. Raises CannotStart."""
    if spec.options.gates not in (None, "review", "strict") or _loosens_a_gate(spec):
        raise CannotStart("token_loosens_gates")
    own = ("command", "issue") if wrote_issue else ("command",)
    return spec.model_copy(update={"task": untrusted(spec.task, *own)})


def _loosens_a_gate(spec: RunSpec) -> bool:
    """A size can leave a gate's stage out, and `review` is less than a repository's `strict`."""
    options = spec.options.model_copy(update={"gates": None, "size": None})
    usual, asked = _gates(Plan(spec.model_copy(update={"options": options}))), _gates(Plan(spec))
    return any(asked.get(stage, 0) < strictness for stage, strictness in usual.items())


def _gates(plan: Plan) -> dict[str, int]:
    return {
        stage.id: _STRICTNESS["review" if stage.actor == "human" else plan.gate(stage)]
        for stage in plan.stages
    }
