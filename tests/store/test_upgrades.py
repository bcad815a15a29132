"""Migrations, copies and backups, on both kinds of database."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import text, update

from flowkeeper import store
from flowkeeper.engine import events
from flowkeeper.engine.decide import Decision
from flowkeeper.engine.run import Run
from flowkeeper.jobs.claims import JobClaims
from flowkeeper.scheduler.queues import Queues
from flowkeeper.scheduler.run_tasks import RunTasks
from flowkeeper.store import blobs, copying, dispatches, inbox, tables
from flowkeeper.store.database import Database, UnusableDatabase
from tests.support import databases
from tests.support.engine import report

MIGRATIONS = ScriptDirectory(str(Path(store.__file__).with_name("migrations")))
AT_GATE = Path(__file__).with_name("run_at_last_gate_v1.json").read_text()
DISPATCH = dispatches.Dispatch(id="d", run_id="working", attempt="fix.1", workflow_run=2**40, deadline=1.5)
BUNDLE = blobs.Blob("bundle", "job", bytes(range(256)))


@pytest.fixture
def source(tmp_path):
    """With a run at a gate, one in mid-stage, and a delivery that waits."""
    runs = databases.queued_runs(Database(f"sqlite:///{tmp_path / 'source.db'}"))
    runs.add(Decision(Run.model_validate_json(AT_GATE), []), "trigger")
    [job] = databases.add_run(runs, "working", 2**40).jobs
    JobClaims(runs).claim("working", job)
    with runs.database.writing() as connection:
        connection.execute(update(tables.runs).where(tables.runs.c.id != "working").values(state=AT_GATE))
        dispatches.save(connection, DISPATCH)
        blobs.add(connection, "working", BUNDLE)
        inbox.add(connection, ("guid", "1#1", "{}"))
    return runs.database


def check_that_it_goes_on(database):
    runs, gate = databases.queued_runs(database), Run.model_validate_json(AT_GATE)
    for _ in range(2):
        RunTasks(Queues(database)).refill()
    [job] = Queues(database).stage_jobs()
    assert job.process is None
    with database.reading() as connection:
        assert dispatches.of_run(connection, "working") == [DISPATCH]
        assert blobs.read(connection, "working", "bundle") == [BUNDLE.content]
    assert {("deliveries", "1#1"), ("publishing", "working"), ("actions", "working")} <= set(
        databases.waiting_tasks(database)
    )

    claim = JobClaims(runs).claim(job.run_id, job.job)
    JobClaims(runs).report(claim, report(old="passed"), [])
    runs.apply(gate.id, events.Approve(at=gate.now, key="later", actor="maintainer"))
    assert (claim.fence, runs.get("working").run.current) == (2, "analyze")
    assert runs.get(gate.id).run.ending == "done"


@pytest.mark.parametrize("revision", [each.revision for each in MIGRATIONS.walk_revisions()])
def test_runs_go_on_from_a_database_of_every_version(source, database_url, revision):
    databases.store_as_of(revision, source, database_url)

    database = Database(database_url)

    with database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []
    check_that_it_goes_on(database)


def test_a_copy_and_a_copy_of_it_go_on_and_take_new_rows(source, database_url, tmp_path):
    first, second = Database(database_url, None), Database(f"sqlite:///{tmp_path / 'again.db'}", None)

    assert (copying.copy(source, first), copying.copy(first, second)) == (2, 2)

    for database in (first, second):
        check_that_it_goes_on(database)
        with database.writing() as connection:
            blobs.add(connection, "working", BUNDLE)
            assert inbox.add(connection, ("next", "1#1", "{}"))
    with pytest.raises(UnusableDatabase, match="not empty"):
        copying.copy(source, first)


def test_a_copy_is_of_one_moment(source, database_url, tmp_path, monkeypatch):
    serving, backup = Database(database_url, None), Database(f"sqlite:///{tmp_path / 'backup.db'}", None)
    copying.copy(source, serving)
    migrate, runs = backup.migrate, databases.queued_runs(serving)

    def write_meanwhile(revision):
        databases.add_run(runs, "later")
        migrate(revision)

    monkeypatch.setattr(backup, "migrate", write_meanwhile)
    assert copying.copy(serving, backup) == 2


def test_processes_that_start_together_migrate_once_and_write_in_turn(database_url):
    def start_and_count(_):
        database = Database(database_url)
        for _ in range(10):
            with database.writing() as connection:
                count = connection.scalar(text("SELECT count(*) FROM inbox"))
                assert inbox.add(connection, (str(count), "1#1", "{}"))

    # SQLite's switch to its write-ahead log takes no turns, and only one process may use it anyway.
    Database(database_url, None).reading().close()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(start_and_count, range(4)))


@pytest.mark.parametrize(("revision", "says"), [("999", "newer Flowkeeper"), ("6", "older than the first")])
def test_an_unknown_schema_is_refused_for_use_and_for_copying(database_url, tmp_path, revision, says):
    unknown = Database(database_url)
    with unknown.writing() as connection:
        connection.execute(text(f"UPDATE alembic_version SET version_num = '{revision}'"))

    with pytest.raises(UnusableDatabase, match=says):
        Database(database_url)
    with pytest.raises(UnusableDatabase, match=says):
        copying.copy(unknown, Database(f"sqlite:///{tmp_path / 'copy.db'}", None))


def test_a_wrong_password_is_reported_and_not_shown():
    url = databases.postgres().url("postgres").replace("flowkeeper:", "flowkeeper:mistyped")

    with pytest.raises(UnusableDatabase, match="password authentication failed") as refusal:
        Database(url)
    assert "mistyped" not in str(refusal.value)
