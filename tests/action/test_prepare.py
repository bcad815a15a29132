import hashlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.conda import conda_program
from tests.support.projects import write_files

PREPARE = Path(__file__).parents[2] / "action/prepare"


@pytest.fixture
def prepare(tmp_path):
    """`programs` stand in for the system's, so that no test changes this machine."""
    (tmp_path / "bin").mkdir()

    def prepare(programs=None, **variables):
        refusing = dict.fromkeys(["apt-get", "sysctl", "apparmor_parser"], "exit 1")
        for name, body in {"sudo": 'shift; exec "$@"', **refusing, **(programs or {})}.items():
            (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{body}\n")
            (tmp_path / "bin" / name).chmod(0o755)
        env = {name: value for name, value in os.environ.items() if not name.startswith("FLOWKEEPER_")}
        env |= {"RUNNER_TEMP": f"{tmp_path}/a temp", "GITHUB_OUTPUT": f"{tmp_path}/output"}
        env |= {"PATH": f"{tmp_path}/bin:{env['PATH']}", **variables}
        return subprocess.run([PREPARE], env=env, capture_output=True, text=True)

    return prepare


def test_the_script_passes_shellcheck():
    subprocess.run([conda_program("shellcheck", "0.11.0"), PREPARE], check=True)


def test_requirements_are_installed_once_and_the_program_ignores_the_jobs_modules(prepare, tmp_path):
    (tmp_path / "typer.py").write_text("raise SystemExit('the repository ran')")
    job = {"PYTHONPATH": str(tmp_path), "UV_SYSTEM_PYTHON": "1", "UV_CACHE_DIR": f"{tmp_path}/saved"}

    first, second = prepare(**job), prepare(**job)

    assert (first.returncode, second.returncode) == (0, 0), first.stderr + second.stderr
    assert "Installing" in first.stdout and second.stdout == ""
    program = (tmp_path / "output").read_text().splitlines()[-1].removeprefix("flowkeeper=")
    assert b"bugfix" in subprocess.check_output([program, "flows"], env=os.environ | job, cwd=tmp_path)
    assert not (tmp_path / "saved").exists()


@pytest.mark.parametrize(
    ("kind", "remedy", "asked"),
    [
        ("github-hosted", "sysctl", "apparmor_restrict_unprivileged_userns=0"),
        ("self-hosted", "apparmor_parser", "bin/bwrap flags=(unconfined) { userns, }"),
    ],
)
def test_a_blocked_sandbox_gets_the_remedy_for_its_runner(prepare, tmp_path, kind, remedy, asked):
    record = tmp_path / "record"
    programs = {"bwrap": f"test -e {record}", remedy: f'echo "$*" "$([ $# = 1 ] && cat)" > {record}'}

    done = prepare(programs, RUNNER_ENVIRONMENT=kind, FLOWKEEPER_ACTION_PYTHON=sys.executable)

    assert done.returncode == 0, done.stderr
    assert asked in record.read_text()


def test_a_sandbox_that_stays_blocked_fails_the_step_with_the_cause(prepare, tmp_path):
    done = prepare({"bwrap": "echo no namespaces >&2; exit 1"}, FLOWKEEPER_ACTION_PYTHON=sys.executable)

    assert done.returncode == 1
    assert "no namespaces" in done.stderr and "won't start" in done.stderr and "Traceback" not in done.stderr
    assert not (tmp_path / "output").exists()


def test_a_sandbox_that_is_prepared_during_the_install_fails_the_step_too(prepare, tmp_path):
    home = tmp_path / "a temp/flowkeeper"
    pins = hashlib.sha256(PREPARE.parents[1].joinpath("requirements/run.txt").read_bytes()).hexdigest()
    write_files(home, {"venv/pins": f"{pins}  -", "venv/bin/python": "#!/bin/sh", "uv/bin/uv": "#!/bin/sh"})
    for program in home.glob("*/bin/*"):
        program.chmod(0o755)

    done = prepare({"bwrap": "exit 1"})

    assert done.returncode == 1 and "won't start" in done.stderr
    assert not (tmp_path / "output").exists()


def test_a_missing_interpreter_is_named(prepare):
    done = prepare(FLOWKEEPER_ACTION_PYTHON="/no/python")

    assert done.returncode == 1
    assert "no interpreter at /no/python" in done.stderr
