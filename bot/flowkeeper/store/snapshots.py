"""Several reads that see the database as it was at one moment."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection

from flowkeeper.store.database import Database


@contextmanager
def snapshot(database: Database) -> Iterator[Connection]:
    """It holds no writer up."""
    with database.reading() as connection:
        if database.is_shared:
            connection.execution_options(isolation_level="REPEATABLE READ")
        else:
            connection.exec_driver_sql("BEGIN")
        yield connection
