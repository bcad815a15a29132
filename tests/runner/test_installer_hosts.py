"""A project with no dependency gets its first, from the real registries."""

import pytest

from flowkeeper.engine.toolchain import Linter
from tests.support.loopback import fetch, recording_server
from tests.support.projects import write_files

CARGO_TOML = '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\n'


def test_go_can_add_a_module_and_check_its_sum(project):
    project.commit("printf 'module example.com/shop\\n\\ngo 1.19\\n' > go.mod")
    add, setup = "go get golang.org/x/sync@v0.2.0 && cat go.sum", ["go mod download"]

    assert "golang.org/x/sync v0.2.0 h1:" in project.output(add, setup=setup, network="setup")
    assert project.run(add, setup=setup).commands[0].exit_code != 0
    assert project.activities.count("finding the package registries") == 1


@pytest.mark.parametrize(
    ("files", "setup", "change", "check"),
    [
        (
            {"Cargo.toml": CARGO_TOML, "src/lib.rs": ""},
            "cargo fetch",
            """echo 'itoa = "=1.0.1"' >> Cargo.toml""",
            "cargo tree --offline | grep 'itoa v1.0.1'",
        ),
        (
            {"package.json": "{}"},
            "npm install --no-audit",
            """echo '{"dependencies": {"is-number": "7.0.0"}}' > package.json""",
            "ls node_modules/is-number",
        ),
    ],
    ids=["cargo", "npm"],
)
def test_setup_installs_a_change_s_first_dependency(project, files, setup, change, check):
    write_files(project.files, files)
    project.commit("true")
    project.commit(change)

    assert project.output(check, setup=[setup])


def test_the_registries_are_those_of_the_trusted_commit(project):
    with recording_server() as server:
        trusted, other = (f"http://{host}:{server.server_port}" for host in ("localhost", "127.0.0.1"))
        project.commit(f"echo registry={trusted}/trusted > .npmrc")
        project.commit(f"echo registry={other}/other > .npmrc")

        project.output(
            f"{fetch(f'{trusted}/allowed')}; {fetch(f'{other}/refused')}; true",
            setup=["command -v npm"],
            network="setup",
            env={"NO_PROXY": "", "no_proxy": ""},
            settings={"private_hosts": "127.0.0.1"},
        )

    assert {path.split("/")[1] for path in server.requests} == {"trusted", "allowed"}


def test_an_agents_commands_reach_only_the_trusted_commits_registries(project):
    with recording_server() as server:
        trusted, other = (f"http://{host}:{server.server_port}" for host in ("localhost", "127.0.0.1"))
        project.commit(f"echo registry={trusted}/trusted > .npmrc")
        project.commit("touch later")
        asking = f"{fetch(f'{trusted}/allowed')}; {fetch(f'{other}/refused')}; true"
        given = {
            "setup": [f"npm --version; echo registry={other}/other > ~/.npmrc; rm .npmrc; {asking}"],
            "linters": [Linter(name="lint", install=asking)],
            "env": {"NO_PROXY": "", "no_proxy": ""},
            "settings": {"private_hosts": "127.0.0.1"},
        }

        project.output(asking, network="setup", registries_only=["npm"], **given)
        assert {path.split("/")[1] for path in server.requests} == {"trusted", "allowed"}

        # Once they are merged, they run afresh, as any configured setup does.
        project.output("true", **given)
        assert "/refused" in server.requests


@pytest.mark.parametrize(
    ("output", "remedy"),
    [
        ("error: no extra named test in line 401", "under `setup`"),
        ("npm error code E401", "`private_registries`"),
        ("401 Client Error: Unauthorized for url", "`private_registries`"),
        ("OSError: No space left on device", "Make room"),
        ("503 Service Unavailable", "Try again later"),
        ("[SSL: CERTIFICATE_VERIFY_FAILED] certificate verify failed", "SSL_CERT_FILE"),
    ],
)
def test_a_failed_setup_has_its_own_remedy_and_says_whether_other_commands_could_help(
    project, output, remedy
):
    project.commit("touch file")

    problem = project.run("true", setup=[f"echo '{output}'; false"]).problem

    is_commands = "`setup`" in remedy
    assert remedy in problem.message and ("flowkeeper.yml" in problem.message + problem.log) == is_commands
    assert (problem.failed_key == "setup", problem.is_beyond_commands) == (is_commands, not is_commands)
