import json
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from flowkeeper.cli.definitions import checkout_definitions
from flowkeeper.cli.main import app
from flowkeeper.definitions import scaffolds
from flowkeeper.definitions.catalog import load_catalog

pytestmark = pytest.mark.fast

FLOW = "name: audit\ndescription: Looks around.\nstages:\n  - {id: look, agent: inspector}\n"
ROLE = "---\nname: inspector\n---\nLook.\n"


def run(*arguments):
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
    write(root / ".github/flowkeeper/agents/inspector.md", ROLE)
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
    shown = run("flows").stdout
    assert "This repository's\n  audit  Looks around.\n" in shown
    assert len(shown.splitlines()) <= len(listed) + 5 and max(map(len, shown.splitlines())) <= 80


def test_a_vendored_github_folder_is_not_the_checkouts(checkout):
    write(checkout / "src/.github/workflows/ci.yml", "")
    assert "audit" in run("flows").stdout


def test_validate_checks_each_file_of_the_checkout(checkout):
    write(checkout / ".github/flowkeeper/flows/audit.yml", FLOW + "sizes: {tiny: {skip: lok}}")
    result = run("validate")

    assert result.exit_code == 0
    assert sorted(line.split(": ")[1] for line in result.stdout.splitlines()) == [
        "valid config",
        "valid flow",
        "valid role",
    ]
    assert result.stderr.startswith("warning: .github/flowkeeper/flows/audit.yml, line 5: ")


@pytest.mark.parametrize("command", ["flows", "validate"])
def test_a_broken_role_gets_one_message(checkout, command):
    write(checkout / ".github/flowkeeper/agents/inspector.md", ROLE.replace("name", "nmae"))
    result = run(command)

    assert result.exit_code == 2
    assert result.stderr == (
        ".github/flowkeeper/agents/inspector.md, line 2: Unknown key `nmae`. Did you mean `name`?\n"
    )


@pytest.mark.parametrize(
    ("name", "text", "kind"),
    [
        ("audit.yml", FLOW, "flow"),
        ("inspector.md", ROLE, "role"),
        ("settings.json", '{"test": "a"}', "config"),
    ],
)
def test_validate_tells_what_a_file_anywhere_is(tmp_path, name, text, kind):
    result = run("validate", write(tmp_path / name, text))
    assert (result.exit_code, result.stdout) == (0, f"{tmp_path / name}: valid {kind}\n")


def test_a_flow_may_use_the_roles_beside_it(tmp_path):
    flow = write(tmp_path / "flows/audit.yml", FLOW.replace("inspector", "scout"))
    assert run("validate", flow).exit_code == 2

    write(tmp_path / "agents/scout.md", ROLE.replace("inspector", "scout"))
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


def test_one_flow_is_shown_with_the_gates_that_this_checkout_gives_it(checkout):
    assert "  test     checks, tester; on failure, debug (at most 3)\n" in run("flows", "Task").stdout
    assert "context, thinker; a person approves" in run("flows", "task").stdout
    write(checkout / ".github/flowkeeper.yml", "gateMode: ai")
    assert "context, thinker; the critic approves" in run("flows", "task").stdout
    assert "Did you mean `task`?" in run("flows", "tsak").stderr
    assert run("flows", "--mermaid").exit_code == 2


def test_a_graph_has_groups_gates_loops_and_people_and_its_titles_stay_text(checkout):
    stages = [
        {"id": "end", "title": 'A "b" <i>`c`</i>]\n%%{x} direction TB', "agent": "analyst", "parallel": "g"},
        {"id": "b", "title": "Hand-over", "agent": "analyst", "parallel": "g", "gate": "ai"},
        {"id": "sign", "actor": "human", "post": {"run": "true"}, "onFail": "b", "maxLoops": 2},
    ]
    write(checkout / ".github/flowkeeper/flows/odd.json", json.dumps({"name": "odd", "stages": stages}))

    assert run("flows", "odd", "--mermaid").stdout.splitlines() == [
        "flowchart TD",
        '  begin(["Start"])',
        '  subgraph s0group ["g"]',
        '    s0["A #34;b#34; #60;i#62;#96;c#96;#60;#47;i#62;#93; '
        '#37;#37;#123;x#125; direction#32;TB<br>analyst"]',
        '    s1["Hand-over<br>analyst"]',
        '    s1 --> s1gate{{"the critic approves"}}',
        "  end",
        '  s2[/"sign<br>a person, a command"/]',
        '  finish(["Done"])',
        "  begin --> s0 & s1",
        "  s0 --> s2",
        "  s1gate --> s2",
        "  s2 --> finish",
        '  s2 -. "on failure, at most 2" .-> s1',
    ]


def test_a_new_flow_and_role_are_valid_and_are_never_overwritten(checkout):
    assert run("new", "Null").exit_code == run("new", "scribe", "--role").exit_code == 0
    flow = checkout / ".github/flowkeeper/flows/null.yml"
    written, checked = flow.read_text(), run("validate")

    assert (checked.exit_code, checked.stderr, checked.stdout.count("valid")) == (0, "", 5)
    schema = flow.parent / written.splitlines()[0].partition("$schema=")[2]
    assert schema.read_text() == run("schema", "flow").stdout
    assert run("new", "null", "--from", "bugfix").exit_code == 2 and flow.read_text() == written


def test_a_copy_means_what_its_source_does(checkout):
    builtin = load_catalog({})
    for name in builtin.flow_names:
        write(checkout / f".github/flowkeeper/flows/{name}.yml", scaffolds.flow(name, builtin.flow(name)))
    assert run("new", "docs-scout", "--role", "--from", "docs-scout").exit_code == 0
    copies, borrowed = (
        load_catalog(checkout_definitions(checkout)),
        {"extends": True, "stages": {"__all__": {"uses"}}},
    )

    for name in builtin.flow_names:
        assert copies.flow(name).model_dump(exclude=borrowed) == builtin.flow(name).model_dump(
            exclude=borrowed
        )
    assert copies.role("docs-scout") == builtin.role("docs-scout")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["../up"], "can't be a name"),
        (["status"], "is a command"),
        (["bugfix"], "--from bugfix"),
        (["coder", "--role"], "--from coder"),
        (["mine", "--from", "bugfx"], "Did you mean `bugfix`?"),
    ],
)
def test_new_refuses_and_writes_nothing(checkout, arguments, said):
    before = set(checkout.rglob("*"))
    result = run("new", *arguments)
    assert (result.exit_code, set(checkout.rglob("*"))) == (2, before) and said in result.stderr


def test_help_loads_no_model_and_the_list_no_engine():
    def loaded(*arguments):
        command = [sys.executable, "-X", "importtime", "-m", "flowkeeper", *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stderr

    assert "pydantic" not in loaded("--help")
    assert "flowkeeper.engine" not in loaded("flows")
