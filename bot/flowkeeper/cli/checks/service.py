"""The database, and the processes that work on it. Nothing here creates or upgrades one."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from sqlalchemy import Connection

from flowkeeper.cli.checks.context import Context, Diagnosis
from flowkeeper.settings import Settings
from flowkeeper.store import failing_tasks, processes
from flowkeeper.store.database import Database, UnusableDatabase, newest_revision, revision_of, schema_refusal

MOST_FAILURES_SHOWN = 10
_NONE_YET = "`flowkeeper serve` makes it."


def database(context: Context) -> Iterator[Diagnosis]:
    settings = context.settings
    if settings.database_file and not settings.database_file.exists():
        yield Diagnosis("note", "database", f"none yet at {settings.database_file}. {_NONE_YET}")
        return
    opened = Database(settings.database, revision=None)
    try:
        with opened.explaining(), opened.reading() as connection:
            yield (schema := _schema(connection, opened.name))
            if schema.verdict == "ok":
                yield from _work(opened, connection, settings)
    except UnusableDatabase as error:
        remedy = "Correct FLOWKEEPER_DATABASE_URL, start its server, or restore a backup."
        yield Diagnosis("FAIL", "database", f"{error}\n{remedy}")
    finally:
        opened.engine.dispose()


def _schema(connection: Connection, name: str) -> Diagnosis:
    found, ours = revision_of(connection), newest_revision()
    if found is None:
        return Diagnosis("note", "database", f"{name} has no schema yet. {_NONE_YET}")
    if found == ours:
        return Diagnosis("ok", "database", f"{name}, at schema {found}")
    if refusal := schema_refusal(name, found):
        return Diagnosis("FAIL", "database", refusal)
    return Diagnosis("note", "database", f"{name} is at schema {found}. The next start takes it to {ours}.")


def _work(database: Database, connection: Connection, settings: Settings) -> Iterator[Diagnosis]:
    if settings.database_file:
        alive = int(_is_locked(settings.database_file.resolve().with_name("serve.lock")))
    else:
        recently = time.time_ns() - settings.takeover_seconds * 10**9
        alive = sum(beat > recently for beat in processes.beats(connection).values())
    if not alive:
        yield Diagnosis("note", "processes", "None is running. Start `flowkeeper serve`.")
        return
    yield Diagnosis("ok", "processes", f"{alive} running")
    # DBOS is slow to import, and most checks end before this.
    from flowkeeper.scheduler.queues import Queue, Queues

    queues = Queues(database).backlogs()
    stages = queues.pop(Queue.STAGES)
    if stalled := [name for name, backlog in queues.items() if backlog.is_stalled]:
        remedy = "Look in the log for the cause, and restart Flowkeeper."
        yield Diagnosis("FAIL", "queues", f"Nothing takes from {', '.join(stalled)}. {remedy}")
    for task in failing_tasks.lasting(connection)[:MOST_FAILURES_SHOWN]:
        what = f"The task {task.key} in {task.queue} has failed {task.failures} times, and is tried again."
        yield Diagnosis("FAIL", "queues", f"{what} {task.cause or 'The cause is in the log.'}")
    if stages.is_stalled:
        remedy = "Start `flowkeeper worker`, or set FLOWKEEPER_WORKERS above 0."
        yield Diagnosis("FAIL", "workers", f"Nothing takes the stages that wait. {remedy}")
    else:
        yield Diagnosis("ok", "workers", f"stages running: {stages.running}, waiting: {stages.waiting}")


def _is_locked(path: Path) -> bool:
    with suppress(FileNotFoundError), path.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False
