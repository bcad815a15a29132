"""A service that dies or never gets ready stops the job."""

import pytest

from flowkeeper.runner import services

# Listens, and ends once the job's own command has made the file.
SERVER = """
import os, socket, sys, time
listener = socket.create_server(("127.0.0.1", 8001))
while not os.path.exists("/tmp/die"):
    time.sleep(0.02)
print("out of connections", flush=True)
sys.exit(int(sys.argv[1]))
"""


@pytest.fixture
def project(project, monkeypatch):
    monkeypatch.setattr(services, "LISTENING_SECONDS", 0.1)
    (project.files / "server.py").write_text(SERVER)
    project.commit("")
    return project


@pytest.mark.parametrize(
    ("service", "what"),
    [
        ("python3 server.py 3", "exited with status 3"),
        ("python3 server.py 0", "has stopped running"),
        ("python3 server.py 3 &", "has stopped running"),
        ("setsid -f python3 server.py 3", "has stopped running"),
    ],
)
def test_a_service_that_dies_during_the_job_stops_it(project, service, what):
    problem = project.run("touch /tmp/die; sleep 600", services=[service]).problem

    assert (problem.cause, problem.log) == ("setup", "out of connections\n")
    assert f"`{service}` {what}" in problem.message


def test_a_service_that_dies_stops_an_agent(project):
    problem = project.agent("touch /tmp/die; sleep 600", services=["python3 server.py 3"]).problem

    assert (problem.cause, problem.log) == ("setup", "out of connections\n")


def test_a_background_service_that_dies_as_it_starts_is_found_before_the_work(project):
    result = project.run("true", services=["(sleep 0.3; echo bad option; exit 1) &"])

    assert (result.problem.log, result.commands) == ("bad option\n", [])


@pytest.mark.parametrize(
    "service", ["echo waiting; sleep 600", "until false; do echo waiting; sleep 0.1; done"]
)
def test_a_service_that_never_gets_ready_stops_the_job(project, monkeypatch, service):
    monkeypatch.setattr(services, "MAX_WAIT_SECONDS", 1)

    problem = project.run("true", services=[service]).problem

    assert "neither ended nor listened" in problem.message
    assert problem.log.startswith("waiting\n")


def test_steps_that_end_and_workers_with_no_socket_are_fine(project, monkeypatch):
    monkeypatch.setattr(services, "QUIET_SECONDS", 0.3)
    listed = [
        "echo a > /tmp/a & wait",
        "python3 server.py 0",
        "true && echo 2>&1",
        "sleep 600",
        "sleep 600 &",
    ]

    assert project.output("sleep 1.5; cat /tmp/a", services=listed) == "a\n"
