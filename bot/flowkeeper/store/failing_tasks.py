"""The tasks whose last try failed, for health, metrics and the console."""

import re
import time
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from flowkeeper.store.database import Database
from flowkeeper.store.tables import failing_tasks, runs

# Fewer are a passing fault, which is no news.
LASTING_FAILURES = 3
MAX_CAUSE = 300


class FailingTask(NamedTuple):
    queue: str
    key: str
    # What it concerns, as far as its key says.
    repository_id: int | None
    number: int | None
    run_id: str | None
    since: float
    last_at: float
    failures: int
    # GitHub's error. Any other is only in the log, since it may quote a repository's content.
    cause: str


def every(connection: Connection) -> list[FailingTask]:
    """Oldest first."""
    return [FailingTask(*row) for row in connection.execute(select(failing_tasks).order_by("since"))]


def lasting(connection: Connection) -> list[FailingTask]:
    return [task for task in every(connection) if task.failures >= LASTING_FAILURES]


def count(database: Database, queue: str, key: str, cause: str) -> float:
    """Returns the seconds for which the task has been failing."""
    now = time.time()
    latest = {"last_at": now, "cause": cause[:MAX_CAUSE]}
    with database.writing() as connection:
        again = update(failing_tasks).where(*_this(queue, key)).returning(failing_tasks.c.since)
        if since := connection.scalar(again.values(**latest, failures=failing_tasks.c.failures + 1)):
            return now - float(since)
        first = {"queue": queue, "key": key, "since": now, "failures": 1, **_subject(connection, key)}
        connection.execute(insert(failing_tasks).values(**first, **latest))
    return 0


def clear(database: Database, queue: str, key: str) -> None:
    with database.reading() as connection:
        has_failed = connection.scalar(select(failing_tasks.c.since).where(*_this(queue, key)))
    if has_failed:
        with database.writing() as connection:
            connection.execute(delete(failing_tasks).where(*_this(queue, key)))


def discard(connection: Connection, before: float) -> None:
    """Those that nothing tries any more, such as a cancelled job."""
    connection.execute(delete(failing_tasks).where(failing_tasks.c.last_at < before))


def _this(queue: str, key: str) -> tuple[ColumnElement[bool], ...]:
    return failing_tasks.c.queue == str(queue), failing_tasks.c.key == key


def _subject(connection: Connection, key: str) -> dict[str, object]:
    its_run = select(runs.c.id.label("run_id"), runs.c.repository_id, runs.c.number)
    if row := connection.execute(its_run.where(runs.c.id == key.partition(" ")[0])).first():
        return row._asdict()
    found = re.match(r"(?:repository )?(\d+)(?:#(\d*)|$)", key)
    return {"repository_id": int(found[1]), "number": int(found[2] or 0) or None} if found else {}
