"""deploy/: each file through its real linter, and the real sandbox under each system-call filter."""

import json
import os
import re
import shutil
import subprocess
import sys
from itertools import permutations
from pathlib import Path

import pytest

from flowkeeper.runner.images.registry import TOOLS
from flowkeeper.sandbox.probe import probe
from flowkeeper.settings import Settings
from tests.support.conda import conda_program

DEPLOY = Path(__file__).parents[2] / "deploy"
UNITS = ["flowkeeper.service", "flowkeeper-worker.service"]
CLUSTER = ["compose.yml", "compose.cluster.yml"]


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, **options)


def change(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


@pytest.fixture
def folder(tmp_path):
    """A copy, filled in as docs/deploy.md says."""
    copy = shutil.copytree(DEPLOY, tmp_path / "deploy", ignore=shutil.ignore_patterns("*.env"))
    shutil.copy(copy / "settings.env.example", copy / "settings.env")
    (copy / ".env").write_text(f"DATABASE_PASSWORD=dummy\nENCRYPTION_KEY={'a1' * 32}\n")
    return copy


def compose(folder, files):
    options = [f"--file={name}" for name in files]
    program = conda_program("docker-compose", "5.5.1")
    return run(program, *options, "config", "--format=json", cwd=folder, env={"HOME": str(folder)})


def test_the_dockerfile_passes_hadolint(folder):
    lint = Path(sys.executable).with_name("hadolint"), folder / "Dockerfile"
    passed = run(*lint)
    assert (passed.returncode, passed.stdout) == (0, "")

    change(folder / "Dockerfile", "USER 10001", "USER root")
    assert "DL3002" in run(*lint).stdout


@pytest.mark.parametrize("file", [DEPLOY / "Dockerfile", DEPLOY.parent / "docs/deploy.md"])
def test_a_deployment_installs_the_programs_that_jobs_run(file):
    [packages] = re.findall(r"apt-get install (.*)", file.read_text())
    assert {"bubblewrap", "curl", "git", *TOOLS} <= set(packages.split())


def test_the_installer_passes_shellcheck(folder):
    lint = conda_program("shellcheck", "0.11.0"), folder / "install"
    assert run(*lint).stdout == ""

    change(folder / "install", '"$target"', "$target")
    assert "SC2086" in run(*lint).stdout


def test_compose_gives_serve_and_every_worker_the_same_confinement(folder):
    alone, cluster = compose(folder, CLUSTER[:1]), compose(folder, CLUSTER)
    assert (alone.stderr, cluster.stderr) == ("", "")
    [single], services = json.loads(alone.stdout)["services"].values(), json.loads(cluster.stdout)["services"]
    serve, worker = services["flowkeeper"], services["worker"]

    for each in (single, serve, worker):
        assert (each["cap_drop"], each["read_only"], each.get("privileged")) == (["ALL"], True, None)
        assert each["security_opt"] == single["security_opt"]
        assert each["stop_grace_period"] == "6m0s" and Settings().drain_seconds < 6 * 60
    assert "seccomp=./seccomp.json" in single["security_opt"]
    assert [port["host_ip"] for port in serve["ports"]] == ["127.0.0.1"]
    assert "ports" not in worker and "ports" not in services["database"]
    assert [volume.get("source") for volume in worker["volumes"]] == [None]
    assert worker["environment"] == serve["environment"]
    assert serve["environment"]["FLOWKEEPER_ENCRYPTION_KEY"] == "a1" * 32
    assert not Settings(database_url=worker["environment"]["FLOWKEEPER_DATABASE_URL"]).database_file


def test_compose_refuses_a_missing_password_and_an_unknown_key(folder):
    for given, missing in permutations(["DATABASE_PASSWORD", "ENCRYPTION_KEY"]):
        (folder / ".env").write_text(f"{given}=dummy\n")
        assert f"Put {missing} in deploy/.env" in compose(folder, CLUSTER).stderr

    change(folder / "compose.yml", "read_only", "readonly")
    assert "readonly" in compose(folder, CLUSTER[:1]).stderr


@pytest.mark.parametrize("unit", UNITS)
def test_the_unit_passes_systemds_check(folder, unit):
    # It checks that the program exists.
    change(folder / unit, "/opt/flowkeeper/bin", str(Path(sys.executable).parent))
    verify = "systemd-analyze", "verify", "--recursive-errors=no", folder / unit
    passed = run(*verify)
    assert (passed.returncode, passed.stderr) == (0, "")

    change(folder / unit, "ProtectSystem=strict", "ProtectSystem=strickt")
    assert "strickt" in run(*verify).stderr


def test_the_units_differ_only_in_what_they_run():
    serve, worker = (set((DEPLOY / unit).read_text().splitlines()) for unit in UNITS)
    differing = {line.partition("=")[0] for line in serve ^ worker}
    assert differing == {"Description", "ExecStart", "StateDirectory", "Environment"}


def test_every_variable_is_a_setting():
    files = [file for file in DEPLOY.iterdir() if not file.name.endswith(".env")]
    named = {name.lower() for file in files for name in re.findall(r"FLOWKEEPER_(\w+)", file.read_text())}
    assert "worker_port" in named and named <= set(Settings.model_fields)


def calls_in(names):
    groups = [name for name in names if name.startswith("@")]
    listing = run("systemd-analyze", "syscall-filter", *groups).stdout if groups else ""
    members = re.findall(r"(?m)^ +([@\w-]+)$", listing)
    return {*names, *(calls_in(members) if members else ())} - set(groups)


def profile_of_unit():
    allowed = set()
    for refuses, names in re.findall(r"(?m)^SystemCallFilter=(~?)(.*)", (DEPLOY / UNITS[0]).read_text()):
        allowed = (allowed.difference if refuses else allowed.union)(calls_in(names.split()))
    rule = {"action": "SCMP_ACT_ALLOW", "names": sorted(allowed)}
    return {"defaultAction": "SCMP_ACT_ERRNO", "defaultErrnoRet": 38, "syscalls": [rule]}


@pytest.mark.parametrize("source", ["seccomp.json", UNITS[0]])
def test_the_sandbox_works_under_the_filter(tmp_path, source):
    profile = json.dumps(profile_of_unit()) if source in UNITS else (DEPLOY / source).read_text()
    environment = os.environ | {"FLOWKEEPER_DATA_DIR": str(tmp_path)}

    def sandbox_under(profile):
        done = run(sys.executable, "-m", "tests.deploy.seccomp", input=profile, env=environment)
        return (done.stdout + done.stderr).strip()

    assert sandbox_under(profile) == probe(Settings(data_dir=tmp_path)).workspaces
    assert "pivot_root" in sandbox_under(profile.replace('"pivot_root"', '"read"'))
    assert not re.search(r'"(bpf|keyctl|io_uring_setup|userfaultfd|perf_event_open|init_module)"', profile)
