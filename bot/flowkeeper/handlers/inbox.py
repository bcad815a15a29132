"""Stores deliveries, and handles them in order for each run."""

import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import structlog
from sqlalchemy import Connection
from sqlalchemy.exc import OperationalError

from flowkeeper.engine.events import CiChanged
from flowkeeper.git.program import GitError, RemoteDown, TooLarge
from flowkeeper.github.app import App
from flowkeeper.github.client import GitHubError, NoAccess, Refused, Unavailable
from flowkeeper.github.outsiders import Outsiders
from flowkeeper.github.repo import Repo, Unchecked
from flowkeeper.github.throttle import request_priority
from flowkeeper.handlers import console_requests, router
from flowkeeper.handlers.context import EventContext
from flowkeeper.handlers.owners import Owners
from flowkeeper.handlers.repository_changes import RepositoryChanges
from flowkeeper.intake.changes import Change
from flowkeeper.intake.console_requests import FireRequest
from flowkeeper.intake.deliveries import Delivery, Payload
from flowkeeper.publish.replies import is_worth_keeping
from flowkeeper.remote_runners.dispatcher import Dispatcher
from flowkeeper.remotes.github import GitHubRemote
from flowkeeper.remotes.remote import wait_out_denial
from flowkeeper.runs.apply import Runs
from flowkeeper.scheduler.queues import Queues
from flowkeeper.scheduler.run_tasks import queue_of_deliveries
from flowkeeper.schedules.repositories import ScheduleWatcher
from flowkeeper.settings import Settings
from flowkeeper.store import inbox, runs
from flowkeeper.store.disk import FULL_DISK_PAUSE, Disk
from flowkeeper.telemetry import logs, meters

log = structlog.get_logger()

# An outage is waited out for as long as it lasts. Any other failure gets this many tries.
OUTAGES = Unavailable, RemoteDown, OperationalError
TRIES = 4
READ_AT_ONCE = 100


@dataclass
class Inbox:
    """Takes what the webhook has read, while GitHub waits for its answer."""

    queues: Queues
    repository_changes: RepositoryChanges
    schedules: ScheduleWatcher
    # Two while one is being replaced.
    webhook_secrets: Sequence[bytes]
    owners: Owners
    outsiders: Outsiders
    # None until GitHub has told us.
    own_login: str | None = None

    def store(self, *deliveries: Delivery) -> None:
        """Leaves out those that are known to have no effect, so that no command waits behind them."""
        if not (wanted := [each for each in deliveries if self._wants(each.payload)]):
            return
        cancels = {each.guid for each in wanted if each.payload.is_cancel}
        texts = {each.guid: each.model_dump_json() for each in wanted}
        with self.queues.database.writing(is_urgent=True) as connection:
            threads = _runs_of_threads(connection, [each.payload for each in wanted])
            keys = {each.guid: _ordering_key(each, threads) for each in wanted}
            new = inbox.add(connection, *((guid, key, texts[guid]) for guid, key in keys.items()))
            # The task that would take a cancel may be waiting out a rate limit.
            for key in inbox.keys_needing_task(connection, new) | {keys[guid] for guid in new & cancels}:
                self.queues.put(connection, queue_of_deliveries(key), key)

    def _wants(self, payload: Payload) -> bool:
        sender, repository = payload.sender, payload.repository
        is_outsiders = payload.needs_writer and self.outsiders.was_just_refused(
            repository.id, sender.login, payload.association
        )
        return bool(payload.console_request) or (
            self.owners.may_serve(repository.account) and not is_outsiders
        )

    def followed(self, commits: Collection[str]) -> set[str]:
        with self.queues.database.reading() as connection:
            return runs.followed_commits(connection, commits)

    def note_change(self, change: Change) -> None:
        if self.owners.may_serve(change.account):
            self.repository_changes.note_change(change)
            self.schedules.note_change(change)


def _runs_of_threads(connection: Connection, payloads: Sequence[Payload]) -> dict[str, str]:
    """The active runs' ids, by `REPOSITORY#NUMBER`."""
    found = {}
    for repository_id in {each.repository.id for each in payloads}:
        numbers = [each.number for each in payloads if each.repository.id == repository_id]
        for number, run_id in runs.active_ids_about(connection, repository_id, numbers).items():
            # What came before the run began goes first.
            if not inbox.waiting(connection, thread := f"{repository_id}#{number}", 1):
                found[thread] = run_id
    return found


def _ordering_key(delivery: Delivery, runs_of_threads: dict[str, str]) -> str:
    """The active run's id, or else `REPOSITORY#NUMBER`."""
    payload, request = delivery.payload, delivery.payload.console_request
    if payload.only_proposes_rule:
        # It waits for writes to GitHub, and must hold up no command for a run.
        return f"{payload.repository.id}#rules"
    if payload.is_ci_news:
        # It needs nothing of GitHub, and so must not wait behind what does.
        return f"ci {payload.repository.id}"
    if payload.run_id:
        return payload.run_id
    if not payload.number:
        subject = (
            f"schedule {request.schedule}" if isinstance(request, FireRequest) else f"new {delivery.guid}"
        )
        return f"{payload.repository.id}#{subject}"
    thread = f"{payload.repository.id}#{payload.number}"
    return runs_of_threads.get(thread, thread)


