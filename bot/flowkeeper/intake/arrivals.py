"""Takes in deliveries that are known to be GitHub's, many at a time."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Literal, NamedTuple, Protocol

from flowkeeper.intake import glance
from flowkeeper.intake.changes import Change, read_change
from flowkeeper.intake.deliveries import Delivery, MalformedJson, read_payload

Fate = Literal["stored", "ignored", "malformed"]


class Arrival(NamedTuple):
    guid: str
    event: str
    body: bytes
    at: datetime


class Recipient(Protocol):
    @property
    def webhook_secrets(self) -> Sequence[bytes]:
        """Two while one is being replaced."""

    @property
    def own_login(self) -> str | None:
        """None until GitHub has told us."""

    def followed(self, commits: Collection[str]) -> set[str]:
        """Those whose CI a run follows."""

    def store(self, *deliveries: Delivery) -> None: ...

    def note_change(self, change: Change) -> None: ...


def take_in(recipient: Recipient, arrivals: Sequence[Arrival]) -> list[Fate]:
    commits = [glance.ci_commit(each.event, each.body) for each in arrivals]
    followed = recipient.followed(set(filter(None, commits))) if any(commits) else set()
    found = [
        "ignored" if commit and commit not in followed else _read(recipient, arrival)
        for arrival, commit in zip(arrivals, commits, strict=True)
    ]
    if deliveries := [each for each in found if isinstance(each, Delivery)]:
        recipient.store(*deliveries)
    return ["stored" if isinstance(each, Delivery) else each for each in found]


def _read(recipient: Recipient, arrival: Arrival) -> Delivery | Fate:
    guid, event, body, at = arrival
    try:
        payload = read_payload(event, body, recipient.own_login)
    except MalformedJson:
        return "malformed"
    if change := read_change(event, body):
        recipient.note_change(change)
    return Delivery(guid=guid, event=event, received_at=at, payload=payload) if payload else "ignored"
