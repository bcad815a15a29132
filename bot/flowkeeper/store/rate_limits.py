"""Each installation's use of GitHub's limits, as one record that every process shares."""

from sqlalchemy import Connection, func, insert, select, update

from flowkeeper.store.processes import LEFT
from flowkeeper.store.tables import budgets, processes


def get(connection: Connection, installation: int) -> str | None:
    this = select(budgets.c.record).where(budgets.c.installation == installation)
    record: str | None = connection.scalar(this)
    return record


def put(connection: Connection, installation: int, record: str) -> None:
    this = update(budgets).where(budgets.c.installation == installation)
    if not connection.execute(this.values(record=record)).rowcount:
        connection.execute(insert(budgets).values(installation=installation, record=record))


def process_count(connection: Connection) -> int:
    return connection.scalar(select(func.count()).where(processes.c.beat != LEFT)) or 1
