import fcntl
import json
import os
import re
import shutil

import pytest
import typer
from sqlalchemy import text
from typer.testing import CliRunner

from flowkeeper.cli.doctor import doctor, repository_name
from flowkeeper.github.credentials import EVENTS, PERMISSIONS
from flowkeeper.playground.github import Playground
from flowkeeper.playground.github.webhooks import Delivery
from flowkeeper.sandbox import probe
from flowkeeper.store.database import Database
from tests.support import databases
from tests.support.checkout import Checkout
from tests.support.private_registry import TOKEN, private_registry

pytestmark = pytest.mark.fast


@pytest.fixture
def examine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    app = typer.Typer()
    app.command()(doctor)

    def examine(**settings):
        settings = {"DATA_DIR": tmp_path / "data", "MODEL": "ollama:small"} | settings
        variables = {f"FLOWKEEPER_{name}": str(value) for name, value in settings.items()}
        result = CliRunner().invoke(app, env=variables, catch_exceptions=False)
        return result.exit_code, " ".join(result.output.split())

    return examine


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    checkout = Checkout.create(tmp_path / "project")
    checkout.commit({"go.mod": "module example.com/shop\n", "shop_test.go": "package shop\n"})
    monkeypatch.chdir(checkout.path)
    return checkout


def test_a_sound_machine_passes_without_an_app(examine, checkout):
    code, said = examine(MODLE="typo")

    assert code == 0, said
    for words in (
        "ok sandbox bubblewrap",
        "memory:",
        "quality: ollama:small",
        "note app none yet",
        "go test",
    ):
        assert words in said
    assert "Did you mean `FLOWKEEPER_MODEL`?" in said


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ({"MODEL": ""}, "FAIL model No model is configured. Set ANTHROPIC_API_KEY"),
        ({"PORT": "web"}, "FAIL settings FLOWKEEPER_PORT should be a valid integer"),
        (
            {"DATA_DIR": f"{os.devnull}/data"},
            "FAIL data /dev/null/data: Not a directory. Set FLOWKEEPER_DATA_DIR",
        ),
        ({"SANDBOX_PATHS": "missing"}, "FAIL sandbox FLOWKEEPER_SANDBOX_PATHS has"),
        ({"APP_ID": "7"}, "FAIL app The App's settings lack"),
    ],
)
def test_each_failure_names_its_remedy(examine, settings, says):
    code, said = examine(**settings)
    assert (code, says in said) == (1, True), said


