"""Deliveries that have been acknowledged to GitHub, until they are handled."""

import time
from dataclasses import dataclass

from sqlalchemy import Connection, insert, select, update

from flowkeeper.store.tables import inbox


@dataclass(frozen=True)
class Letter:
    id: int
    delivery: str
    failures: int
    received_at: float


def add(connection: Connection, guid: str, lane: str, delivery: str) -> bool:
    """False for a redelivery."""
    if connection.scalar(select(inbox.c.id).where(inbox.c.guid == guid)):
        return False
    row = {"guid": guid, "lane": lane, "received_at": time.time(), "delivery": delivery, "failures": 0}
    connection.execute(insert(inbox).values(row))
    return True


def oldest(connection: Connection, lane: str) -> Letter | None:
    waiting = select(inbox).where(inbox.c.lane == lane, inbox.c.delivery.is_not(None)).order_by(inbox.c.id)
    row = connection.execute(waiting.limit(1)).first()
    return Letter(row.id, row.delivery, row.failures, row.received_at) if row else None


def waiting_lanes(connection: Connection) -> list[str]:
    return list(connection.scalars(select(inbox.c.lane).where(inbox.c.delivery.is_not(None)).distinct()))


def count_failure(connection: Connection, letter: Letter) -> None:
    connection.execute(update(inbox).where(inbox.c.id == letter.id).values(failures=letter.failures + 1))


def mark_handled(connection: Connection, letter: Letter) -> None:
    connection.execute(update(inbox).where(inbox.c.id == letter.id).values(delivery=None))
