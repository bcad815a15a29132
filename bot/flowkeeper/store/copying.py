"""Copies what a database holds at one moment into an empty one, of either kind."""

from pydantic import SecretStr
from sqlalchemy import Connection, MetaData, Table, create_engine, func, insert, inspect, select

from flowkeeper.store import missed, registration
from flowkeeper.store.database import Database, UnusableDatabase, revision_of, snapshot, upgrade

# These describe processes. DBOS's queues stay behind too: the next start fills them again from the runs.
_LEFT_BEHIND = {"alembic_version", "processes", "leases", "turns", "failing_tasks"}
# A backup leaves these empty, or restoring it would revive what has been revoked since.
_SIGN_INS = {"people", "passes"}
# A row of `blobs` may be a bundle of many megabytes.
_ROWS_AT_ONCE = {"blobs": 1}


def copy(source: Database, target: Database, key: SecretStr | None = None, *, is_backup: bool = False) -> int:
    """The number of runs. The source is only read, so it may be serving, and of an earlier version."""
    with source.explaining(), snapshot(source) as reading:
        if source.is_shared:
            # It waits for the target, and holds nobody up.
            reading.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
        if not (revision := revision_of(reading)):
            raise UnusableDatabase(f"{source.name} holds nothing of Flowkeeper's.")
        ours = _tables_at(revision, source)
        _prepare(target, revision)
        with target.explaining(), target.writing() as writing:
            theirs = _reflected(reading, ours)
            tables = _reflected(writing, ours).sorted_tables
            if any(writing.scalar(select(func.count()).select_from(table)) for table in tables):
                raise _in_use(target)
            for table in tables:
                if not (is_backup and table.name in _SIGN_INS):
                    _copy_rows(reading, theirs.tables[table.name], writing, table, key)
            return int(writing.scalar(select(func.count()).select_from(theirs.tables["runs"])) or 0)


def _tables_at(revision: str, source: Database) -> list[str]:
    """Either database may hold others' tables too."""
    with create_engine("sqlite://").begin() as blank:
        upgrade(blank, revision, source.name)
        return sorted(set(inspect(blank).get_table_names()) - _LEFT_BEHIND)


def _prepare(target: Database, revision: str) -> None:
    with target.explaining(), target.reading() as connection:
        found = revision_of(connection)
    if found not in (None, revision):
        raise _in_use(target)
    target.migrate(revision)


def _in_use(target: Database) -> UnusableDatabase:
    return UnusableDatabase(f"{target.name} is not empty. Copy into a new database.")


def _reflected(connection: Connection, names: list[str]) -> MetaData:
    metadata = MetaData()
    metadata.reflect(connection, only=names)
    return metadata


def _copy_rows(
    reading: Connection, source: Table, writing: Connection, target: Table, key: SecretStr | None
) -> None:
    query = select(source).execution_options(yield_per=_ROWS_AT_ONCE.get(source.name, 100))
    if source.name == "bookmarks" and writing.dialect.name == "sqlite":
        # After a restore, all that was handled since the backup would look as if it had been missed.
        query = query.where(source.c.name != missed.DOWNTIME)
    for rows in reading.execute(query).mappings().partitions():
        # A database of the last release holds the App in clear.
        copied = [registration.encrypted(row, key) for row in rows] if source.name == "app" else rows
        writing.execute(insert(target), [dict(row) for row in copied])
    if writing.dialect.name == "postgresql" and (counter := target.autoincrement_column) is not None:
        sequence = func.pg_get_serial_sequence(target.name, counter.name)
        writing.execute(select(func.setval(sequence, func.max(counter))))
