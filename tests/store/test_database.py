import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from flowkeeper.engine.decide import start
from flowkeeper.engine.protocol import Progress, Usage
from flowkeeper.service.desk import Desk
from flowkeeper.service.runs import Runs
from flowkeeper.store.database import Database, UnusableDatabase
from flowkeeper.store.tables import metadata
from tests.support.engine import charter, report


@pytest.fixture
def file(tmp_path):
    return tmp_path / "flowkeeper.db"


def test_the_migrations_make_the_declared_schema(file):
    with Database(f"sqlite:///{file}").reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_newer_database_is_refused(file):
    Database(f"sqlite:///{file}")
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '999'")

    with pytest.raises(UnusableDatabase, match="newer Flowkeeper"):
        Database(f"sqlite:///{file}")


def test_a_file_that_is_no_database_is_named_and_left_alone(file):
    file.write_text("my notes" * 100)

    with pytest.raises(UnusableDatabase, match="not a database"):
        Database(f"sqlite:///{file}")
    assert file.read_text() == "my notes" * 100


def test_only_the_latest_claim_of_a_job_counts_and_it_inherits_the_spend(file):
    runs = Runs(Database(f"sqlite:///{file}"))
    decision = start("run", charter())
    runs.add(decision, "trigger")
    desk, [job] = Desk(runs), decision.jobs
    dead = desk.claim("run", job.key)
    desk.heartbeat(dead, Progress(usage=Usage(calls=1, cost=2)))

    live = desk.claim("run", job.key)

    assert (live.carried.cost, desk.spent_today(0)) == (2, 2)
    assert desk.heartbeat(dead, Progress(usage=Usage(calls=2, cost=3))).cancel
    desk.report(dead, report(old="passed"), [])
    assert job.key in runs.get("run").run.jobs
    desk.report(live, report(old="passed"), [])
    assert desk.claim("run", job.key) is None
