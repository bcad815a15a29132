"""Reads DBOS's table of tasks, for what its client would need a query to each queue."""

from typing import NamedTuple

from sqlalchemy import Connection, inspect, text

# SQLite uses DBOS's partial index only when the condition is written as in the index.
_UNFINISHED = """
    SELECT queue_name, status = 'PENDING', count(*), min(coalesce(delay_until_epoch_ms, created_at))
    FROM {schema}.workflow_status WHERE status IN ('ENQUEUED', 'PENDING') GROUP BY queue_name, status
"""


class Tasks(NamedTuple):
    queue: str
    are_running: bool
    many: int
    since_ms: int


def have_a_table(connection: Connection) -> bool:
    """DBOS makes it only once there is an App."""
    return inspect(connection).has_table("workflow_status", _schema(connection))


def unfinished(connection: Connection) -> list[Tasks]:
    """A task whose time has not come is left out."""
    return [Tasks(*row) for row in connection.execute(text(_UNFINISHED.format(schema=_schema(connection))))]


def _schema(connection: Connection) -> str:
    return "dbos" if connection.dialect.name == "postgresql" else "main"
