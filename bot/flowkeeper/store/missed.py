"""Deliveries that failed. GitHub lists the newest first, and they wait here to be read oldest first."""

from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, select, update

from flowkeeper.store.tables import inbox, missed


class Missed(NamedTuple):
    guid: str
    # GitHub's id for the first try.
    attempt: int
    at: float


def add(connection: Connection, found: list[Missed]) -> None:
    fresh = {each.guid: each for each in found}
    for table in inbox, missed:
        for guid in connection.scalars(select(table.c.guid).where(table.c.guid.in_(list(fresh)))).all():
            del fresh[guid]
    if fresh:
        connection.execute(insert(missed), [{**each._asdict(), "pending": True} for each in fresh.values()])


def pending(connection: Connection, since: float, most: int) -> list[Missed]:
    waiting = select(missed.c.guid, missed.c.attempt, missed.c.at).where(
        missed.c.pending, missed.c.at >= since
    )
    return [
        Missed(*row)
        for row in connection.execute(waiting.order_by(missed.c.at, missed.c.attempt).limit(most))
    ]


def mark_read(connection: Connection, guid: str) -> None:
    connection.execute(update(missed).where(missed.c.guid == guid).values(pending=False))


def discard(connection: Connection, before: float) -> None:
    connection.execute(delete(missed).where(missed.c.at < before))
