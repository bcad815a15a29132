"""Totals over the whole database, for metrics and health. Each reads an index or a small table."""

from typing import NamedTuple

from sqlalchemy import Connection, func, inspect, select, text

from flowkeeper.store.tables import runs, turns
from flowkeeper.telemetry.meters import seconds_since

# A free process takes a task within a second.
STALL_SECONDS = 60
# SQLite uses DBOS's partial index only when the condition is written as in the index.
_TASKS = """
    SELECT queue_name, status, count(*), min(coalesce(delay_until_epoch_ms, created_at))
    FROM {schema}.workflow_status WHERE status IN ('ENQUEUED', 'PENDING') GROUP BY queue_name, status
"""


class Backlog(NamedTuple):
    waiting: int = 0
    running: int = 0
    oldest_seconds: float = 0

    @property
    def is_stalled(self) -> bool:
        return not self.running and self.oldest_seconds > STALL_SECONDS


class Tally(NamedTuple):
    runs: int
    dollars: float


def by_status(connection: Connection) -> dict[str, Tally]:
    totals = select(runs.c.status, func.count(), func.sum(runs.c.cost)).group_by(runs.c.status)
    return {status: Tally(count, cost) for status, count, cost in connection.execute(totals)}


def task_queues(connection: Connection) -> dict[str, Backlog]:
    """Those that hold work. A task whose time has not come is left out."""
    schema = "dbos" if connection.dialect.name == "postgresql" else "main"
    queues: dict[str, Backlog] = {}
    # DBOS makes it only once there is an App.
    if not inspect(connection).has_table("workflow_status", schema):
        return queues
    for name, status, count, since in connection.execute(text(_TASKS.format(schema=schema))):
        known = queues.get(name, Backlog())
        if status == "PENDING":
            queues[name] = known._replace(running=count)
        else:
            queues[name] = known._replace(waiting=count, oldest_seconds=seconds_since(since / 1000))
    return queues


def stage_queue(connection: Connection) -> Backlog:
    is_waiting = turns.c.process.is_(None)
    columns = func.count().filter(is_waiting), func.count(turns.c.process)
    waiting, running, since = connection.execute(
        select(*columns, func.min(turns.c.changed_at).filter(is_waiting))
    ).one()
    return Backlog(waiting, running, seconds_since(since) if since else 0)
