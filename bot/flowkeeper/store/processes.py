"""The processes that share a PostgreSQL database, and their signs of life."""

import time

from sqlalchemy import Connection, delete, insert, select, update

from flowkeeper.store.tables import processes

LEFT = 0


def beat(connection: Connection, process: str) -> None:
    """Beats are only compared with the same process's, so machines' clocks need not agree."""
    now = time.time_ns()
    if not connection.execute(update(processes).where(processes.c.id == process).values(beat=now)).rowcount:
        connection.execute(insert(processes).values(id=process, beat=now))


def leave(connection: Connection, process: str) -> None:
    connection.execute(update(processes).where(processes.c.id == process).values(beat=LEFT))


def beats(connection: Connection) -> dict[str, int]:
    return {row.id: row.beat for row in connection.execute(select(processes))}


def forget(connection: Connection, process: str, last_beat: int) -> None:
    connection.execute(delete(processes).where(processes.c.id == process, processes.c.beat == last_beat))
