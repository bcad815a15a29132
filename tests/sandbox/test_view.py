import os

import pytest

from flowkeeper.sandbox.errors import SandboxError
from tests.support.shell import shell_in


def put(path, text="dummy-secret"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


def program(path, body):
    put(path, f"#!/bin/sh\n{body}\n")


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "users/me"))
    for name in ("PYENV_VERSION", "RUSTUP_HOME", "XDG_DATA_HOME", "UV_PYTHON_INSTALL_DIR"):
        monkeypatch.delenv(name, raising=False)
    put(tmp_path / "users/me/notes")
    return tmp_path / "users/me"


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "workspace").mkdir()
    return tmp_path / "workspace"


def test_toolchains_in_a_home_folder_work_and_nothing_else_of_it_shows(home, workspace, monkeypatch):
    node = home / ".nvm/versions/node/v22"
    program(node / "bin/node", f"cat {node}/lib/name")
    put(node / "lib/name", "nvm\n")
    for version in ("3.12.9", "3.12.10", "3.13.0"):
        program(home / f".pyenv/versions/{version}/bin/python", f"echo {version}")
    program(home / ".pyenv/shims/python", "exit 1")
    put(home / ".pyenv/version", "3.12\n")
    poetry = home / ".local/share/pipx/venvs/poetry"
    program(poetry / "bin/poetry", f"cat {poetry}/lib/name")
    put(poetry / "lib/name", "pipx\n")
    program(home / ".local/bin/uv", "echo uv")
    (home / ".local/bin/poetry").symlink_to("../share/pipx/venvs/poetry/bin/poetry")
    program(home / ".cargo/bin/rustup", f"mkdir $RUSTUP_HOME/tmp && cat {home}/.rustup/toolchains/name")
    (home / ".cargo/bin/cargo").symlink_to("rustup")
    put(home / ".rustup/toolchains/name", "rustup\n")
    (home / "current").symlink_to(node)
    for secret in (".cargo/credentials.toml", ".local/bin/deploy", ".local/share/keys", "current/etc/npmrc"):
        put(home / secret)
    folders = [home / name for name in ("current/bin", ".pyenv/shims", ".local/bin", ".cargo/bin")]
    monkeypatch.setenv("PATH", ":".join([*map(str, folders), os.environ["PATH"]]))

    with shell_in(workspace) as shell:
        assert shell.run("node; python; poetry; uv; cargo").output == "nvm\n3.12.10\npipx\nuv\nrustup\n"
        assert shell.run(f"grep -rl dummy-secret {home}").output == ""


def test_an_operators_folder_is_shown_read_only_without_the_secrets_in_it(home, workspace):
    shown = home.parent
    program(shown / "bin/tool", "echo tool")
    for secret in ("data/database", "key.pem", ".netrc"):
        put(shown / secret)
    settings = {"data_dir": shown / "data", "private_key_file": shown / "key.pem"}

    with shell_in(workspace, sandbox_paths=f"{shown}/:", **settings) as shell:
        assert shell.run("tool").output == "tool\n"
        assert "Read-only" in shell.run(f"touch {shown}/new").output
        assert shell.run(f"grep -rl dummy-secret {shown}").output == ""


@pytest.mark.parametrize(("path", "fault"), [("~", "secrets"), ("/", "secrets"), ("~/typo", "doesn't exist")])
def test_a_folder_that_cannot_be_shown_is_an_error(home, workspace, path, fault):
    with pytest.raises(SandboxError, match=fault), shell_in(workspace, sandbox_paths=path):
        pass


@pytest.mark.parametrize("sandbox", ["bubblewrap", "none"])
def test_only_listed_variables_pass(home, workspace, monkeypatch, sandbox):
    put(home / "company.pem", "certificate")
    monkeypatch.setenv("NODE_EXTRA_CA_CERTS", str(home / "company.pem"))
    monkeypatch.setenv("SOME_TOKEN", "dummy-secret")

    with shell_in(workspace, sandbox=sandbox) as shell:
        assert shell.run("cat $NODE_EXTRA_CA_CERTS").output == "certificate"
        assert "dummy-secret" not in shell.run("env").output
