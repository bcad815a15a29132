"""A full disk, or a database or git server that is down, delays work and decides nothing."""

import shutil
from datetime import UTC, datetime
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from sqlalchemy import event
from sqlalchemy.exc import OperationalError

from flowkeeper.engine.protocol import Progress, Usage
from flowkeeper.git.program import GitError, NoRoom, RemoteDown
from flowkeeper.git.repository import GitRemote, Repository
from flowkeeper.github.client import Throttled, Unavailable
from flowkeeper.handlers.inbox import TRIES, InboxHandler
from flowkeeper.intake.deliveries import Delivery
from flowkeeper.jobs.claims import JobClaims
from flowkeeper.jobs.worker import MAX_CLAIMS, Worker
from flowkeeper.scheduler.queues import Queue, attempt
from flowkeeper.settings import Settings
from flowkeeper.store import inbox
from flowkeeper.store.database import Database
from flowkeeper.store.disk import Disk
from tests.support import databases
from tests.support.engine import report
from tests.support.playground_stage import staged

DATABASE_DOWN = OperationalError("SELECT", None, Exception("the database system is shutting down"))


@pytest.fixture
def runs(tmp_path):
    return databases.queued_runs(Database(f"sqlite:///{tmp_path / 'runs.db'}"))


@pytest.fixture
def room(monkeypatch):
    room = SimpleNamespace(free=1 << 30)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: room)
    return room


def claimed(runs, disk):
    job_claims, [job] = JobClaims(runs, disk), databases.add_run(runs, "run").jobs
    return job_claims, job_claims.claim("run", job)


def fail_once(runs):
    failures = [DATABASE_DOWN]

    @event.listens_for(runs.database.engine, "before_cursor_execute")
    def fail(*_):
        if failures:
            raise failures.pop()


def test_a_job_outlasts_an_outage_of_the_database_and_its_result_is_kept(runs, room, tmp_path):
    job_claims, claim = claimed(runs, Disk(tmp_path))

    fail_once(runs)
    assert not job_claims.heartbeat(claim, Progress()).cancel
    fail_once(runs)
    job_claims.report(claim, report(old="passed"), [])

    assert claim.job.key not in runs.get("run").run.jobs


def test_no_model_is_called_until_what_was_spent_during_an_outage_is_counted(runs, room, tmp_path):
    job_claims, [job] = JobClaims(runs, Disk(tmp_path), daily_dollars=1), databases.add_run(runs, "run").jobs
    claim, spent = job_claims.claim("run", job), Usage(cost=1)

    fail_once(runs)
    job_claims.heartbeat(claim, Progress(usage=spent))
    fail_once(runs)

    assert job_claims.heartbeat(claim, Progress(usage=spent, before_call=True)).refusal.cause == "daily-cost"


def test_a_job_that_the_database_fails_is_left_to_be_done_again(runs, room, tmp_path):
    job_claims, claim = claimed(runs, Disk(tmp_path))
    remote = Mock(**{"admit.side_effect": DATABASE_DOWN})

    with pytest.raises(OperationalError):
        Worker(Settings(), job_claims, Mock(), [], remote, claim).work()

    assert claim.job.key in runs.get("run").run.jobs


def test_a_rate_limit_leaves_a_job_to_be_done_later_and_uses_up_none_of_its_tries(runs):
    job_claims, [job] = JobClaims(runs), databases.add_run(runs, "run").jobs
    remote = Mock(**{"admit.side_effect": Throttled(40)})

    def work():
        Worker(Settings(), job_claims, Mock(), [], remote, job_claims.claim("run", job)).work()

    for _ in range(MAX_CLAIMS + 2):
        with pytest.raises(Throttled) as throttled:
            work()
    assert (throttled.value.wait, remote.admit.call_count) == (40, MAX_CLAIMS + 2)
    assert list(runs.get("run").run.jobs) == [job]

    for _ in range(MAX_CLAIMS):
        job_claims.claim("run", job)
    work()
    assert "interrupted" in runs.get("run").run.stop.problem.message


def test_tests_that_ran_on_a_full_disk_are_no_evidence(runs, room, tmp_path):
    job_claims, claim = claimed(runs, disk := Disk(tmp_path))
    room.free = 0
    assert disk.is_full()
    room.free = 1 << 30

    job_claims.report(claim, report(old="failed"), [])

    assert claim.job.key in runs.get("run").run.jobs and job_claims.heartbeat(claim, Progress()).cancel


def test_no_job_starts_until_the_disk_has_room(runs, room, tmp_path):
    room.free = 0
    databases.add_run(runs, "run")
    assert databases.stage_queue_of(runs, Disk(tmp_path)).choose()

    room.free = 1 << 30
    assert not databases.stage_queue_of(runs, Disk(tmp_path)).choose()


@pytest.mark.parametrize("seen_by", ["the watch", "a job alone"])
def test_the_queues_are_mended_once_when_the_disk_has_room_again(room, tmp_path, seen_by):
    disk, mend = Disk(tmp_path), Mock()
    disk.look(mend)
    room.free = 0
    if seen_by == "the watch":
        disk.look(mend)
    else:
        disk.is_full()
    assert not mend.called

    room.free = 1 << 30
    disk.look(mend)
    disk.look(mend)

    assert mend.call_count == 1


def test_only_failures_that_are_no_outage_use_up_a_commands_tries(runs, room, tmp_path, monkeypatch):
    def on_a_full_disk(_context):
        room.free = 0
        raise GitError("No space left on device")

    payload = {
        "action": "created",
        "repository": {"id": 1, "full_name": "acme/shop", "default_branch": "main", "private": False},
        "installation": {"id": 1},
        "sender": {"login": "maintainer"},
    }
    delivery = Delivery(guid="1", event="issue_comment", received_at=datetime.now(UTC), payload=payload)
    with runs.database.writing() as connection:
        inbox.add(connection, ("1", "1#1", delivery.model_dump_json()))
    monkeypatch.setattr("flowkeeper.handlers.inbox.router", handler := Mock())

    def try_with(failure):
        room.free, handler.handle.side_effect = 1 << 30, failure
        inbox_handler = InboxHandler(Settings(), runs, *[Mock()] * 5, [], Disk(tmp_path), Mock())
        return attempt(runs.database, Queue.DELIVERIES, "1#1", inbox_handler.drain)

    outages = [Unavailable("502"), RemoteDown("502"), DATABASE_DOWN, on_a_full_disk]
    assert all(map(try_with, [*outages * 5, NoRoom("too large"), *[GitError("broken")] * (TRIES - 1)]))
    assert not handler.report_failure.called
    assert try_with(GitError("broken")) is None and handler.report_failure.called


def test_a_git_server_that_is_down_is_told_from_one_that_refuses(tmp_path):
    with staged(tmp_path) as stage:
        repository, git_remote = Repository(tmp_path / "cache"), GitRemote(stage.repo.clone_url, stage.token)
        for method, status in ("GET", 503), ("POST", 502), ("GET", 429), ("GET", 403):
            stage.hub.fail(method, r"\.git/", status)
            with pytest.raises(GitError) as failure:
                repository.fetch(git_remote, "refs/heads/main")
            assert isinstance(failure.value, RemoteDown) == (status != 403), failure.value
