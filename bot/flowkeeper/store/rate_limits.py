"""Each installation's use of GitHub's limits, as one record that every process shares."""

from collections.abc import Callable

from sqlalchemy import Connection, func, insert, select, update

from flowkeeper.store.database import Database
from flowkeeper.store.processes import LEFT
from flowkeeper.store.tables import budgets, processes


class RateRecords:
    def __init__(self, database: Database) -> None:
        self._database = database

    def read(self, installation: int) -> str | None:
        with self._database.reading() as connection:
            return _record(connection, installation)

    def change(self, installation: int, edit: Callable[[str | None], str]) -> None:
        with self._database.writing() as connection:
            before = _record(connection, installation)
            this = update(budgets).where(budgets.c.installation == installation)
            write = this if before else insert(budgets).values(installation=installation)
            connection.execute(write.values(record=edit(before)))

    def process_count(self) -> int:
        with self._database.reading() as connection:
            return connection.scalar(select(func.count()).where(processes.c.beat != LEFT)) or 1


def _record(connection: Connection, installation: int) -> str | None:
    this = select(budgets.c.record).where(budgets.c.installation == installation)
    record: str | None = connection.scalar(this)
    return record
