import json
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from flowkeeper.cli.definitions import checkout_definitions, flows, validate

FLOW = "name: audit\ndescription: Looks around.\nstages:\n  - {id: look, agent: auditor, parallel: g}\n"
ROLE = "---\nname: auditor\n---\nLook.\n"


def run(*arguments):
    app = typer.Typer()
    app.command()(flows)
    app.command()(validate)
    return CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)


def write(path: Path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.fixture(autouse=True)
def checkout(tmp_path, monkeypatch):
    root = tmp_path / "checkout"
    write(root / ".git", "gitdir: elsewhere")
    write(root / ".github/flowkeeper.yml", "test: pytest")
    write(root / ".github/flowkeeper/flows/audit.yml", FLOW)
    write(root / ".github/flowkeeper/agents/auditor.md", ROLE)
    monkeypatch.chdir(write(root / "src/deep/a.py", "").parent)
    return root


def test_validate_warns_of_a_provider_that_has_no_preset(checkout):
    write(checkout / ".github/flowkeeper/flows/audit.yml", f"providers: [codex, devin, builtin]\n{FLOW}")
    result = run("validate")
    assert result.exit_code == 0
    assert "line 1: Unknown providers are ignored: `devin`." in result.stderr


def test_flows_lists_the_checkouts_flows_from_any_folder():
    listed = {flow["name"]: flow for flow in json.loads(run("flows", "--json").stdout)}

    assert (listed["audit"]["source"], listed["audit"]["stages"]) == ("repository", ["look"])
    assert listed["bugfix"]["source"] == "built-in"
    assert "audit (repository)\n  Looks around.\n  Stages: look\n" in run("flows").stdout


def test_a_vendored_github_folder_is_not_the_checkouts(checkout):
    write(checkout / "src/.github/workflows/ci.yml", "")
    assert "audit" in run("flows").stdout


def test_validate_checks_each_file_of_the_checkout():
    result = run("validate")

    assert result.exit_code == 0
    assert sorted(line.split(": ")[1] for line in result.stdout.splitlines()) == [
        "valid config",
        "valid flow",
        "valid role",
    ]
    assert result.stderr.startswith("warning: .github/flowkeeper/flows/audit.yml, line 4: ")


@pytest.mark.parametrize("command", ["flows", "validate"])
def test_a_broken_role_gets_one_message(checkout, command):
    write(checkout / ".github/flowkeeper/agents/auditor.md", ROLE.replace("name", "nmae"))
    result = run(command)

    assert result.exit_code == 2
    assert result.stderr == (
        ".github/flowkeeper/agents/auditor.md, line 2: Unknown key `nmae`. Did you mean `name`?\n"
    )


@pytest.mark.parametrize(
    ("name", "text", "kind"),
    [("audit.yml", FLOW, "flow"), ("auditor.md", ROLE, "role"), ("settings.json", '{"test": "a"}', "config")],
)
def test_validate_tells_what_a_file_anywhere_is(tmp_path, name, text, kind):
    result = run("validate", write(tmp_path / name, text))
    assert (result.exit_code, result.stdout) == (0, f"{tmp_path / name}: valid {kind}\n")


def test_a_flow_may_use_the_roles_beside_it(tmp_path):
    flow = write(tmp_path / "flows/audit.yml", FLOW.replace("auditor", "scout"))
    assert run("validate", flow).exit_code == 2

    write(tmp_path / "agents/scout.md", ROLE.replace("auditor", "scout"))
    assert run("validate", flow).exit_code == 0


def test_each_bad_file_is_reported(tmp_path):
    result = run("validate", "missing.yml", tmp_path, write(tmp_path / "flows/empty.yml", ""))

    assert result.exit_code == 2
    missing, folder, empty = result.stderr.splitlines()
    assert missing.startswith("missing.yml: No such file")
    assert "Is a directory" in folder
    assert "`name` is missing" in empty


def test_only_definitions_are_read_and_never_beyond_the_limit(checkout):
    write(checkout / ".github/flowkeeper/flows/notes.txt", "")
    write(checkout / ".github/flowkeeper.yml", "#" * 1_000_000)
    files = checkout_definitions(checkout)

    assert len(files) == 3
    assert len(files[".github/flowkeeper.yml"]) == 128 * 1024 + 1
    assert "over 128 KiB" in run("validate").stderr
