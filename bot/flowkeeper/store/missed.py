"""The search for missed webhooks: the deliveries that failed, and how far GitHub has been read."""

from typing import NamedTuple, TypeVar

from pydantic import BaseModel
from sqlalchemy import Connection, bindparam, delete, exists, func, insert, select, update

from flowkeeper.store.tables import bookmarks, inbox, missed, runs

Mark = TypeVar("Mark", bound=BaseModel)
# The bookmark that lets successful deliveries be read again. No backup has it.
DOWNTIME = "downtime"
_RECORD = select(bookmarks.c.record).where(bookmarks.c.name == bindparam("name"))


class Missed(NamedTuple):
    """GitHub lists the newest first, and they wait here to be read oldest first."""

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


def get_cursor(connection: Connection, name: str, kind: type[Mark]) -> Mark | None:
    record = connection.scalar(_RECORD, {"name": name})
    return kind.model_validate_json(record) if record else None


def put_cursor(connection: Connection, name: str, at: float, mark: BaseModel) -> None:
    discard_cursor(connection, name)
    connection.execute(insert(bookmarks).values(name=name, at=at, record=mark.model_dump_json()))


def due_cursors(connection: Connection, prefix: str, now: float, kind: type[Mark]) -> list[Mark]:
    due = select(bookmarks.c.record).where(bookmarks.c.name.startswith(prefix), bookmarks.c.at <= now)
    return [kind.model_validate_json(each) for each in connection.scalars(due.order_by(bookmarks.c.at))]


def discard_cursor(connection: Connection, name: str) -> None:
    connection.execute(delete(bookmarks).where(bookmarks.c.name == name))


def waiting_runs(connection: Connection, unread_since: float, most: int) -> list[str]:
    """Those that wait for a person at a pull request. The longest unread come first."""
    last_read = func.coalesce(bookmarks.c.at, runs.c.updated_at)
    waiting = runs.c.status.in_(["waiting", "failed"]), runs.c.active, runs.c.pull.is_not(None)
    joined = select(runs.c.id).outerjoin(bookmarks, bookmarks.c.name == runs.c.id)
    return list(
        connection.scalars(joined.where(*waiting, last_read <= unread_since).order_by(last_read).limit(most))
    )


def discard_ended_cursors(connection: Connection) -> None:
    connection.execute(delete(bookmarks).where(exists().where(runs.c.id == bookmarks.c.name, ~runs.c.active)))
