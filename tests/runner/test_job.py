import socket
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path

import pytest

from flowkeeper.engine.protocol import CommandSpec, Guidance
from tests.support.loopback import fetch, recording_server

RUN_ONE_JOB = """
import sys
from pathlib import Path
from flowkeeper.engine.protocol import CommandSpec, Guidance
from flowkeeper.runner.job import Runner
from flowkeeper.settings import Settings
runner = Runner(Settings(data_dir=sys.argv[1], sandbox=sys.argv[2]))
runner.run(CommandSpec.model_validate_json(input()), Path(sys.argv[3]), lambda _: Guidance())
"""


class Sleeper:
    """A command that the host can find among its processes."""

    def __init__(self):
        self.name = uuid.uuid4().hex
        self.command = f"(exec -a {self.name} sleep 600)"

    def lives(self):
        for path in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if (path / "cmdline").read_bytes().startswith(self.name.encode()):
                    return True
        return False

    def wait_until(self, *, alive):
        while self.lives() != alive:
            time.sleep(0.02)


def test_every_command_is_run_and_reported_with_a_clipped_log(project):
    project.commit("echo a > file")

    failed, passed = project.run("seq 100000; exit 2", "echo fine").commands

    assert (failed.exit_code, passed.exit_code, passed.log) == (2, 0, "fine\n")
    assert failed.log.startswith("1\n2\n") and failed.log.endswith("100000\n")
    assert len(failed.log) < 8100


def test_a_missing_program_is_named_before_setup_runs(project):
    project.commit("echo a > file")

    problem = project.run("true", needs=["sh", "no-such-tool"], setup=["false"]).problem

    assert problem.cause == "toolchain"
    assert "needs `no-such-tool`," in problem.message and "FLOWKEEPER_SANDBOX_PATHS" in problem.message


def test_a_missing_commit_or_sandbox_is_a_problem(project, monkeypatch):
    project.commit("echo a > file")

    assert project.run("true", commit="1" * 40).problem.cause == "git"
    monkeypatch.setenv("PATH", str(project.files))
    problem = project.run("true").problem
    assert problem.cause == "sandbox" and "apt-get install bubblewrap" in problem.message


def test_a_setup_that_hangs_runs_out_of_time(project):
    project.commit("echo a > file")

    problem = project.run("true", setup=["sleep 600"], seconds=3).problem

    assert problem.cause == "time"
    assert "3 seconds" in problem.message


@pytest.mark.parametrize("phase", ["setup", "command"])
def test_cancelling_ends_the_job_and_its_processes(any_project, phase):
    any_project.commit("echo a > file")
    sleeper = Sleeper()
    command = f"{sleeper.command} & wait"

    result = any_project.run(
        command,
        setup=[command] if phase == "setup" else [],
        heartbeat=lambda _: Guidance(cancel=sleeper.lives()),
    )

    assert result.problem.cause == "cancelled"
    sleeper.wait_until(alive=False)


def test_a_killed_runner_leaves_no_process_and_its_files_are_cleared_later(any_project):
    project, sleeper = any_project, Sleeper()
    project.commit("echo a > file")
    spec = CommandSpec(commands=[f"touch left-behind; {sleeper.command} & wait"], **project.spec())
    command = [sys.executable, "-c", RUN_ONE_JOB, project.data, project.sandbox, project.bare]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        with process.stdin:
            process.stdin.write(spec.model_dump_json().encode())
        sleeper.wait_until(alive=True)
        process.kill()

    sleeper.wait_until(alive=False)
    left = "workspaces/jobs/*/job/workspace/left-behind"
    assert list(project.data.glob(left))
    project.output("true")
    assert not list(project.data.glob(left))


def test_services_of_both_kinds_stay_up_on_the_sandboxs_own_loopback(project):
    project.commit("echo served > file")
    serve = "python3 -m http.server --bind 127.0.0.1"
    # The host holds this port, so the service could not have it on a shared loopback.
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        daemon = f"setsid {serve} 8001 & until curl -s localhost:8001; do sleep 0.05; done"

        log = project.output(
            f"curl -sS localhost:8001/file localhost:{port}/file",
            services=[daemon, f"exec {serve} {port} &> log"],
        )

    assert log == "served\nserved\n"


def test_a_service_that_fails_is_a_problem(project):
    project.commit("echo a > file")

    problem = project.run("true", services=["echo no database; exit 1"]).problem

    assert (problem.cause, problem.log) == ("setup", "no database\n")


def test_each_phase_reaches_only_its_own_hosts(project):
    with recording_server() as server:

        def visit(phase):
            urls = [
                f"http://{host}:{server.server_port}/{phase}-{host}" for host in ("localhost", "127.0.0.1")
            ]
            return "; ".join([*(fetch(url) for url in urls), "true"])

        def reached(**fields):
            server.requests.clear()
            project.output(
                visit("work"), setup=["sh install"], settings={"private_hosts": "127.0.0.1"}, **fields
            )
            return server.requests

        download = fetch(f"http://localhost:{server.server_port}/origin")
        project.commit(f'echo "{download}" > install')
        assert reached() == ["/origin"]
        assert reached(network="setup") == ["/work-localhost"]
        assert reached(hosts=["127.0.0.1"]) == ["/work-127.0.0.1"]
        project.commit(f'echo "{visit("again")}" > install')
        assert reached() == ["/again-localhost"]


def test_a_setup_that_was_kept_from_a_host_says_so(project):
    project.commit("echo a > file")
    with recording_server() as server:
        problem = project.run("true", setup=[fetch(f"http://localhost:{server.server_port}/", "-f")]).problem

    assert "reaching localhost" in problem.message and "FLOWKEEPER_PRIVATE_HOSTS" in problem.message


def test_nothing_that_setup_started_outlives_it(project):
    project.commit("echo a > file")
    project.commit("echo b > file")
    sleeper = Sleeper()

    log = project.output("cat /proc/[0-9]*/comm", setup=[f"setsid bash -c '{sleeper.command}' &"])

    assert "sleep" not in log
    assert not sleeper.lives()
