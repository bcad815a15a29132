"""Opens the database and brings its schema up to date."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection, create_engine, event
from sqlalchemy.exc import DatabaseError


class UnusableDatabase(Exception):
    pass


class Database:
    def __init__(self, url: str) -> None:
        self.url = url
        self.engine = create_engine(url, connect_args={"timeout": 60}, max_overflow=-1)
        event.listen(self.engine, "connect", _configure)
        config = Config()
        config.set_main_option(
            "script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%")
        )
        try:
            with self.writing() as connection:
                config.attributes["connection"] = connection
                command.upgrade(config, "head")
        except CommandError:
            raise UnusableDatabase(f"{url} was written by a newer Flowkeeper. Upgrade this one.") from None
        except DatabaseError as error:
            raise UnusableDatabase(f"{url} can't be opened: {error.orig}.") from None

    def reading(self) -> Connection:
        return self.engine.connect()

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        with self.engine.begin() as connection:
            # Takes the write lock first, so that what the transaction reads still holds when it writes.
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA journal_mode=WAL")
    connection.execute("PRAGMA foreign_keys=ON")
