"""Acts on one order from the console. Every step can be repeated, so a crash midway does no harm."""

from dataclasses import replace
from datetime import timedelta
from typing import get_args

from flowkeeper.definitions.format import Language
from flowkeeper.github.models import Issue, Repository
from flowkeeper.github.repo import ignoring
from flowkeeper.intake.orders import FireOrder, StartOrder, SteerOrder
from flowkeeper.publish.once import issue_once
from flowkeeper.publish.wording import body, render
from flowkeeper.service import entitlement, launching, token_limits
from flowkeeper.service.act import Act
from flowkeeper.service.charters import CannotStart
from flowkeeper.service.firing import Firing
from flowkeeper.service.ordered_commands import steer
from flowkeeper.service.previewing import dry_run
from flowkeeper.service.refusals import REFUSALS, reply_to
from flowkeeper.service.starting import opened_for
from flowkeeper.store import receipts, repositories, triggers
from flowkeeper.store.repositories import Record, Timer
from flowkeeper.store.writes import Writes
from flowkeeper.text.secrets import redact
from flowkeeper.text.visible import visible_text

LANGUAGES: tuple[Language, ...] = get_args(Language)
# So near a firing, both could find that the schedule has no active run.
ABOUT_TO_FIRE = timedelta(minutes=1)


class OrderHandler:
    def __init__(self, act: Act) -> None:
        self._act = act

    def handle(self) -> None:
        with self._act.runs.database.reading() as connection:
            receipt = receipts.get(connection, self._act.delivery.guid)
        if receipt is None or receipt.state != "pending":
            return
        try:
            if not self._act.from_writer:
                raise CannotStart("not_a_writer")
            act = _described(self._act)
            match act.payload.order:
                case SteerOrder() as order:
                    steer(act, order)
                case StartOrder() as order:
                    self._start(act, order)
                case FireOrder() as order:
                    self._fire(act, order.schedule)
        except REFUSALS as refusal:
            self._refuse(*reply_to(refusal))

    def report_failure(self, reason: str) -> None:
        self._refuse("failed", reason)

    def _start(self, act: Act, order: StartOrder) -> None:
        if self._settle_if_started(act.key):
            return
        issue = _subject(act, order)
        prepared = _prepare(act, order, issue)
        if order.command.dry_run:
            database = act.runs.database
            reply = {each: dry_run(act.settings, prepared.charter, database, each) for each in LANGUAGES}
            self._settle("previewed", reply=reply)
            return
        if order.number:
            task = "" if prepared.charter.is_confidential else visible_text(order.command.task)
            act.echo(order.command.line, task)
        else:
            opened = _open_issue(act, order, prepared.charter.is_confidential)
            # The plan's path, for one, holds the number.
            prepared = _prepare(act, order, issue.model_copy(update={"number": opened.number}))
        launching.launch(act, prepared)
        self._settle_if_started(act.key)

    def _fire(self, act: Act, name: str) -> None:
        config = act.starter.catalog()[0].config
        if name not in config.schedules:
            raise CannotStart("no_schedule", name)
        entitlement.check_starter(act, config.schedules[name].flow)
        place = act.settings, act.runs, act.home, act.payload.installation.id, act.secrets
        firing = Firing(*place, config, name, act.at, asker=act.payload.sender)
        if self._settle_if_started(firing.trigger):
            return
        with act.runs.database.reading() as connection:
            installed = repositories.get(connection, act.repo.id)
        record = (installed and installed.record) or Record()
        timer = record.timers.get(name) or Timer(due=None)
        if firing.is_last_run_active():
            raise CannotStart("schedule_active", name)
        if timer.due and timer.due <= act.at + ABOUT_TO_FIRE and name not in record.pauses:
            raise CannotStart("schedule_due", name)
        stalled = firing.fire_and_record(timer.stalled)
        if not self._settle_if_started(firing.trigger):
            raise CannotStart("schedule_stalled", f"{act.repo.url}/issues/{stalled}" if stalled else "")

    def _settle_if_started(self, trigger: str) -> bool:
        with self._act.runs.database.reading() as connection:
            run_id = triggers.run_of(connection, trigger)
        if run_id:
            self._settle("done", run_id=run_id)
        return run_id is not None

    def _refuse(self, reply: str, *values: object) -> None:
        reason = {each: render("replies", reply, *values, language=each) for each in LANGUAGES}
        self._settle("refused", cause=reply, reply=reason)

    def _settle(self, state: receipts.State, **details: object) -> None:
        with self._act.runs.database.writing() as connection:
            receipts.settle(connection, self._act.delivery.guid, state, **details)


def _described(act: Act) -> Act:
    """A webhook says what the default branch is and whether the repository is public. An order doesn't."""
    repository = Repository.model_validate(act.repo.send("GET", ""))
    payload = act.payload.model_copy(update={"repository": repository})
    return replace(act, delivery=act.delivery.model_copy(update={"payload": payload}))


def _subject(act: Act, order: StartOrder) -> Issue:
    if not order.number:
        return Issue(number=0, title=order.title, user=act.payload.sender)
    with ignoring(404, 410):
        return act.repo.issue(order.number)
    raise CannotStart("no_issue", order.number)


def _prepare(act: Act, order: StartOrder, issue: Issue) -> launching.Prepared:
    prepared = launching.prepare(act, issue, order.command)
    if not order.by_token or order.command.dry_run:
        return prepared
    return replace(prepared, charter=token_limits.bounded(prepared.charter, wrote_issue=not order.number))


def _open_issue(act: Act, order: StartOrder, is_confidential: bool) -> Issue:
    """It is the order's echo too."""
    command, login = order.command, act.payload.sender.login
    title = f"Flowkeeper: {command.flow}" if is_confidential else visible_text(order.title)
    task = "" if is_confidential else visible_text(command.task)
    said = login, order.by_token, command.line, task
    text = render("replies", "ordered_issue", *said, language=act.language, secrets=act.secrets)
    return issue_once(
        act.repo,
        Writes(act.runs.database, act.key),
        opened_for(None if order.by_token else login),
        redact(title, act.secrets),
        body(text, act.secrets, act.language),
    )
