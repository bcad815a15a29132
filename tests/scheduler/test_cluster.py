"""What keeps processes on one database out of each other's way."""

from unittest.mock import Mock

import pytest
from sqlalchemy.exc import DBAPIError

from flowkeeper.engine.protocol import Progress
from flowkeeper.jobs.claims import JobClaims
from flowkeeper.scheduler import cluster
from flowkeeper.scheduler.cluster import MISSED_BEATS, Cluster
from flowkeeper.server.identity import process_name
from flowkeeper.settings import Settings
from flowkeeper.store import processes, rate_limits
from flowkeeper.store.database import Database
from flowkeeper.store.writes import Superseded, Writes, Written
from tests.support import databases
from tests.support.engine import report


@pytest.fixture
def shared(tmp_path):
    with databases.fresh(tmp_path, "postgresql") as url:
        yield Database(url)


def member(database, name, take_over=print):
    return Cluster(Mock(database=database, process=name, take_over=take_over), Mock())


def test_only_a_silent_process_or_one_that_has_left_is_taken_over(shared):
    taken = set()
    watcher, live, silent, leaving = (member(shared, name, taken.add) for name in "abcd")
    for each in (silent, leaving):
        each.look()
    leaving.leave()
    for _ in range(MISSED_BEATS):
        watcher.look()
        live.look()
    assert taken == {"d"}

    for _ in range(2 * MISSED_BEATS):
        watcher.look()
        live.look()
    assert taken == {"d", "c"}
    with shared.reading() as connection:
        assert set(processes.beats(connection)) == {"a", "b"}

    # It was only frozen, and needs its queue of stage jobs back.
    watcher._queues.forget_process.assert_any_call("c")
    silent._watch()
    assert silent._queues.register_workers.called


def test_a_process_that_has_lost_the_lock_while_frozen_takes_no_job(shared, monkeypatch):
    runs = databases.queued_runs(shared)
    databases.add_run(runs, "run")
    stage_queue, holder = (
        databases.stage_queue_of(runs),
        "SELECT pid FROM pg_locks WHERE locktype = 'advisory'",
    )

    def freeze(jobs):
        with shared.reading() as connection:
            connection.exec_driver_sql(f"SELECT pg_terminate_backend(({holder}), 5000)")
        return jobs

    monkeypatch.setattr(stage_queue, "_next", freeze)
    with pytest.raises(DBAPIError):
        stage_queue.choose()
    assert stage_queue.places() == {"run": 1}


def test_tasks_that_a_process_takes_between_leaving_and_ending_are_taken_over_too(shared):
    begun = ["before it left"]
    watcher, leaving = member(shared, "a", lambda _: begun.clear()), member(shared, "b", print)
    leaving.look()
    leaving.leave()
    watcher.look()
    with shared.reading() as connection:
        assert (begun, rate_limits.process_count(connection)) == ([], 1)

    begun.append("while its last requests were answered")
    watcher.look()
    assert begun == []


def test_an_outdated_process_stops_before_it_takes_over_runs_that_it_cannot_read(shared, monkeypatch):
    take_over, kill = Mock(side_effect=ValueError("a newer run")), Mock()
    old, new = member(shared, "old", take_over), member(shared, "new", print)
    new.look()
    new.leave()
    with shared.writing() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = 'later'")
    monkeypatch.setattr(cluster, "os", Mock(kill=kill))

    old._watch()

    assert kill.called and not take_over.called


def test_a_worker_that_wakes_late_is_stopped_and_its_result_is_discarded(database_url):
    runs = databases.queued_runs(Database(database_url))
    job_claims, [job] = JobClaims(runs), databases.add_run(runs, "run").jobs
    late, live = job_claims.claim("run", job), job_claims.claim("run", job)

    assert [job_claims.heartbeat(each, Progress()).cancel for each in (late, live)] == [True, False]
    job_claims.report(late, report(old="passed"), [])
    assert job in runs.get("run").run.jobs


def test_a_publisher_that_wakes_late_cannot_begin_a_comment_again(database_url):
    database = Database(database_url)
    late, live = Writes(database, "run"), Writes(database, "run")
    live.put("status", Written(id=1))

    with pytest.raises(Superseded):
        late.put("status", Written(intent=1))
    assert Writes(database, "run").get("status").id == 1


def test_processes_with_one_data_folder_have_different_names(shared, tmp_path):
    assert len({process_name(Settings(data_dir=tmp_path), shared) for _ in range(3)}) == 3
