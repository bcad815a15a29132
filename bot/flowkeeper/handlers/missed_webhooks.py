"""Finds the webhooks that never arrived, and takes them in as if they had."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from urllib.parse import parse_qs, urlsplit

import structlog
from pydantic import BaseModel
from requests.utils import parse_header_links

from flowkeeper.github.app import App
from flowkeeper.github.client import PAGE_SIZE, GitHubError, Refused
from flowkeeper.github.repo import ignoring
from flowkeeper.github.throttle import request_priority
from flowkeeper.intake.deliveries import ACTIONS, ALL_ACTIONS
from flowkeeper.intake.webhook import RECEIPT, Arrival, Recipient, take_in
from flowkeeper.store import missed
from flowkeeper.store.database import Database
from flowkeeper.store.missed import Missed
from flowkeeper.store.pruning import DAY, DELIVERY_DAYS

log = structlog.get_logger()

LOG_PATH = "/app/hook/deliveries"
CURSOR = "deliveries"
# GitHub logs some deliveries minutes late, and its clock is not ours. A first start goes back this far.
OVERLAP_SECONDS = 600
# Within this, the inbox still shows whether a delivery that timed out had arrived all the same.
OLDEST_SECONDS = (DELIVERY_DAYS - 1) * DAY
PAGES_AT_ONCE = 20
PAYLOADS_AT_ONCE = 300
# A relay's client may connect a while after we start.
RECONNECT_SECONDS = 120


class Attempt(BaseModel):
    """An entry in GitHub's log of the App's deliveries."""

    id: int
    guid: str
    delivered_at: datetime
    redelivery: bool
    status_code: int
    event: str
    action: str | None = None


class Position(BaseModel):
    # Failures before this time have been listed.
    since: float
    # For a listing that is under way: its next page, and when it began.
    cursor: str | None = None
    began: float = 0


class Downtime(BaseModel):
    """A relay answers GitHub in our place, so what came while no process ran is logged as a success."""

    # The first start, or the first after a restore. The inbox can't tell what was acted on before it.
    known_since: float
    until: float = 0

    def concerns(self, position: Position) -> bool:
        return position.since - OVERLAP_SECONDS <= self.until


@dataclass(frozen=True)
class MissedWebhooks:
    """Payloads are read from GitHub's log, since a redelivery could fail as the delivery did."""

    app: App
    database: Database
    recipient: Recipient
    clock: Callable[[], float] = time.time
    # When this process began to take webhooks.
    started: float = 0

    def search(self) -> None:
        """What one search leaves, the next goes on with."""
        try:
            with request_priority("progress"):
                if self._list():
                    self._read()
        except GitHubError as error:
            log.warning("missed webhooks could not be read", error=str(error))

    def _list(self) -> bool:
        """False while older failures may be left, which must come first."""
        with self.database.reading() as connection:
            position = missed.get_cursor(connection, CURSOR, Position)
        position = position or self._keep(Position(since=self.clock()), [])
        position, downtime = self._note_downtime(position)
        horizon = max(position.since - OVERLAP_SECONDS, self.clock() - OLDEST_SECONDS)
        for _ in range(PAGES_AT_ONCE):
            began = position.began or self.clock()
            try:
                page, cursor = self._page(position.cursor, successes=downtime.concerns(position))
            except Refused:
                # A cursor from before a long stop may have expired.
                self._keep(Position(since=position.since), [])
                raise
            recent = [each for each in page if each.delivered_at.timestamp() >= horizon]
            found = [each for each in recent if _matters(each, downtime)]
            if not cursor or len(recent) < len(page):
                self._keep(Position(since=began), found)
                return True
            position = self._keep(Position(since=position.since, cursor=cursor, began=began), found)
        return False

    def _note_downtime(self, position: Position) -> tuple[Position, Downtime]:
        now = self.clock()
        with self.database.writing() as connection:
            downtime = missed.get_cursor(connection, missed.DOWNTIME, Downtime)
            if downtime is None:
                downtime = Downtime(known_since=now)
            else:
                awake = max(position.since, downtime.known_since, downtime.until - RECONNECT_SECONDS)
                # A machine that slept has had no new start.
                if awake >= max(self.started, now - OVERLAP_SECONDS):
                    return position, downtime
                if not downtime.concerns(position):
                    # A listing under way has passed over the successes.
                    position = Position(since=position.since)
                    missed.put_cursor(connection, CURSOR, now, position)
                downtime.until = now + RECONNECT_SECONDS
            missed.put_cursor(connection, missed.DOWNTIME, now, downtime)
        return position, downtime

    def _page(self, cursor: str | None, *, successes: bool) -> tuple[list[Attempt], str | None]:
        """One page, newest first, and the next page's cursor. An older server may list successes too."""
        query: dict[str, object] = {"per_page": PAGE_SIZE} | ({"cursor": cursor} if cursor else {})
        query |= {} if successes else {"status": "failure"}
        answer = self.app.request_as_app("GET", LOG_PATH, query)
        links = {link.get("rel"): link["url"] for link in parse_header_links(answer.headers.get("link", ""))}
        following = parse_qs(urlsplit(links.get("next", "")).query).get("cursor")
        return list(map(Attempt.model_validate, answer.body)), following[0] if following else None

    def _keep(self, position: Position, attempts: list[Attempt]) -> Position:
        found = [Missed(each.guid, each.id, each.delivered_at.timestamp()) for each in attempts]
        with self.database.writing() as connection:
            missed.add(connection, found)
            missed.put_cursor(connection, CURSOR, self.clock(), position)
        return position

    def _read(self) -> None:
        with self.database.reading() as connection:
            pending = missed.pending(connection, self.clock() - OLDEST_SECONDS, PAYLOADS_AT_ONCE)
        for each in pending:
            # GitHub may no longer have it.
            with ignoring(400, 404, 422):
                found = self.app.send_as_app("GET", f"{LOG_PATH}/{each.attempt}")
                event, payload = found["event"], found["request"]["payload"]
                sent = datetime.fromtimestamp(each.at, UTC)
                arrival = Arrival(each.guid, event, json.dumps(payload).encode(), sent)
                was_ours = RECEIPT in map(str.lower, found["response"]["headers"] or ())
                if not was_ours and take_in(self.recipient, [arrival]) == ["stored"]:
                    log.info("missed webhook recovered", delivery=each.guid, webhook=event)
            with self.database.writing() as connection:
                missed.mark_read(connection, each.guid)


def _matters(attempt: Attempt, downtime: Downtime) -> bool:
    """Only a GUID's first attempt gives its place in the order, and its true age."""
    if attempt.redelivery or (attempt.action or "") not in ALL_ACTIONS.get(attempt.event, ()):
        return False
    if not 200 <= attempt.status_code < 400:
        return True
    # CI's results are most of the log, and no person's command.
    is_persons = attempt.event in ACTIONS and attempt.action not in (None, "", "completed")
    return is_persons and downtime.known_since <= attempt.delivered_at.timestamp() <= downtime.until
