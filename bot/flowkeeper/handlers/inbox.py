"""Handles stored deliveries, in order within each lane."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import structlog
from sqlalchemy.exc import OperationalError

from flowkeeper.engine.events import CiChanged
from flowkeeper.git.program import GitError, RemoteDown
from flowkeeper.github.client import App, GitHubError, NoAccess, Refused, Unavailable
from flowkeeper.github.repo import Repo
from flowkeeper.handlers.console_requests import ConsoleRequestHandler
from flowkeeper.handlers.context import EventContext
from flowkeeper.handlers.repository_changes import Access
from flowkeeper.handlers.router import Router
from flowkeeper.intake.deliveries import Delivery
from flowkeeper.remote_runners.dispatcher import Dispatcher
from flowkeeper.remotes.github import GitHubRemote
from flowkeeper.runs.apply import Runs
from flowkeeper.scheduler.deliveries import next_entry
from flowkeeper.scheduler.queues import Queues, pause_after
from flowkeeper.settings import Settings
from flowkeeper.store import inbox, runs
from flowkeeper.store.disk import FULL_DISK_PAUSE, Disk
from flowkeeper.telemetry import logs, meters

log = structlog.get_logger()

# An outage is waited out for as long as it lasts. Any other failure gets this many tries.
OUTAGES = Unavailable, RemoteDown, OperationalError
TRIES = 4


@dataclass(frozen=True)
class InboxHandler:
    settings: Settings
    runs: Runs
    app: App
    access: Access
    dispatcher: Dispatcher
    remote: Callable[[Repo], GitHubRemote]
    secrets: list[str]
    disk: Disk
    queues: Queues

    def drain(self, lane: str) -> float | None:
        while True:
            with self.runs.database.reading() as connection:
                entry = next_entry(connection, lane)
            if entry is None:
                return None
            if (pause := self._handle(entry)) is not None:
                return pause
            with self.runs.database.writing() as connection:
                inbox.mark_handled(connection, entry)
            meters.DELIVERIES.observe(meters.seconds_since(entry.received_at))

    def _handle(self, entry: inbox.InboxEntry) -> float | None:
        delivery = Delivery.model_validate_json(entry.delivery)
        payload, began = delivery.payload, time.monotonic()
        logs.about_delivery(delivery.guid)
        log.info("delivery", webhook=delivery.event, action=payload.action)
        if payload.action in ("completed", "") and not payload.console_request:
            self._ci_reported(delivery)
            return None
        if self.disk.is_full():
            return FULL_DISK_PAUSE
        remote = self.remote(
            Repo(self.app, payload.installation.id, payload.repository.id, payload.repository.full_name)
        )
        context = EventContext(self.settings, self.runs, self.queues, remote, delivery, self.secrets)
        handler = ConsoleRequestHandler(context) if payload.console_request else Router(context)
        try:
            if entry.failures:
                remote.git_remote(fresh=True)
            self.access.before(payload)
            handler.handle()
        except Exception as error:
            is_expected = isinstance(error, GitHubError | GitError)
            log.warning("delivery failed", delivery=delivery.guid, error=str(error), exc_info=not is_expected)
            # A suspension is meant to be lifted, so a command from before it is kept.
            if isinstance(error, NoAccess) and error.access_loss != "suspended":
                if payload.console_request:
                    handler.report_failure(str(error))
                return None
            if isinstance(error, OUTAGES) or self.disk.was_full_since(began):
                # A second, and one more for every five that it has waited.
                return pause_after(math.log2(2 + meters.seconds_since(entry.received_at) * 2 / 5), error)
            if entry.failures < TRIES and not isinstance(error, Refused):
                with self.runs.database.writing() as connection:
                    inbox.count_failure(connection, entry)
                return pause_after(entry.failures, error)
            with suppress(GitHubError):
                handler.report_failure(str(error) if is_expected else "")
        return None

    def _ci_reported(self, delivery: Delivery) -> None:
        payload = delivery.payload
        if payload.workflow_run:
            self.dispatcher.workflow_ended(payload.repository.id, payload.workflow_run)
        if commit := payload.ci_commit:
            with self.runs.transaction() as connection:
                for run_id in runs.following_ci(connection, payload.repository.id, commit):
                    self.runs.apply_in(connection, run_id, CiChanged(at=delivery.received_at, commit=commit))
