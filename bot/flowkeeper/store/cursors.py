"""How far GitHub has been read, in the search for what webhooks missed."""

from typing import TypeVar

from pydantic import BaseModel
from sqlalchemy import Connection, bindparam, delete, exists, func, insert, select

from flowkeeper.store.tables import bookmarks, runs

Mark = TypeVar("Mark", bound=BaseModel)
_RECORD = select(bookmarks.c.record).where(bookmarks.c.name == bindparam("name"))


def get(connection: Connection, name: str, kind: type[Mark]) -> Mark | None:
    record = connection.scalar(_RECORD, {"name": name})
    return kind.model_validate_json(record) if record else None


def put(connection: Connection, name: str, at: float, mark: BaseModel) -> None:
    discard(connection, name)
    connection.execute(insert(bookmarks).values(name=name, at=at, record=mark.model_dump_json()))


def discard(connection: Connection, name: str) -> None:
    connection.execute(delete(bookmarks).where(bookmarks.c.name == name))


def waiting_runs(connection: Connection, unread_since: float, most: int) -> list[str]:
    """Those that wait for a person at a pull request. The longest unread come first."""
    last_read = func.coalesce(bookmarks.c.at, runs.c.updated_at)
    waiting = runs.c.status.in_(["waiting", "failed"]), runs.c.active, runs.c.pull.is_not(None)
    joined = select(runs.c.id).outerjoin(bookmarks, bookmarks.c.name == runs.c.id)
    return list(
        connection.scalars(joined.where(*waiting, last_read <= unread_since).order_by(last_read).limit(most))
    )


def discard_ended(connection: Connection) -> None:
    connection.execute(delete(bookmarks).where(exists().where(runs.c.id == bookmarks.c.name, ~runs.c.active)))
