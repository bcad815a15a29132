"""In a process of its own, since logging is global."""

import json
import os
import pty
import subprocess
import sys

import pytest

SCRIPT = """
import logging, os, threading, warnings
import dbos._logger, pydantic, sqlalchemy, structlog, uvicorn
from flowkeeper.settings import Settings
from flowkeeper.telemetry import logs
from tests.support.engine import World

secret, finding, key = os.environ["SECRET"], os.environ["FINDING"], os.environ["KEY"]
logs.configure(Settings(metrics_token=secret))
dbos._logger.init_logger()
uvicorn.Config(None, log_config=None, access_log=False)
log = structlog.get_logger()

def fail(event, action):
    try:
        action()
    except Exception as error:
        log.exception(event)
        return error

def choke(text):
    raise ExceptionGroup("several", [KeyError(text)])

log.info("ours", nested={"value": [secret]}, url=f"postgresql://user:{key}@host/name")
logging.getLogger("uvicorn.error").warning(f"GET /setup/{key}/created and /artifacts/ab12/{key}/x")
logging.getLogger("httpx").info("unwanted")
logging.getLogger("dbos").error("from dbos %s", secret, exc_info=ValueError(secret))
warnings.warn(secret)
fail("model", lambda: pydantic.TypeAdapter(int).validate_python(finding))
connection = sqlalchemy.create_engine("sqlite://").connect()
error = fail("query", lambda: connection.exec_driver_sql("? ?", (finding,)))
logging.getLogger("dbos").warning(f"retrying: {error}")
for flow in ("bugfix", "secfix"):
    with logs.about_task("chores", "task"):
        logs.about_delivery("guid")
        world = World(flow=flow)
        world.run_until("agent")
        logs.about_run(world.run, job="job")
        said = finding if flow == "secfix" else "ordinary"
        fail(flow, lambda: choke(said))
        log.warning("turned down", error=said)
logs.about_run(world.run)
log.info("afterwards")
thread = threading.Thread(target=choke, args=[secret])
thread.start()
thread.join()
choke(secret)
"""
PRIVATE = {"SECRET": 'dummy-"secret"-value', "FINDING": "an-injection-in-login", "KEY": "k3y" * 8}


@pytest.fixture(scope="module")
def written():
    return subprocess.run(
        [sys.executable, "-c", SCRIPT], env=os.environ | PRIVATE, capture_output=True
    ).stderr


@pytest.fixture
def entries(written):
    return {entry["event"]: entry for entry in map(json.loads, written.splitlines())}


def test_nothing_private_is_written(written, entries):
    for private in ("dummy-", PRIVATE["FINDING"], PRIVATE["KEY"], "unwanted"):
        assert private.encode() not in written
    assert "GET /setup/[redacted]/created and /artifacts/ab12/[redacted]/x" in entries


def test_libraries_and_uncaught_errors_join_the_stream(entries):
    assert entries["from dbos [redacted]"]["logger"] == "dbos"
    assert "syntax error" in entries["query"]["exception"]
    for event in ("a thread failed", "the process failed"):
        assert "in choke" in entries[event]["exception"] and "KeyError" in entries[event]["exception"]


def test_a_tasks_ids_are_on_its_entries_and_no_others(entries):
    ids = {"queue": "chores", "delivery": "guid", "run": "run", "stage": "analyze", "job": "job"}

    assert entries["bugfix"].items() >= ids.items()
    assert entries["afterwards"].keys() == {"event", "level", "timestamp"}


def test_only_a_confidential_runs_errors_lose_their_messages(entries):
    assert "KeyError: 'ordinary'\n" in entries["bugfix"]["exception"]
    assert "KeyError\n" in entries["secfix"]["exception"]


def test_a_terminal_gets_readable_lines():
    reader, terminal = pty.openpty()
    script = SCRIPT.partition("logging.getLogger")[0]
    subprocess.run([sys.executable, "-c", script], env=os.environ | PRIVATE, stderr=terminal, check=True)
    shown = os.read(reader, 10_000).decode()
    os.close(reader), os.close(terminal)

    assert "ours" in shown and "[redacted]" in shown and '"event"' not in shown
