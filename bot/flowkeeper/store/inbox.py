"""Deliveries that have been acknowledged to GitHub, until they are handled."""

import time
from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, exists, insert, select, update

from flowkeeper.store.tables import failing_tasks, inbox

_KNOWN = select(inbox.c.guid).where(inbox.c.guid.in_(bindparam("guids")))
_INSERT = insert(inbox)
_IS_WAITING = inbox.c.delivery.is_not(None)
_WAITING = (
    select(*inbox.c["id", "delivery", "failures", "received_at"])
    .where(inbox.c.ordering_key == bindparam("key"), _IS_WAITING)
    .order_by(inbox.c.id)
    .limit(bindparam("most"))
)
_earlier = inbox.alias()
_IS_BEHIND = exists().where(
    _earlier.c.ordering_key == inbox.c.ordering_key,
    _earlier.c.id < inbox.c.id,
    _earlier.c.delivery.is_not(None),
)
_UNATTENDED = select(inbox.c.ordering_key).where(
    inbox.c.guid.in_(bindparam("guids")), ~_IS_BEHIND | inbox.c.ordering_key.in_(select(failing_tasks.c.key))
)


@dataclass(frozen=True)
class InboxEntry:
    id: int
    delivery: str
    failures: int
    received_at: float


def add(connection: Connection, *entries: tuple[str, str, str]) -> set[str]:
    """Each is a GUID, an ordering key and a delivery. Returns the GUIDs of those that are no redelivery."""
    known = set(connection.scalars(_KNOWN, {"guids": [guid for guid, _, _ in entries]}))
    now = time.time()
    rows = {
        guid: {"guid": guid, "ordering_key": key, "received_at": now, "delivery": delivery, "failures": 0}
        for guid, key, delivery in entries
        if guid not in known
    }
    if rows:
        connection.execute(_INSERT, list(rows.values()))
    return set(rows)


def keys_needing_task(connection: Connection, guids: Collection[str]) -> set[str]:
    """An earlier entry's task also takes the later ones. One that is failing gets another try at once."""
    return set(connection.scalars(_UNATTENDED, {"guids": list(guids)}))


def waiting(connection: Connection, key: str, most: int) -> list[InboxEntry]:
    """Oldest first."""
    return [InboxEntry(*row) for row in connection.execute(_WAITING, {"key": key, "most": most})]


def waiting_keys(connection: Connection) -> list[str]:
    return list(connection.scalars(select(inbox.c.ordering_key).where(_IS_WAITING).distinct()))


def move(connection: Connection, entry: InboxEntry, key: str) -> None:
    connection.execute(update(inbox).where(inbox.c.id == entry.id).values(ordering_key=key))


def count_failure(connection: Connection, entry: InboxEntry) -> None:
    connection.execute(update(inbox).where(inbox.c.id == entry.id).values(failures=entry.failures + 1))


def mark_handled(connection: Connection, entry: InboxEntry) -> None:
    connection.execute(update(inbox).where(inbox.c.id == entry.id).values(delivery=None))
