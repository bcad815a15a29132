"""Opens the database, SQLite or PostgreSQL, and brings its schema up to date."""

import sqlite3
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, TypeVar

import structlog
from sqlalchemy import Connection, Engine, create_engine, event, inspect, make_url
from sqlalchemy.engine.interfaces import DBAPIConnection
from sqlalchemy.exc import DBAPIError, OperationalError

Done = TypeVar("Done")

_MIGRATIONS = Path(__file__).with_name("migrations")
# A server that has vanished closes no connection, and the system's own limits are hours.
_POSTGRES_OPTIONS = {"connect_timeout": 10, "keepalives_idle": 10, "tcp_user_timeout": 30_000}


class UnusableDatabase(Exception):
    pass


class Database:
    def __init__(self, url: str, revision: str | None = "head") -> None:
        """With no revision, the schema is left as it is."""
        self.url = url
        # Whether other processes may be using it.
        self.is_shared = not url.startswith("sqlite:")
        self.engine = _postgres(url) if self.is_shared else _sqlite(url)
        # A password may also be among the options.
        self.name = make_url(url).difference_update_query(["password"]).render_as_string()
        # Threads wait here, where they hold no connection and SQLite doesn't make them poll.
        self._one_writer = threading.RLock()
        # All but urgent writers pass this first, so an urgent one waits for one transaction and not for all.
        self._usual_writers = threading.RLock()
        self._locks: dict[str, threading.Lock] = {}
        if revision:
            self.migrate(revision)

    def migrate(self, revision: str) -> None:
        with self.explaining(), self.writing() as connection:
            upgrade(connection, revision, self.name)

    @contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            cause = str(error.orig).partition("\n")[0].rstrip(".")
            raise UnusableDatabase(f"{self.name} can't be used: {cause}.") from None

    def reading(self) -> Connection:
        return self.engine.connect()

    @contextmanager
    def writing(self, *, is_urgent: bool = False) -> Iterator[Connection]:
        """One at a time across all processes, so what the transaction reads still holds when it writes."""
        callbacks: dict[tuple[Any, ...], None] = {}
        turn = nullcontext() if is_urgent else self._usual_writers
        with turn, self._one_writer, self.engine.begin() as connection:
            connection.exec_driver_sql(_postgres_lock("flowkeeper") if self.is_shared else "BEGIN IMMEDIATE")
            yield connection.execution_options(after_commit=callbacks)
        for callback, *arguments in callbacks:
            callback(*arguments)

    @contextmanager
    def locking(self, name: str) -> Iterator[Callable[[], object]]:
        """One at a time across all processes. What it gives raises if the lock has been lost."""
        with self._locks.setdefault(name, threading.Lock()), self.engine.begin() as connection:
            if self.is_shared:
                connection.exec_driver_sql(_postgres_lock(name))
            yield lambda: connection.exec_driver_sql("SELECT 1")


def after_commit(connection: Connection, callback: Callable[..., object], *arguments: Hashable) -> None:
    """For a connection from `Database.writing`. Equal calls are made once."""
    connection.get_execution_options()["after_commit"][callback, *arguments] = None


def _postgres_lock(name: str) -> str:
    return f"SELECT pg_advisory_xact_lock(hashtext('{name}'))"


def retry_during_outage(action: Callable[[], Done], errors: type[DBAPIError] = OperationalError) -> Done:
    """Waits out an outage, for an action that is safe to repeat."""
    while True:
        try:
            return action()
        except errors as error:
            structlog.get_logger().warning("the database is not answering", error=str(error.orig))
            time.sleep(1)


def upgrade(connection: Connection, revision: str, name: str) -> None:
    if revision == "head" and revision_of(connection) == newest_revision():
        return
    # Alembic is slow to import, and is seldom needed.
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    try:
        command.upgrade(config, revision)
    except CommandError:
        raise UnusableDatabase(schema_refusal(name, revision_of(connection) or revision)) from None


def schema_refusal(name: str, revision: str) -> str | None:
    """Why a database at this revision can't be brought up to date, if it can't."""
    known = _revisions()
    if revision.isdecimal() and int(revision) < int(known[0]):
        return f"{name} is older than the first release. Start that release on it once, then this one."
    return None if revision in known else f"{name} was written by a newer Flowkeeper. Upgrade this one."


def newest_revision() -> str:
    return _revisions()[-1]


def _revisions() -> list[str]:
    """The oldest first. Each is the number in its file's name."""
    return sorted((path.name[1:].partition("_")[0] for path in _MIGRATIONS.glob("versions/v*.py")), key=int)


def revision_of(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()


def _sqlite(url: str) -> Engine:
    engine = create_engine(url, connect_args={"timeout": 60}, max_overflow=-1)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _record: object) -> None:
        connection.execute("PRAGMA journal_mode=WAL")
        connection.execute("PRAGMA foreign_keys=ON")

    return engine


def _postgres(url: str) -> Engine:
    address = make_url(url).set(drivername="postgresql+psycopg")
    engine = create_engine(
        address,
        connect_args={name: value for name, value in _POSTGRES_OPTIONS.items() if name not in address.query},
        isolation_level="READ COMMITTED",
        pool_size=8,
        max_overflow=-1,
        pool_pre_ping=True,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: DBAPIConnection, _record: object) -> None:
        # The server ends the session of a process that freezes while it holds a lock.
        connection.cursor().execute("SET idle_in_transaction_session_timeout = '20s'")
        connection.commit()

    event.listen(engine, "before_cursor_execute", _without_nul, retval=True, named=True)
    return engine


def _without_nul(statement: str, parameters: object, **_: Any) -> tuple[str, object]:
    """PostgreSQL's text can't hold one, and a stranger can put one in an id that we look up."""
    if isinstance(parameters, dict):
        parameters = {
            name: value.replace("\0", "\ufffd") if isinstance(value, str) else value
            for name, value in parameters.items()
        }
    return statement, parameters


@contextmanager
def snapshot(database: Database) -> Iterator[Connection]:
    """It holds no writer up."""
    with database.reading() as connection:
        if database.is_shared:
            connection.execution_options(isolation_level="REPEATABLE READ")
        else:
            connection.exec_driver_sql("BEGIN")
        yield connection
