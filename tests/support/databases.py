"""Empty databases of either kind. A test process starts one PostgreSQL server, when it first needs one."""

import atexit
import itertools
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import Mock

import psycopg
from dbos import DBOS
from sqlalchemy import MetaData, insert, select

from flowkeeper.engine.decide import start
from flowkeeper.runs.apply import Runs
from flowkeeper.scheduler.queues import Queues
from flowkeeper.scheduler.run_tasks import RunTasks
from flowkeeper.scheduler.stage_queue import StageQueue
from flowkeeper.settings import Settings
from flowkeeper.store.database import Database
from flowkeeper.store.tables import metadata
from tests.support.engine import spec

KINDS = ("sqlite", "postgresql")
# Which kind `fresh` gives when none is named. The conversations' `database` fixture sets it.
default_kind = "sqlite"
_servers, _numbers = [], itertools.count(100)


class Postgres:
    def __init__(self):
        # It refuses to run as root, and another account can't enter pytest's folders.
        account = pwd.getpwnam("nobody") if os.geteuid() == 0 else None
        self._as = {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []} if account else {}
        self._folder, self._password = Path(tempfile.mkdtemp(prefix="flowkeeper-pg-")), secrets.token_hex(8)
        (self._folder / "password").write_text(self._password)
        if account:
            for path in (self._folder, self._folder / "password"):
                os.chown(path, account.pw_uid, account.pw_gid)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        options = "-U flowkeeper --pwfile=password --auth=password --no-sync --no-locale -E UTF8"
        assert self._launch("initdb", *options.split()).wait() == 0, self._log
        self.start()

    @property
    def _log(self):
        return (self._folder / "log").read_text()

    def _launch(self, program, *options):
        with (self._folder / "log").open("a") as log:
            command = [programs() / program, "-D", "data", *options]
            return subprocess.Popen(
                command, cwd=self._folder, env={"LC_ALL": "C"}, stdout=log, stderr=log, **self._as
            )

    def url(self, name):
        return f"postgresql://flowkeeper:{self._password}@127.0.0.1:{self._port}/{name}"

    def start(self):
        options = f"-F -h 127.0.0.1 -p {self._port} -N 300 -c unix_socket_directories= -c shared_buffers=32MB"
        self._process = self._launch("postgres", *options.split())
        while True:
            assert self._process.poll() is None, self._log
            try:
                return self.run("SELECT 1")
            except psycopg.OperationalError:
                time.sleep(0.05)

    def stop(self):
        self._process.send_signal(signal.SIGINT)
        self._process.wait()

    def remove(self):
        self.stop()
        shutil.rmtree(self._folder)

    def run(self, statement):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)


def programs():
    """Debian keeps them off the PATH."""
    installed = [shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))]
    found = next(filter(None, installed), None)
    assert found, "PostgreSQL is not installed. `make test` installs it."
    return Path(found).resolve().parent


def postgres():
    if not _servers:
        _servers.append(Postgres())
        atexit.register(_servers[0].remove)
    return _servers[0]


@contextmanager
def fresh(folder, kind=None):
    """Its address."""
    if (kind or default_kind) == "sqlite":
        folder.mkdir(parents=True, exist_ok=True)
        yield f"sqlite:///{folder / 'flowkeeper.db'}"
        return
    name = f"test_{secrets.token_hex(4)}"
    postgres().run(f"CREATE DATABASE {name}")
    try:
        yield postgres().url(name)
    finally:
        postgres().run(f"DROP DATABASE {name} WITH (FORCE)")


# Columns by the names that the release gave them.
_RENAMED = {"stint": "assignment", "lane": "ordering_key"}


def store_as_of(revision, source, url):
    """Makes a database by the migrations up to `revision`, with what its tables can hold of the source."""
    target, tables = Database(url, revision), MetaData()
    with source.reading() as reading, target.writing() as writing:
        tables.reflect(writing)
        for table in tables.sorted_tables:
            if (current := metadata.tables.get(table.name)) is not None:
                counter = current.autoincrement_column
                is_counted = counter is not None and counter.name == "id"
                names = [each.name for each in table.c if not (is_counted and each.name == "id")]
                for row in reading.execute(select(current)).mappings():
                    known = {**row, **{old: row[new] for old, new in _RENAMED.items() if new in row}}
                    writing.execute(
                        insert(table).values({name: known[name] for name in names if name in known})
                    )
    target.engine.dispose()


def add_run(runs, run_id, repository=1, **settings):
    """A run that has just started, on an issue of its own."""
    made = spec(**settings)
    subject = made.subject.model_copy(update={"repository_id": repository, "number": next(_numbers)})
    decision = start(run_id, made.model_copy(update={"subject": subject}))
    runs.add(decision, run_id)
    return decision.run


def queues_in(database, process="local"):
    """They keep what is put on them, and run none of it."""
    DBOS.migrate(database.url)
    return Queues(database, process)


def queued_runs(database):
    return Runs(database, RunTasks(queues_in(database)))


def stage_queue_of(runs, disk=None, **settings):
    return StageQueue(
        Settings(**settings),
        runs,
        runs._scheduler,
        disk or Mock(was_full_since=lambda _: False, is_full=bool),
    )


def waiting_tasks(database):
    """Each one's queue and key."""
    tasks = Queues(database)._unfinished(name="task", status=["ENQUEUED", "DELAYED"])
    return [(each.queue_name, each.queue_partition_key) for each in tasks]
