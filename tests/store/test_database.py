import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from flowkeeper.engine import events
from flowkeeper.engine.decide import start
from flowkeeper.engine.protocol import Progress, Usage
from flowkeeper.engine.run import Run
from flowkeeper.jobs.claims import JobClaims
from flowkeeper.runs.apply import Runs
from flowkeeper.store.database import Database, UnusableDatabase
from flowkeeper.store.tables import metadata
from tests.support.engine import World, report, spec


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


def test_a_run_stored_in_the_first_format_opens_whole_and_goes_on():
    stored = Path(__file__).with_name("run_at_last_gate_v1.json").read_text()
    world = World()
    world.run = Run.model_validate_json(stored)
    world.now, world.head = world.run.now, world.run.branch.head

    then = json.loads(stored)
    # This tree was only ever a step in working out the proof, and no rule needs it now.
    assert {each.pop("with_base_config") for _, each in then["evidence"]["comparisons"]} == {None}
    # The spec's mode says this now.
    assert (then["charter"].pop("single_job"), world.run.spec.mode) == (False, "server")

    assert holds(json.loads(world.run.model_dump_json()), then)
    assert (world.command(events.Approve, key="later").ending, world.run.proven) == ("done", True)


def holds(now, then):
    """Later versions may add fields, and lose none."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def test_only_the_latest_claim_of_a_job_counts_and_it_inherits_the_spend(file):
    runs = Runs(Database(f"sqlite:///{file}"))
    decision = start("run", spec())
    runs.add(decision, "trigger")
    job_claims, [job] = JobClaims(runs), decision.jobs
    dead = job_claims.claim("run", job.key)
    job_claims.heartbeat(dead, Progress(usage=Usage(calls=1, cost=2)))

    live = job_claims.claim("run", job.key)

    assert (live.carried.cost, job_claims.spent_today(1)) == (2, 2)
    assert job_claims.heartbeat(dead, Progress(usage=Usage(calls=2, cost=3))).cancel
    job_claims.report(dead, report(old="passed"), [])
    assert job.key in runs.get("run").run.jobs
    job_claims.report(live, report(old="passed"), [])
    assert job_claims.claim("run", job.key) is None
