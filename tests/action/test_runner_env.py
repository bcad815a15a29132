import json
import os
import socket
from pathlib import Path

import pytest

from flowkeeper.action.runner_env import runner_settings
from flowkeeper.engine.protocol import CommandSpec
from flowkeeper.runner.job import Runner
from flowkeeper.sandbox import probe
from flowkeeper.settings import SettingsError
from tests.support.loopback import recording_server
from tests.support.runner_project import Project

pytestmark = pytest.mark.fast

SECRET = "dummy-secret"


def put(path, text=SECRET):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


class Machine:
    """A runner's folders and variables."""

    def __init__(self, root, monkeypatch):
        self.root, self.home, self.runner = root, root / "home", root / "opt/runner"
        self.temp, self.tools = self.runner / "_work/_temp", self.runner / "_work/_tool"
        self.workspace = self.runner / "_work/shop/shop"
        self._monkeypatch = monkeypatch
        for folder in (self.home, self.temp, self.workspace, root / "project"):
            folder.mkdir(parents=True)
        put(self.runner / ".runner")
        for name in [name for name in os.environ if name != "LD_LIBRARY_PATH"]:
            monkeypatch.delenv(name)
        self.export(PATH="/usr/bin:/bin", HOME=self.home, RUNNER_TEMP=self.temp)
        self.export(RUNNER_TOOL_CACHE=self.tools, GITHUB_WORKSPACE=self.workspace)
        self.project = Project(root / "project", "bubblewrap")
        self.project.commit("touch file")

    def export(self, **variables):
        for name, value in variables.items():
            self._monkeypatch.setenv(name, str(value))

    def output(self, command, **fields):
        spec = CommandSpec(commands=[command], **self.project.spec(**fields))
        result = Runner(runner_settings(os.environ)).run(spec, self.project.bare, self.project.heartbeat)
        assert result.problem is None
        return result.commands[0].log


@pytest.fixture
def machine(tmp_path, monkeypatch):
    return Machine(tmp_path, monkeypatch)


def test_the_toolchains_of_setup_actions_work_with_their_variables(machine):
    python, java = machine.tools / "Python/3.13.1/x64", machine.tools / "Java/21/x64"
    zig, pnpm = machine.tools / "zig/0.14/x64", machine.home / "setup-pnpm/node_modules"
    put(python / "bin/python3", '#!/bin/sh\ncat "$LD_LIBRARY_PATH/version"')
    put(python / "lib/version", "3.13\n")
    put(java / "bin/java", '#!/bin/sh\ncat "$JAVA_HOME/release"')
    put(java / "release", "21\n")
    put(zig / "zig", "#!/bin/sh\necho zig $GOTOOLCHAIN")
    put(machine.home / "go/bin/linter", "#!/bin/sh\necho linter")
    put(pnpm / ".bin/pnpm", f"#!/bin/sh\ncat {pnpm}/pnpm/name")
    put(pnpm / "pnpm/name", "pnpm\n")
    path = f"{zig}:{python}/bin:{python}:{pnpm}/.bin:{machine.home}/go/bin:/usr/bin:/bin"
    machine.export(PATH=path, JAVA_HOME=java, PNPM_HOME=pnpm / ".bin", GOTOOLCHAIN="local")
    machine.export(LD_LIBRARY_PATH=f"{python}/lib:{machine.workspace}/lib", GOROOT=machine.root / "gone")

    seen = machine.output(f"python3; java; zig; linter; pnpm; echo ${{GOROOT-unset}}; touch {zig}/x")

    assert seen.startswith("3.13\n21\nzig local\nlinter\npnpm\nunset\n")
    assert "Read-only" in seen
    assert runner_settings(os.environ).data_dir.parent == machine.temp


def test_no_secret_of_the_runner_shows_even_beneath_a_folder_that_does(machine):
    files = {
        f"GITHUB_{name}": machine.root / "opt" / name for name in ("ENV", "OUTPUT", "PATH", "STEP_SUMMARY")
    }
    logins = [machine.home / name for name in (".npmrc", ".cargo/credentials.toml", ".npm/_logs/debug.log")]
    own = [machine.runner / ".credentials", machine.temp / "git.config", machine.workspace / ".git/config"]
    for path in [*files.values(), *logins, *own, machine.home / ".m2/settings.xml"]:
        put(path)
    for path in (".cargo/registry/crate", ".npm/_cacache/package", ".m2/repository/jar"):
        put(machine.home / path, "harmless")
    put(machine.root / "opt/shown", "harmless")
    put(machine.workspace / "bin/node", "#!/bin/sh")
    put(machine.workspace / "package.json")
    tokens = ["ACTIONS_ID_TOKEN_REQUEST_TOKEN", "ACTIONS_RUNTIME_TOKEN", "GITHUB_TOKEN", "JAVA_HOME_TOKEN"]
    machine.export(**files, **dict.fromkeys(tokens, SECRET), PATH=f"{machine.workspace}/bin:/usr/bin:/bin")
    machine.export(FLOWKEEPER_SANDBOX_PATHS=machine.root / "opt", DOCKER_HOST=f"unix://{machine.root}/opt/d")
    machine.export(JAVA_HOME=machine.runner, PIP_CACHE_DIR=machine.home, UV_CACHE_DIR=machine.temp)
    machine.export(GOCACHE=machine.home / ".cargo", RUNNER_ENVIRONMENT="github-hosted")

    with socket.socket(socket.AF_UNIX) as docker, pytest.MonkeyPatch.context() as patch:
        patch.chdir(machine.root / "opt")
        docker.bind("d")
        seen = machine.output(
            f"grep -rhos -e {SECRET} -e harmless {machine.root} ~; env | grep {SECRET};"
            f"[ ! -S {machine.root}/opt/d ] || echo socket",
            setup=["true"],
        )

    assert seen.split() == ["harmless"] * 4


