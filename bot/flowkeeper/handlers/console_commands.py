"""A command for a run from the console. It is tried first, so that only one that counts reaches GitHub."""

from datetime import UTC, datetime

from sqlalchemy import Connection

from flowkeeper.engine import events
from flowkeeper.engine.decide import decide
from flowkeeper.engine.notices import Notice
from flowkeeper.engine.run import Run
from flowkeeper.handlers import permissions
from flowkeeper.handlers.commands import events_for
from flowkeeper.handlers.context import EventContext
from flowkeeper.intake.console_requests import SteerRequest
from flowkeeper.runs.refusals import REFUSALS
from flowkeeper.store import audit, receipts, runs
from flowkeeper.store.receipts import Receipt, Undecided

_REFUSING = (
    "no-gate", "needs-command", "has-ended", "is-running", "at-gate", "budget-cap", "unknown-stage",
    "not-skippable", "old-button", "not-an-approver",
)  # fmt: skip


def steer(context: EventContext, request: SteerRequest) -> None:
    """Raises one of REFUSALS, or else settles the receipt."""
    assert context.run
    details = {"round": request.round, "by_token": request.by_token}
    news, command = events_for(context, context.run, request.word, request.text, **details)
    if news:
        context.runs.apply(request.run_id, *news)
    try:
        _carry_out(context, request, command.model_copy(update={"at": context.received}))
    except REFUSALS:
        with context.runs.database.writing() as connection:
            _audit_refusal(connection, runs.require(connection, request.run_id), command)
        raise


def _carry_out(context: EventContext, request: SteerRequest, command: events.Command) -> None:
    with context.runs.database.writing() as connection:
        run = runs.require(connection, request.run_id)
        command = _fitted(run, command)
        tried = decide(run, command).run
        if refusal := _refusal(run, tried, command):
            _audit_refusal(connection, run, command)
            receipts.settle(connection, context.delivery.guid, "refused", notice=refusal)
            return
        context.runs.apply_in(connection, run.id, echo(context, f"/flow {request.word}", command.text))
        context.runs.apply_in(connection, run.id, command)
        waits = Undecided(key=command.key, notices=len(run.notices))
        undecided = waits if _is_undecided(tried, command.key) else None
        receipts.settle(connection, context.delivery.guid, "done", undecided=undecided)


def echo(context: EventContext, line: str, text: str) -> events.Echo:
    request, login = context.payload.console_request, context.payload.sender.login
    assert request
    return events.Echo(
        at=context.received,
        actor=login,
        by_token=request.by_token,
        where=request.number,
        line=line,
        text=text,
    )


def _fitted(run: Run, command: events.Command) -> events.Command:
    """For the run as it stands in the transaction. Raises CannotStart."""
    if command.by_token:
        permissions.check_token_command(run, command)
    # A round says what the person saw, so our clock need not agree with GitHub's. Without one, a note that
    # waited in the inbox must not answer a question that was asked meanwhile.
    earliest = run.spec.started_at if command.round is None else run.now
    command = command.model_copy(update={"at": max(command.at, earliest)})
    is_for_round = run.round is not None and run.round.number == command.round
    if isinstance(command, events.Approve):
        # The console shows a held diff whole, as a check run's button can't, so it counts as the comment.
        return command.model_copy(update={"via": "command" if is_for_round else "button"})
    return command


def _refusal(before: Run, after: Run, command: events.Command) -> Notice | None:
    said = after.notices[len(before.notices) :]
    # Another command may end a round in which the same person's approval was yet to be judged.
    kinds = (*_REFUSING, "approved-earlier") if isinstance(command, events.Approve) else _REFUSING
    return next((each for each in said if each.kind in kinds and each.to == [command.actor]), None)


def _is_undecided(run: Run, key: str) -> bool:
    return run.round is not None and any(each.key == key for each in run.round.undecided)


def _audit_refusal(connection: Connection, run: Run, command: events.Command) -> None:
    audit.add(connection, [audit.refused(run, command, datetime.now(UTC))])


def as_judged(receipt: Receipt, run: Run) -> Receipt:
    """An approval that had to wait for a look at a push has its outcome in the run's later notices."""
    if receipt.undecided is None:
        return receipt
    if _is_undecided(run, receipt.undecided.key):
        return receipt.model_copy(update={"state": "pending"})
    for notice in run.notices[receipt.undecided.notices :]:
        if notice.round:
            break
        if notice.kind in ("approved-earlier", "not-an-approver") and notice.to == [receipt.login]:
            return receipt.model_copy(update={"state": "refused", "notice": notice})
    return receipt
