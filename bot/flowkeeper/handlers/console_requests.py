"""Acts on one request from the console. Every step can be repeated, so a crash midway does no harm."""

from dataclasses import replace
from datetime import timedelta
from typing import get_args

from flowkeeper.definitions.format import Language
from flowkeeper.engine.spec import RunSpec
from flowkeeper.github.models import Issue
from flowkeeper.github.repo import ignoring
from flowkeeper.github.throttle import request_priority
from flowkeeper.handlers import permissions
from flowkeeper.handlers.console_commands import echo, steer
from flowkeeper.handlers.context import EventContext
from flowkeeper.handlers.start import launch, prepare
from flowkeeper.intake.console_requests import FireRequest, StartRequest, SteerRequest
from flowkeeper.publish.idempotent import issue_once
from flowkeeper.publish.wording import body, render
from flowkeeper.runs.dry_run import dry_run
from flowkeeper.runs.refusals import REFUSALS, CannotStart, reply_to
from flowkeeper.runs.trigger import opened_for
from flowkeeper.schedules.fire import ScheduledStart
from flowkeeper.store import receipts, repositories, runs
from flowkeeper.store.repositories import RepositoryRecord, Timer
from flowkeeper.store.writes import Writes
from flowkeeper.text.secrets import redact
from flowkeeper.text.visible import visible_text

LANGUAGES: tuple[Language, ...] = get_args(Language)
# So near a firing, both could find that the schedule has no active run.
ABOUT_TO_FIRE = timedelta(minutes=1)


class ConsoleRequestHandler:
    def __init__(self, context: EventContext) -> None:
        self._context = context

    @request_priority("command")
    def handle(self) -> None:
        with self._context.runs.database.reading() as connection:
            receipt = receipts.get(connection, self._context.delivery.guid)
        if receipt is None or receipt.state != "pending":
            return
        try:
            if not self._context.from_writer:
                raise CannotStart("not_a_writer")
            context = _described(self._context)
            match context.payload.console_request:
                case SteerRequest() as request:
                    steer(context, request)
                case StartRequest() as request:
                    self._start(context, request)
                case FireRequest() as request:
                    self._fire(context, request.schedule)
        except REFUSALS as refusal:
            self._refuse(*reply_to(refusal))

    def report_failure(self, reason: str) -> None:
        self._refuse("failed", reason)

    def _start(self, context: EventContext, request: StartRequest) -> None:
        if self._settle_if_started(context.key):
            return
        issue = _subject(context, request)
        spec = _prepare(context, request, issue)
        if request.command.dry_run:
            database = context.runs.database
            reply = {each: dry_run(context.settings, spec, database, each) for each in LANGUAGES}
            self._settle("previewed", reply=reply)
            return
        if not request.number:
            opened = _open_issue(context, request, spec.is_confidential)
            # The plan's path, for one, holds the number.
            spec = _prepare(context, request, issue.model_copy(update={"number": opened.number}))
        launch(context, spec)
        self._settle_if_started(context.key)

    def _fire(self, context: EventContext, name: str) -> None:
        config = context.trigger.catalog.config
        if name not in config.schedules:
            raise CannotStart("no_schedule", name)
        permissions.check_starter(context, config.schedules[name].flow)
        place = (
            context.settings,
            context.runs,
            context.remote,
            context.payload.installation.id,
            context.secrets,
        )
        firing = ScheduledStart(*place, config, name, context.at, asker=context.payload.sender)
        if self._settle_if_started(firing.trigger):
            return
        with context.runs.database.reading() as connection:
            installed = repositories.get(connection, context.repo.id)
        record = (installed and installed.record) or RepositoryRecord()
        timer = record.timers.get(name) or Timer(due=None)
        if firing.is_last_run_active():
            raise CannotStart("schedule_active", name)
        if timer.due and timer.due <= context.at + ABOUT_TO_FIRE and name not in record.pauses:
            raise CannotStart("schedule_due", name)
        stalled = firing.fire_and_record(timer.stalled)
        if not self._settle_if_started(firing.trigger):
            raise CannotStart("schedule_stalled", f"{context.repo.url}/issues/{stalled}" if stalled else "")

    def _settle_if_started(self, trigger: str) -> bool:
        context, request = self._context, self._context.payload.console_request
        with context.runs.database.writing() as connection:
            if run_id := runs.started_by(connection, trigger):
                receipts.settle(connection, context.delivery.guid, "done", run_id=run_id)
                # A new issue says by itself who asked for it.
                if isinstance(request, StartRequest) and request.number:
                    said = echo(context, request.command.line, visible_text(request.command.task))
                    context.runs.apply_in(connection, run_id, said)
        return run_id is not None

    def _refuse(self, reply: str, *values: object) -> None:
        reason = {each: render("replies", reply, *values, language=each) for each in LANGUAGES}
        self._settle("refused", cause=reply, reply=reason)

    def _settle(self, state: receipts.State, **details: object) -> None:
        with self._context.runs.database.writing() as connection:
            receipts.settle(connection, self._context.delivery.guid, state, **details)


def _described(context: EventContext) -> EventContext:
    """A webhook says what the default branch is and whether the repository is public. A request doesn't."""
    repository = context.repo.info()
    payload = context.payload.model_copy(update={"repository": repository})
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
