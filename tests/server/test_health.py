from unittest.mock import Mock

import pytest
from sqlalchemy import text
from starlette.applications import Starlette
from starlette.testclient import TestClient

from flowkeeper.github.client import Throttled, Unavailable
from flowkeeper.scheduler.queues import Queue, attempt
from flowkeeper.server import health as health_module
from flowkeeper.server.health import Health
from flowkeeper.settings import Settings
from flowkeeper.store.database import Database
from tests.support import databases

PUBLIC = {"public_url": "https://flowkeeper.example.com"}


@pytest.fixture
def database(tmp_path):
    return Database(f"sqlite:///{tmp_path / 'flowkeeper.db'}")


@pytest.fixture
def health(database, tmp_path):
    health = Health(Settings(data_dir=tmp_path, workers=0), database)
    health.phase = "working"
    return health


def execute(database, statement):
    with database.writing() as connection:
        connection.execute(text(statement))


def get(health, path, peer="127.0.0.1", **headers):
    client = TestClient(Starlette(routes=health.routes), "http://127.0.0.1:8080", client=(peer, 1))
    return client.get(path, headers={name.replace("_", "-"): value for name, value in headers.items()})


def readiness(health):
    answer = get(health, "/readyz")
    assert answer.status_code == (200 if answer.text == "ok" else 503)
    return answer.text


@pytest.mark.parametrize(("phase", "says"), [("no-app", "No App is set up."), ("stopping", "Stopping.")])
def test_a_process_that_is_not_at_work_is_alive_but_not_ready(health, phase, says):
    health.phase = phase
    assert (get(health, "/healthz").status_code, readiness(health)) == (200, says)


def test_a_busy_queue_is_ready_and_a_stalled_one_is_not(health, database):
    assert readiness(health) == "ok"
    queues = databases.queues_in(database)

    def put(queue, key):
        with database.writing() as connection:
            queues.put(connection, queue, key, once=key)

    put(Queue.TIMERS, "new")
    assert readiness(health) == "ok"

    put(Queue.CHORES, "old")
    execute(database, "UPDATE workflow_status SET created_at = 0 WHERE workflow_uuid = 'old'")
    assert readiness(health) == "Nothing takes from the queue chores."

    put(Queue.CHORES, "begun")
    execute(database, "UPDATE workflow_status SET status = 'PENDING' WHERE workflow_uuid = 'begun'")
    assert readiness(health) == "ok"
    assert 'flowkeeper_queue_depth{queue="chores"} 1.0' in get(health, "/metrics").text


def test_a_task_that_keeps_failing_shows_until_it_succeeds_and_a_rate_limit_never_does(health, database):
    def try_with(*outcomes):
        task = Mock(side_effect=outcomes)
        return [attempt(database, Queue.PUBLISHING, "run", task) for _ in outcomes]

    assert try_with(*[Throttled(40)] * 5) == [40] * 5
    assert try_with(Unavailable("502", wait=30), KeyError("private")) == [30, pytest.approx(1, abs=10)]
    assert readiness(health) == "ok"

    try_with(Unavailable("GitHub answered 502"))
    answer, figures = get(health, "/readyz"), get(health, "/metrics").text
    assert (answer.status_code, answer.text) == (200, "Tasks that keep failing in the queue publishing: 1.")
    assert 'queue_failing{queue="publishing"} 1.0' in figures

    assert try_with(None) == [None] and readiness(health) == "ok"


def test_a_lost_database_fails_readiness_and_shows_in_the_metrics(health, database, tmp_path):
    database.engine.dispose()
    (tmp_path / "flowkeeper.db").write_text("damaged" * 1000)

    assert readiness(health) == "The database does not answer."
    assert "flowkeeper_database_up 0.0" in get(health, "/metrics").text


def test_a_sandbox_that_breaks_is_noticed(health, tmp_path, monkeypatch):
    monkeypatch.setattr(health_module, "SANDBOX_TRUSTED_SECONDS", 0)
    health.settings = Settings(data_dir=tmp_path)
    assert readiness(health) == "ok"

    monkeypatch.setenv("PATH", str(tmp_path))
    assert readiness(health) == "The sandbox does not start."


@pytest.mark.parametrize(
    ("settings", "asked", "status"),
    [
        ({}, {}, 200),
        ({}, {"peer": "192.0.2.1"}, 401),
        ({}, {"x_forwarded_for": "127.0.0.1"}, 401),
        ({}, {"host": "flowkeeper.example.com"}, 401),
        (PUBLIC, {}, 401),
        ({"metrics_token": "dummy"}, {}, 401),
        ({"metrics_token": "dummy"}, {"authorization": "Bearer other"}, 401),
        ({"metrics_token": "dummy", **PUBLIC}, {"peer": "192.0.2.1", "authorization": "Bearer dummy"}, 200),
    ],
)
def test_who_may_read_the_metrics(health, settings, asked, status):
    health.settings = Settings(**settings)
    assert get(health, "/metrics", **asked).status_code == status