@pytest.mark.parametrize("overlays", [["unshare"], probe.OVERLAYS[::-1], []])
def test_setup_uses_restored_caches_and_nothing_writes_to_them(machine, monkeypatch, overlays):
    monkeypatch.setattr(probe, "OVERLAYS", overlays)
    caches = {".cache/uv": machine.temp / "uv, restored", "go/pkg/mod": machine.home / "go/pkg/mod"}
    for folder in caches.values():
        put(folder / "kept", "restored\n")
        put(folder / "stale", "restored\n")
    machine.export(UV_CACHE_DIR=caches[".cache/uv"], RUNNER_ENVIRONMENT="github-hosted")
    each = f"for place in {' '.join(caches)}; do cd ~/$place && %s || exit; done"

    setup = [each % "cp kept new && echo changed >> kept && rm stale"]
    runs = [machine.output(each % "cat * && echo poison > kept", setup=setup) for _ in range(2)]

    assert runs == ["restored\nchanged\nrestored\n" * 2] * 2
    for folder in caches.values():
        assert {path.name: path.read_text() for path in folder.iterdir()} == dict.fromkeys(
            ["kept", "stale"], "restored\n"
        )


@pytest.mark.parametrize("kind", ["self-hosted", ""])
def test_a_runner_that_may_be_shared_shows_only_the_caches_that_are_named(machine, kind):
    pnpm = machine.home / ".local/share/pnpm"
    for path in (
        machine.home / ".m2/repository/jar",
        machine.home / "go/pkg/mod/module",
        pnpm / "store/file",
    ):
        put(path)
    put(pnpm / "pnpm", "harmless")
    put(machine.home / ".cache/pip/wheel", "harmless")
    machine.export(RUNNER_ENVIRONMENT=kind, PNPM_HOME=pnpm, PATH=f"{pnpm}:/usr/bin:/bin")
    machine.export(FLOWKEEPER_SANDBOX_CACHES=json.dumps({".cache/pip": f"{machine.home}/.cache/pip"}))

    seen = machine.output(f"grep -rhos -e {SECRET} -e harmless {machine.root} ~", setup=["true"])

    assert seen.split() == ["harmless"] * 2


def test_only_the_ports_of_services_and_of_the_input_are_forwarded(machine):
    with recording_server() as service, recording_server() as listed, recording_server() as other:
        ports = {"5432": str(service.server_port), "80": str(service.server_port)}
        services = {"db": {"id": "1", "network": "n", "ports": ports}, "quiet": {"id": "2"}}
        machine.export(FLOWKEEPER_ACTION_SERVICES=json.dumps(services))
        machine.export(FLOWKEEPER_ACTION_PORTS=f" {listed.server_port},\n")
        asked = [5432, service.server_port, listed.server_port, other.server_port]

        seen = machine.output("; ".join(f"curl -s localhost:{port}/{port}; echo $?" for port in asked))

    assert seen.split() == ["served0", "served0", "served0", "7"]
    assert (service.requests, other.requests) == (["/5432", f"/{service.server_port}"], [])


@pytest.mark.parametrize("services", ["", "null", "{}"])
def test_a_job_without_services_forwards_nothing(machine, services):
    machine.export(FLOWKEEPER_ACTION_SERVICES=services)

    assert runner_settings(os.environ).sandbox_ports == ""


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("FLOWKEEPER_ACTION_PORTS", "5432 postgres", "'postgres'"),
        ("FLOWKEEPER_ACTION_PORTS", "80", "from 1024"),
        ("FLOWKEEPER_ACTION_SERVICES", "Object", "toJSON"),
        ("RUNNER_TEMP", Path(), "GitHub Actions"),
    ],
)
def test_bad_input_is_named(machine, name, value, message):
    machine.export(**{name: value})

    with pytest.raises(SettingsError, match=message):
        runner_settings(os.environ)
