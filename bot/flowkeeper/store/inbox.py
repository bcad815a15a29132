"""Deliveries that have been acknowledged to GitHub, until they are handled."""

import time
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, insert, select, update

from flowkeeper.store.tables import inbox

_KNOWN = select(inbox.c.guid).where(inbox.c.guid.in_(bindparam("guids")))
_INSERT = insert(inbox)
_IS_WAITING = inbox.c.delivery.is_not(None)
_WAITING = (
    select(*inbox.c["id", "delivery", "failures", "received_at"])
    .where(inbox.c.ordering_key == bindparam("key"), _IS_WAITING)
    .order_by(inbox.c.id)
    .limit(bindparam("most"))
)


@dataclass(frozen=True)
class InboxEntry:
    id: int
    delivery: str
    failures: int
    received_at: float


def add(connection: Connection, *entries: tuple[str, str, str]) -> set[str]:
    """Each is a GUID, an ordering key and a delivery. Returns the keys of those that are no redelivery."""
    known = set(connection.scalars(_KNOWN, {"guids": [guid for guid, _, _ in entries]}))
    now = time.time()
    rows = {
        guid: {"guid": guid, "ordering_key": key, "received_at": now, "delivery": delivery, "failures": 0}
        for guid, key, delivery in entries
        if guid not in known
    }
    if rows:
        connection.execute(_INSERT, list(rows.values()))
    return {key for guid, key, _ in entries if guid in rows}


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