def test_the_database_is_examined_and_never_changed(examine, tmp_path, monkeypatch):
    file = tmp_path / "data/flowkeeper.db"
    monkeypatch.setenv("FLOWKEEPER_SANDBOX", "none")
    assert "note database none yet" in examine()[1] and not file.exists()

    Database(f"sqlite:///{file}", revision="7")
    assert "is at schema 7. The next start" in examine()[1]

    database = Database(f"sqlite:///{file}")
    assert "note processes None is running" in examine()[1]

    databases.add_run(databases.queued_runs(database), "run", 1)
    with database.writing() as connection:
        connection.execute(text("UPDATE workflow_status SET created_at = 1 WHERE name = 'stage_job'"))
    with file.with_name("serve.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "ok processes 1 running FAIL workers Nothing takes the stages" in examine()[1]

    with database.writing() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '999'"))
    assert "was written by a newer Flowkeeper" in examine()[1]

    with database.writing() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '6'"))
    assert "is older than the first release" in examine()[1]


def test_a_full_disk_fails(examine, monkeypatch):
    full = shutil.disk_usage(".")._replace(free=1 << 29)
    monkeypatch.setattr(shutil, "disk_usage", lambda _folder: full)
    assert "FAIL disk Only 0.5 GB free. Enlarge" in examine(SANDBOX="none")[1]


def test_an_old_git_fails(examine, tmp_path, monkeypatch):
    (tmp_path / "git").write_text("#!/bin/sh\necho git version 2.9.5\n")
    (tmp_path / "git").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")

    assert "FAIL git 2.9.5 is too old" in examine()[1]


def test_a_missing_toolchain_fails(examine, checkout, monkeypatch):
    monkeypatch.setattr(probe, "PROGRAMS", ["git"])
    assert "FAIL toolchain The sandbox has no go." in examine()[1]


def test_each_project_of_a_monorepo_is_shown(examine, checkout):
    checkout.commit({".github/flowkeeper.yml": "projects: [{path: api, test: sh run.sh}]"})

    assert "test: cd api && sh run.sh" in examine()[1]


def test_a_broken_configuration_is_located(examine, checkout):
    checkout.write({".github/flowkeeper.yml": "\ntset: make\n"})
    assert "FAIL flows .github/flowkeeper.yml, line 2" in examine()[1]


def test_the_app_is_checked_against_github(examine, tmp_path):
    with Playground(tmp_path / "github", enterprise=True).running() as hub:
        hub.webhooks.hold()
        app = hub.register_app(f"{hub.url}/webhook", PERMISSIONS, EVENTS)
        settings = {
            "GITHUB_URL": hub.url,
            "APP_ID": app.id,
            "PRIVATE_KEY": app.pem,
            "WEBHOOK_SECRET": "dummy",
        }

        code, said = examine(**settings)
        assert (code, f"Install it at {hub.url}/apps/flowkeeper/installations/new" in said) == (0, True), said

        assert f"note webhook GitHub sends to {hub.url}/webhook, but FLOWKEEPER_PUBLIC_URL is unset" in said

        assert "note console Nobody can sign in. In the App's settings on GitHub, add the callback" in said
        for client_id, secret, says in [
            (app.client_id, app.client_secret, "ok console http://127.0.0.1:8080/,"),
            (app.client_id, "mistyped", "FAIL console GitHub does not accept the client secret"),
            (app.id, app.client_secret, f"Set FLOWKEEPER_CLIENT_ID to {app.client_id}."),
        ]:
            assert says in examine(**settings, CLIENT_ID=client_id, CLIENT_SECRET=secret, SANDBOX="none")[1]

        app.public = False
        said = examine(**settings, CLIENT_ID=app.client_id, CLIENT_SECRET=app.client_secret, SANDBOX="none")[
            1
        ]
        assert f"choose Make public at {hub.url}/settings/apps/flowkeeper/advanced" in said
        app.public = True

        hub.install(app, hub.create_repo("example/shop", {"README.md": "A shop."}))
        hub.webhooks.log.append(Delivery(app, "ping", {}, status=401))
        assert "note deliveries GitHub has sent none lately" in examine(**settings, SANDBOX="none")[1]
        hub.webhooks.log.append(Delivery(app, "installation", {}, status=200))
        assert "ok deliveries the last 1 arrived" in examine(**settings, SANDBOX="none")[1]

        hub.webhooks.log.append(Delivery(app, "issues", {}, status=401))
        app.permissions["checks"] = "read"
        app.events.remove("issue_comment")
        said = examine(**settings, PUBLIC_URL=hub.url, ALLOWED_OWNERS="example")[1]
        assert "lacks the permission checks: write, the event issue_comment." in said
        assert "An installation lacks the permission checks: write. Its owner must accept" in said
        assert "ok webhook" in said and "got the answer 401. Give the App and" in said
        assert "FAIL app GitHub answered 401" in examine(**settings | {"APP_ID": 1})[1]


def test_each_executor_is_shown_with_its_program_and_its_key(examine, tmp_path, monkeypatch):
    (tmp_path / "presets").mkdir()
    for name, program in {"present": "cat", "absent": "no-such-agent"}.items():
        preset = f"program: {program}\ninstall: get {name}\nproviders: anthropic\n"
        (tmp_path / "presets" / f"{name}.yml").write_text(preset)

    code, said = examine(PRESETS_DIR="presets")
    assert code == 0, said
    assert "note executor absent is not installed (get absent), and has no key (ANTHROPIC_API_KEY)" in said

    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    code, said = examine(PRESETS_DIR="presets", EXECUTOR="absent")
    assert (code, "FAIL executor absent is not installed" in said) == (1, True), said
    assert re.search(r"ok executor present is at \S+/cat, and uses anthropic:", said)


def test_a_broken_preset_is_located(examine, tmp_path):
    (tmp_path / "mine.yml").write_text("program: cat\nprovider: openai\n")
    assert f"FAIL executor {tmp_path}/mine.yml, line 2" in examine(PRESETS_DIR=tmp_path)[1]


def test_other_languages_are_shown_and_a_command_with_no_results_is_noted(examine, checkout):
    checkout.commit({"agent/go.mod": "module example.com/agent\n", "agent/a_test.go": "package agent\n"})
    code, said = examine()
    assert (code, "test: cd agent && go test" in said, "only an exit code" in said) == (0, True, False)

    checkout.commit({".github/flowkeeper.yml": "test: ./check"})

    assert "note project The command `./check` may give only an exit code" in examine()[1]


@pytest.mark.parametrize(
    "written",
    [
        " acme/my.shop/",
        "https://github.com/acme/my.shop.git",
        "https://www.GitHub.com/acme/my.shop/pull/3?x=1",
        "github.com/acme/my.shop",
        "git@github.com:acme/my.shop.git",
        "ssh://git@github.com:22/acme/my.shop",
    ],
)
def test_the_scratch_repository_may_be_given_as_people_copy_it(written):
    assert repository_name(written, "https://github.com") == "acme/my.shop"


@pytest.mark.parametrize(
    "written",
    ["", "shop", "acme/..", "acme/a b", "a/b/c", "github.com/acme", "https://example.com/acme/shop"],
)
def test_what_names_no_repository_on_this_github_is_refused(written, capsys):
    with pytest.raises(typer.Exit):
        repository_name(written, "https://github.com")
    assert "as OWNER/REPO" in capsys.readouterr().err


def test_each_private_registry_is_asked_whether_it_takes_its_credential(examine, tmp_path, monkeypatch):
    with private_registry(tmp_path / "registry") as registry:
        registry.be_found(monkeypatch)
        entries = [
            registry.entry("python", repositories=[]),
            registry.entry("npm", token="an-expired-token"),
            registry.entry("go", token="${NOT_SET_ANYWHERE}"),
            registry.entry("cargo", url=registry.url("maven")),
        ]
        code, said = examine(PRIVATE_REGISTRIES=json.dumps(entries))
        monkeypatch.delenv("CURL_CA_BUNDLE")
        _, untrusted = examine(PRIVATE_REGISTRIES=json.dumps(entries[:1]))
    _, down = examine(PRIVATE_REGISTRIES=json.dumps(entries[:1]))

    assert code == 1 and TOKEN not in said and "an-expired-token" not in said
    for words in (
        f"ok registry {registry.url('python')} takes its credential",
        "has no `repositories`",
        f"{registry.url('npm')} refused its credential (401)",
        f"{registry.url('go')} is empty",
        "has no config.json",
    ):
        assert words in said
    assert "or to SSL_CERT_FILE" in untrusted and "could not be reached" in down
