"""Acts on one request from the console. Every step can be repeated, so a crash midway does no harm."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import get_args

from sqlalchemy import Connection

from flowkeeper.definitions.format import Language
from flowkeeper.engine import events
from flowkeeper.engine.decide import decide
from flowkeeper.engine.notices import Notice
from flowkeeper.engine.run import Run
from flowkeeper.engine.spec import RunSpec
from flowkeeper.github.models import Issue
from flowkeeper.github.repo import ignoring
from flowkeeper.handlers import permissions
from flowkeeper.handlers.commands import events_for
from flowkeeper.handlers.context import EventContext
from flowkeeper.handlers.start import launch, prepare
from flowkeeper.intake.console_requests import FireRequest, StartRequest, SteerRequest
from flowkeeper.publish.idempotent import issue_once
from flowkeeper.publish.wording import body, render
from flowkeeper.runs.dry_run import dry_run
from flowkeeper.runs.refusals import REFUSALS, CannotStart, reply_to
from flowkeeper.runs.trigger import opened_for
from flowkeeper.schedules.fire import ScheduledStart
from flowkeeper.store import audit, repositories, request_outcomes, runs
from flowkeeper.store.repositories import RepositoryRecord, Timer
from flowkeeper.store.request_outcomes import RequestOutcome, Undecided
from flowkeeper.store.writes import Writes
from flowkeeper.text.secrets import redact
from flowkeeper.text.visible import visible_text

LANGUAGES: tuple[Language, ...] = get_args(Language)
# So near a firing, both could find that the schedule has no active run.
ABOUT_TO_FIRE = timedelta(minutes=1)
_REFUSING = (
    "no-gate", "needs-command", "has-ended", "is-running", "at-gate", "budget-cap", "unknown-stage",
    "not-skippable", "old-button", "not-an-approver", "approved-with-note",
)  # fmt: skip


def handle(context: EventContext) -> None:
    with context.runs.database.reading() as connection:
        outcome = request_outcomes.get(connection, context.delivery.guid)
    if outcome is None or outcome.state != "pending":
        return
    try:
        if not context.from_writer:
            raise CannotStart("not_a_writer")
        context = _with_repository(context)
        match context.payload.console_request:
            case SteerRequest() as request:
                _steer(context, request)
            case StartRequest() as request:
                _start(context, request)
            case FireRequest() as request:
                _fire(context, request)
    except REFUSALS as refusal:
        _refuse(context, *reply_to(refusal))


def report_failure(context: EventContext, reason: str) -> None:
    _refuse(context, "failed", reason)


def _start(context: EventContext, request: StartRequest) -> None:
    if _settle_if_started(context, context.key):
        return
    issue = _subject(context, request)
    spec = _prepare(context, request, issue)
    if request.command.dry_run:
        reply = {each: dry_run(context.settings, spec, context.runs.database, each) for each in LANGUAGES}
        _settle(context, "previewed", reply=reply)
        return
    if not request.number:
        opened = _open_issue(context, request, spec.is_confidential)
        # The plan's path, for one, holds the number.
        spec = _prepare(context, request, issue.model_copy(update={"number": opened.number}))
    launch(context, spec)
    _settle_if_started(context, context.key)


def _fire(context: EventContext, request: FireRequest) -> None:
    config, name = context.trigger.catalog.config, request.schedule
    if name not in config.schedules:
        raise CannotStart("no_schedule", name)
    permissions.check_starter(context, config.schedules[name].flow)
    services = context.settings, context.runs, context.remote, context.repo.installation, context.secrets
    firing = ScheduledStart(*services, config, name, context.at, context.payload.sender, request.by_token)
    if _settle_if_started(context, firing.trigger):
        return
    with context.runs.database.reading() as connection:
        installed = repositories.get(connection, context.repo.id)
    record = (installed and installed.record) or RepositoryRecord()
    timer = record.timers.get(name) or Timer(due=None)
    # A person chose that it shouldn't run now, or should run just once.
    if request.by_token and (name in record.pauses or firing.schedule.once):
        raise CannotStart("token_fires")
    if firing.is_last_run_active():
        raise CannotStart("schedule_active", name)
    if timer.due and timer.due <= context.at + ABOUT_TO_FIRE and name not in record.pauses:
        raise CannotStart("schedule_due", name)
    stalled = firing.fire_and_record(timer.stalled)
    if not _settle_if_started(context, firing.trigger):
        raise CannotStart("schedule_stalled", f"{context.repo.url}/issues/{stalled}" if stalled else "")


def _settle_if_started(context: EventContext, trigger: str) -> bool:
    request = context.payload.console_request
    with context.runs.database.writing() as connection:
        if run_id := runs.started_by(connection, trigger):
            request_outcomes.settle(connection, context.delivery.guid, "done", run_id=run_id)
            # A new issue says by itself who asked for it.
            if isinstance(request, StartRequest) and request.number:
                said = _echo(context, request.command.line, visible_text(request.command.task))
                context.runs.apply_in(connection, run_id, said)
    return run_id is not None


def _refuse(context: EventContext, reply: str, *values: object) -> None:
    reason = {each: render("replies", reply, *values, language=each) for each in LANGUAGES}
    _settle(context, "refused", cause=reply, reply=reason)


def _settle(context: EventContext, state: request_outcomes.State, **details: object) -> None:
    with context.runs.database.writing() as connection:
        request_outcomes.settle(connection, context.delivery.guid, state, **details)


def _with_repository(context: EventContext) -> EventContext:
    """A webhook says what the default branch is and whether the repository is public. A request doesn't."""
    payload = context.payload.model_copy(update={"repository": context.repo.info()})
    return replace(context, delivery=context.delivery.model_copy(update={"payload": payload}))


