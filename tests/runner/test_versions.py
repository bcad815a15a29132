"""Jobs get the versions that a project asks for, through the real installers and a mirror on loopback."""

import subprocess

import pytest

from flowkeeper.engine.projects import commands_for
from tests.support.projects import toolchain_of, write_files
from tests.support.version_mirror import URL, version_mirror

SOURCES = {"a.py": "", "a.js": "", "a.go": "", "a.rs": ""}
RUST = '[toolchain]\nchannel = "{}"\n'


@pytest.fixture
def mirror(tmp_path):
    with version_mirror(tmp_path / "go") as server:
        yield server


@pytest.fixture
def job(project, mirror):
    """Commits the files, and runs the test command, or the given ones."""

    def run(files, *commands, **config):
        if files:
            write_files(project.files, SOURCES | files)
            project.origin = project.commit("")
        present = {path: (project.files / path).read_text() for path in project.sh("git ls-files").split()}
        found = toolchain_of(present, **{"setup": []} | config)
        found = commands_for(found, [each.path for each in found.projects])
        own = {"setup": found.setup, "runtimes": found.runtimes, "env": found.env}
        return project.run(*commands or [found.test], settings=mirror.settings, **own)

    return run


def printed(result):
    assert result.problem is None, result.problem.message
    return [each.log.strip() for each in result.commands]


def names(result):
    return [each.name for each in result.versions]


def on_machine(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True, cwd="/").stdout.strip()


@pytest.mark.parametrize(
    ("files", "command", "name"),
    [
        ({".python-version": "3.77"}, "python3 -V", "Python 3.77.1"),
        ({".nvmrc": "lts/zinc"}, "npm -v", "Node 78.2.0"),
        ({"package.json": '{"engines": {"node": ">=78"}}'}, "node -v", "Node 78.2.0"),
        ({"go.mod": "module a\ngo 1.21\ntoolchain go1.777.0"}, "go version", "Go 1.777.0"),
        ({".go-version": "1.777"}, "go version", "Go 1.777.2"),
        ({"rust-toolchain.toml": RUST.format("1.777.0")}, "rustc -V", "Rust 1.777.0"),
    ],
)
def test_a_version_is_installed_once_for_a_projects_own_setup_and_its_jobs(job, mirror, files, command, name):
    first = job(files, "cat ~/at-setup", command, setup=f"{command} > ~/at-setup", test=command)
    mirror.requests.clear()
    again = job({}, command, setup=f"{command} > ~/at-setup", test=command)

    assert all(name.split()[1] in line for line in printed(first) + printed(again))
    assert (names(first), names(again), mirror.requests) == ([name], [name], [])


def test_an_agents_commands_cannot_reach_the_site_that_a_version_came_from(project, mirror):
    project.commit("echo 78 > .nvmrc")
    site = f"http://localhost:{mirror.server_port}"
    env = mirror.settings["sandbox_env"] | {"NODEJS_ORG_MIRROR": f"{site}/node"}
    given = {
        "runtimes": toolchain_of({".nvmrc": "78", "a.js": ""}, setup=[], test="node -v").runtimes,
        "env": {"NO_PROXY": "", "no_proxy": ""},
        "settings": {"sandbox_env": env, "private_hosts": "127.0.0.1"},
    }
    asking = f"curl -s {site}/asked"

    result = project.run(asking, setup=[asking], network="setup", registries_only=[], **given)

    assert names(result) == ["Node 78.2.0"] and "/asked" not in mirror.requests


def test_the_machines_versions_are_used_where_they_suit(job, mirror):
    rust = on_machine("rustc", "-V").split()[1]
    files = {
        ".nvmrc": on_machine("node", "-v"),
        "pyproject.toml": '[project]\nrequires-python = ">=3.8"',
        "go.mod": "module a\ngo 1.20",
        # rustup itself would look for a toolchain of this very name.
        "rust-toolchain": rust.rpartition(".")[0],
    }

    result = job(files, test="node -v && rustc -V && go version && python3 -V")

    assert all(name.split()[1] in printed(result)[0] for name in names(result))
    assert (len(result.versions), result.commands[0].exit_code, mirror.requests) == (4, 0, [])
    assert not any(each.problem for each in result.versions)


def test_a_new_pin_sets_up_again_and_a_kept_version_is_not_fetched_twice(job, mirror):
    config = {"test": "node -v"}
    seen = [printed(job({".nvmrc": pin}, **config))[0].split()[0] for pin in ("78.1", "79", "78.1.0")]

    assert seen == ["v78.1.0", "v79.0.0", "v78.1.0"]
    assert sum(path.endswith(".tar.gz") for path in mirror.requests) == 2


def test_each_project_of_a_monorepo_has_its_own(job):
    files = {"web/.nvmrc": "79", "web/src/a.js": "", "api/.nvmrc": "78", "old/.nvmrc": "system"}
    projects = [{"path": path, "setup": [], "test": "node -v"} for path in ("web", "api", "old")]
    commands = [f"cd {path} && node -v" for path in ("web/src", "/workspace/api", "old")]

    result = job(files, *commands, projects=projects)

    assert printed(result) == ["v79.0.0", "v78.2.0 lts Zinc", on_machine("node", "-v")]
    assert {(each.folder, each.name) for each in result.versions} >= {("web", "Node 79.0.0")}


