"""The repositories that the App is installed on, with what their configuration last said."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime

from pydantic import BaseModel
from sqlalchemy import Connection, delete, insert, select, update

from flowkeeper.definitions.config import RepoConfig
from flowkeeper.store.database import Database
from flowkeeper.store.pruning import DAY
from flowkeeper.store.tables import bookmarks, outside_runs, repositories

OUTSIDE_RUNS_PER_AUTHOR = 3


class Timer(BaseModel):
    # None when the schedule will not fire again.
    due: datetime | None
    # The issue of the last firing, if its run could not start.
    stalled: int | None = None
    last_run: str | None = None


class Pause(BaseModel):
    by: str
    at: datetime


class RepositoryRecord(BaseModel):
    config: RepoConfig = RepoConfig()
    # One for each of the configuration's schedules.
    timers: dict[str, Timer] = {}
    # By name, so that a schedule that is taken out and put back is still paused.
    pauses: dict[str, Pause] = {}


@dataclass(frozen=True)
class Installed:
    installation: int
    name: str
    record: RepositoryRecord | None


def get(connection: Connection, repository_id: int) -> Installed | None:
    row = connection.execute(select(repositories).where(repositories.c.id == repository_id)).first()
    if row is None:
        return None
    return Installed(
        row.installation, row.name, RepositoryRecord.model_validate_json(row.record) if row.record else None
    )


def records(connection: Connection, repository_ids: Collection[int]) -> dict[int, RepositoryRecord]:
    known = select(repositories).where(
        repositories.c.id.in_(repository_ids), repositories.c.record.is_not(None)
    )
    return {row.id: RepositoryRecord.model_validate_json(row.record) for row in connection.execute(known)}


def note(connection: Connection, repository_id: int, installation: int, name: str) -> bool:
    """Whether the repository is new."""
    place = {"installation": installation, "name": name}
    if connection.execute(
        update(repositories).where(repositories.c.id == repository_id).values(place)
    ).rowcount:
        return False
    connection.execute(insert(repositories).values(id=repository_id, **place))
    return True


def save(connection: Connection, repository_id: int, record: RepositoryRecord) -> None:
    due = min((timer.due.timestamp() for timer in record.timers.values() if timer.due), default=None)
    row = {"due": due, "record": record.model_dump_json(exclude_defaults=True)}
    connection.execute(update(repositories).where(repositories.c.id == repository_id).values(row))


@contextmanager
def changing(database: Database, repository_id: int) -> Iterator[RepositoryRecord]:
    """In one transaction, since the console changes a record while its schedules fire."""
    with database.writing() as connection:
        installed = get(connection, repository_id)
        record = (installed and installed.record) or RepositoryRecord()
        yield record
        save(connection, repository_id, record)


def keep_only(connection: Connection, installation: int, kept: Collection[int]) -> None:
    known = connection.scalars(select(repositories.c.id).where(repositories.c.installation == installation))
    for repository_id in set(known) - set(kept):
        forget(connection, repository_id)


def forget(connection: Connection, repository_id: int) -> None:
    connection.execute(delete(repositories).where(repositories.c.id == repository_id))


def note_made_private(connection: Connection, repository_id: int, at: float) -> None:
    """Kept apart from the repository's row, which goes when it is archived."""
    name = f"private {repository_id}"
    connection.execute(delete(bookmarks).where(bookmarks.c.name == name))
    connection.execute(insert(bookmarks).values(name=name, at=at, record="{}"))


def made_private_at(connection: Connection, repository_id: int) -> float | None:
    name = f"private {repository_id}"
    at: float | None = connection.scalar(select(bookmarks.c.at).where(bookmarks.c.name == name))
    return at


def due(connection: Connection, now: float) -> list[int]:
    return list(connection.scalars(select(repositories.c.id).where(repositories.c.due <= now)))


def installations(connection: Connection) -> dict[int, int]:
    """Each repository's."""
    rows = connection.execute(select(repositories.c.id, repositories.c.installation))
    return {row.id: row.installation for row in rows}


def admit_outside_run(
    connection: Connection,
    repository_id: int,
    trigger: str,
    author: str,
    limit: int,
    now: float,
    *,
    take: bool = True,
) -> bool:
    """Takes one of the last day's `limit` places. A trigger keeps its own. Without `take`, only looks."""
    here = outside_runs.c.repository_id == repository_id
    connection.execute(delete(outside_runs).where(here, outside_runs.c.admitted_at <= now - DAY))
    authors = {row.trigger: row.author for row in connection.execute(select(outside_runs).where(here))}
    if trigger in authors:
        return True
    if len(authors) >= limit or list(authors.values()).count(author) >= OUTSIDE_RUNS_PER_AUTHOR:
        return False
    row = {"repository_id": repository_id, "trigger": trigger, "author": author, "admitted_at": now}
    if take:
        connection.execute(insert(outside_runs).values(row))
    return True