def _subject(context: EventContext, request: StartRequest) -> Issue:
    if not request.number:
        return Issue(number=0, title=request.title, user=context.payload.sender)
    with ignoring(404, 410):
        return context.repo.issue(request.number)
    raise CannotStart("no_issue", request.number)


def _prepare(context: EventContext, request: StartRequest, issue: Issue) -> RunSpec:
    spec = prepare(context, issue, request.command)
    is_bounded = request.by_token and not request.command.dry_run
    return permissions.limit_token_run(spec, wrote_issue=not request.number) if is_bounded else spec


def _open_issue(context: EventContext, request: StartRequest, is_confidential: bool) -> Issue:
    """It is the request's echo too."""
    command, login = request.command, context.payload.sender.login
    title = f"Flowkeeper: {command.flow}" if is_confidential else visible_text(request.title)
    task = "" if is_confidential else visible_text(command.task)
    said = login, request.by_token, command.line, task
    text = render("replies", "ordered_issue", *said, language=context.language, secrets=context.secrets)
    return issue_once(
        context.repo,
        Writes(context.runs.database, context.key),
        opened_for(None if request.by_token else login),
        redact(title, context.secrets),
        body(text, context.secrets, context.language),
    )


def _steer(context: EventContext, request: SteerRequest) -> None:
    """Tried first, so that only a command that counts reaches GitHub. Raises one of REFUSALS."""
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
            request_outcomes.settle(connection, context.delivery.guid, "refused", notice=refusal)
            return
        context.runs.apply_in(connection, run.id, _echo(context, f"/flow {request.word}", command.text))
        context.runs.apply_in(connection, run.id, command)
        waits = Undecided(key=command.key, notices=len(run.notices))
        undecided = waits if _is_undecided(tried, command.key) else None
        request_outcomes.settle(connection, context.delivery.guid, "done", undecided=undecided)


def _echo(context: EventContext, line: str, text: str) -> events.Echo:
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


def as_judged(outcome: RequestOutcome, run: Run) -> RequestOutcome:
    """An approval that had to wait for a look at a push has its outcome in the run's later notices."""
    if outcome.undecided is None:
        return outcome
    if _is_undecided(run, outcome.undecided.key):
        return outcome.model_copy(update={"state": "pending"})
    for notice in run.notices[outcome.undecided.notices :]:
        if notice.round:
            break
        is_turned_down = notice.kind in ("approved-earlier", "not-an-approver", "approved-with-note")
        if is_turned_down and notice.to == [outcome.login]:
            return outcome.model_copy(update={"state": "refused", "notice": notice})
    return outcome
