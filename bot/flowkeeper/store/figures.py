"""Totals over the whole database, for metrics and health. Each reads an index or a small table."""

from typing import NamedTuple

from sqlalchemy import Connection, func, select

from flowkeeper.store import tasks
from flowkeeper.store.tables import runs, turns
from flowkeeper.telemetry.meters import seconds_since

# A free process takes a task within a second.
STALL_SECONDS = 60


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
    queues: dict[str, Backlog] = {}
    if not tasks.have_a_table(connection):
        return queues
    for name, are_running, count, since in tasks.unfinished(connection):
        known = queues.get(name, Backlog())
        if are_running:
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