@dataclass(frozen=True)
class InboxHandler:
    settings: Settings
    runs: Runs
    queues: Queues
    app: App
    repository_changes: RepositoryChanges
    dispatcher: Dispatcher
    remote: Callable[[Repo], GitHubRemote]
    secrets: list[str]
    disk: Disk
    owners: Owners

    def drain(self, key: str) -> float | None:
        """The task. It raises what keeps the oldest delivery from being handled."""
        while entries := self._waiting(key):
            if self.disk.is_full():
                return FULL_DISK_PAUSE
            for entry in entries:
                try:
                    self._handle(key, entry)
                except Exception:
                    self._cancel_out_of_turn(key, entry)
                    raise
        return None

    def _waiting(self, key: str) -> list[inbox.InboxEntry]:
        with self.runs.database.reading() as connection:
            return inbox.waiting(connection, key, READ_AT_ONCE)

    def _cancel_out_of_turn(self, key: str, stuck: inbox.InboxEntry) -> None:
        """A run must not go on spending because an earlier command is stuck."""
        for entry in self._waiting(key):
            payload = Delivery.model_validate_json(entry.delivery).payload
            # With no run yet, it may be meant for the one whose start is stuck.
            if entry.id != stuck.id and payload.is_cancel and self._has_active_run(payload):
                self._handle(key, entry)

    def _has_active_run(self, payload: Payload) -> bool:
        with self.runs.database.reading() as connection:
            if payload.run_id:
                stored = runs.get(connection, payload.run_id)
                return stored is not None and not stored.run.ending
            thread = payload.repository.id, payload.number
            return any(runs.active_about(connection, *thread, judges=each) for each in (False, True))

    def _handle(self, key: str, entry: inbox.InboxEntry) -> None:
        """What a sender who can't be checked yet has sent waits apart, in order, and holds up nobody else."""
        delivery = Delivery.model_validate_json(entry.delivery)
        payload = delivery.payload
        senders_key = f"{payload.repository.id}#from {payload.sender.login}"
        if key == senders_key or payload.is_ci_news or payload.console_request:
            self._finish(delivery, entry)
            return
        with self.runs.database.reading() as connection:
            is_behind = payload.needs_writer and inbox.waiting(connection, senders_key, 1)
        pause = 0.0
        if not is_behind:
            try:
                self._finish(delivery, entry)
                return
            except Unchecked as unchecked:
                pause = unchecked.wait
        with self.runs.database.writing() as connection:
            inbox.move(connection, entry, senders_key)
            self.queues.put(connection, queue_of_deliveries(senders_key), senders_key, pause)

    def _finish(self, delivery: Delivery, entry: inbox.InboxEntry) -> None:
        logs.about_delivery(delivery.guid)
        log.info("delivery", webhook=delivery.event, action=delivery.payload.action)
        if delivery.payload.is_ci_news:
            self._ci_reported(delivery)
        elif delivery.payload.console_request or self.owners.serves(delivery.payload.repository.account):
            self._act_on(delivery, entry)
        with self.runs.database.writing() as connection:
            inbox.mark_handled(connection, entry)
        meters.DELIVERIES.observe(meters.seconds_since(entry.received_at))

    @request_priority("command")
    def _act_on(self, delivery: Delivery, entry: inbox.InboxEntry) -> None:
        payload, began = delivery.payload, time.monotonic()
        remote = self.remote(
            Repo(self.app, payload.installation.id, payload.repository.id, payload.repository.full_name)
        )
        context = EventContext(self.settings, self.runs, self.queues, remote, delivery, self.secrets)
        handler = console_requests if payload.console_request else router
        try:
            if entry.failures:
                remote.git_remote(after_failure=True)
            self.repository_changes.before(payload)
            handler.handle(context)
        except Exception as error:
            wait_out_denial(remote, delivery.guid, error)
            # A suspension is meant to be lifted, so a command from before it is kept.
            is_lost = isinstance(error, NoAccess) and error.access_loss != "suspended"
            if not is_lost and (isinstance(error, OUTAGES) or self.disk.excuses(error, began)):
                raise
            if not is_lost and entry.failures < TRIES and not isinstance(error, Refused | TooLarge):
                with self.runs.database.writing() as connection:
                    inbox.count_failure(connection, entry)
                raise
            is_expected = isinstance(error, GitHubError | GitError)
            log.warning("delivery failed", error=str(error), exc_info=not is_expected)
            if payload.console_request or not is_lost:
                try:
                    handler.report_failure(context, str(error) if is_expected else "")
                except GitHubError as unreported:
                    # Nobody has been told, so the command is kept.
                    if not is_lost and is_worth_keeping(unreported, entry.received_at):
                        raise

    def _ci_reported(self, delivery: Delivery) -> None:
        payload = delivery.payload
        if payload.workflow_run:
            self.dispatcher.workflow_ended(payload.repository.id, payload.workflow_run)
        if commit := payload.ci_commit:
            with self.runs.database.writing() as connection:
                for run_id in runs.following_ci(connection, payload.repository.id, commit):
                    self.runs.apply_in(connection, run_id, CiChanged(at=delivery.received_at, commit=commit))