def test_rusts_targets_are_installed_too(job):
    pin = RUST.format("1.777.0") + 'targets = ["wasm32-unknown-unknown"]'

    result = job({"rust-toolchain.toml": pin}, test="rustup target list --installed")

    assert (printed(result), result.versions[0].problem) == (["wasm32-unknown-unknown"], "")


@pytest.mark.parametrize(
    ("path", "text", "command", "parts"),
    [
        (
            ".python-version",
            "3.78",
            "pytest",
            ["Python `3.78`", "UV_PYTHON_INSTALL_MIRROR", "python: system"],
        ),
        (".nvmrc", "20.99", "npm test", ["Node `20.99`", "No such version", "NODEJS_ORG_MIRROR"]),
        (".nvmrc", "77", "npm test", ["does not have the checksum"]),
        (".nvmrc", "twenty", "npm test", ["`twenty`", "not a version"]),
        ("go.mod", "module a\ngo 1.778", "go test", ["Go `>=1.778`", "GOPROXY"]),
        ("rust-toolchain.toml", RUST.format("1.80.9"), "cargo test", ["Rust `1.80.9`", "RUSTUP_DIST_SERVER"]),
    ],
)
def test_a_version_that_does_not_exist_stops_the_job_before_any_command(job, path, text, command, parts):
    result = job({path: text}, test=command)

    assert (result.problem.cause, result.commands) == ("toolchain", [])
    assert [part for part in [f"`{path}` asks for", *parts] if part not in result.problem.message] == []


def test_the_configuration_or_a_tools_own_variable_overrules_a_pin(job, mirror):
    files = {".nvmrc": "80", ".go-version": "1.778"}

    result = job(
        files, test="node -v && go version", versions={"node": "system"}, env={"GOTOOLCHAIN": "local"}
    )

    assert (printed(result)[0].split()[0], mirror.requests) == (on_machine("node", "-v"), [])


def test_the_machines_versions_replace_those_out_of_reach(job, mirror):
    mirror.files.clear()
    go = on_machine("go", "env", "GOVERSION")
    python = on_machine("/usr/bin/python3", "-V").split()[1].rpartition(".")[0]
    files = {
        ".tool-versions": f"python {python}.39\nnodejs 16.0.1",
        "go.mod": f"module a\ngo 1.21\ntoolchain {go.rpartition('.')[0]}.39",
        "rust-toolchain.toml": RUST.format("1.70.9"),
    }

    result = job(files, test="python3 -V && node -v && go version && cargo -V", env={"GOPROXY": f"{URL}/go"})

    machine = [f"Python {python}.", on_machine("node", "-v"), go, on_machine("cargo", "-V")]
    assert [each for each in machine if each not in printed(result)[0]] == []
    assert [f"{each.name} is used in its place" in each.problem for each in result.versions] == [True] * 4
    # Another patch of a pinned Python is no reason to set up again, or to doubt a failure.
    assert [(each.may_come, each.is_harmless) for each in result.versions] == [
        (False, True),
        *[(True, False)] * 3,
    ]


@pytest.mark.parametrize(
    ("path", "text", "command"), [(".python-version", "3.11.99", "pytest"), (".nvmrc", "20.99", "npm test")]
)
def test_a_slip_in_the_last_number_is_known_with_the_releases_out_of_reach(job, mirror, path, text, command):
    mirror.files.clear()

    assert "Correct the file if it is wrong." in job({path: text}, test=command).problem.message


@pytest.mark.parametrize("is_patch", [False, True])
def test_a_setup_that_fails_with_another_version_says_so_and_blames_no_patch(job, mirror, is_patch):
    mirror.files.clear()
    pin = on_machine("node", "-v").rpartition(".")[0] + ".39" if is_patch else "16.0.1"

    problem = job({".nvmrc": pin}, setup="node -e 'process.exit(3)'", test="node -v").problem

    assert (problem.cause, problem.failed_key) == ("setup", "setup" if is_patch else None)
    assert f"`.nvmrc` asks for Node `{pin}`" in problem.message


def test_versions_too_old_for_the_reporters_are_not_installed(job, mirror):
    files = {".python-version": "2.7.18", ".nvmrc": "lts/dubnium", "rust-toolchain": "1.41.0"}

    result = job(files, test="python3 -V && node -v && cargo -V")

    needs = [each.problem.partition("Flowkeeper needs ")[2].partition(" or")[0] for each in result.versions]
    assert needs == ["Python 3.8", "Node 14", "Rust 1.63"]
    assert not any(each.may_come for each in result.versions)
    assert (result.commands[0].exit_code, mirror.requests) == (0, [])


def test_a_patch_that_uv_lacks_gives_its_series_and_an_unused_language_only_a_warning(job):
    result = job({".nvmrc": "80", "package.json": "{}", ".python-version": "3.77.0"}, test="python3 -V")

    assert printed(result) == ["3.77.1 cpython"]
    assert [f"{each.name} is used in its place" in each.problem for each in result.versions] == [True, True]
