"""`flowkeeper init`, and every workflow that the project offers."""

import json
import re
import subprocess
import sys
from importlib.metadata import PathDistribution
from pathlib import Path

import pytest
import yaml
from typer.testing import CliRunner

from flowkeeper.action import workflows
from flowkeeper.cli.checkout import detect_in
from flowkeeper.cli.main import app
from flowkeeper.definitions.catalog import load_catalog
from tests.support.checkout import Checkout
from tests.support.conda import conda_program
from tests.support.projects import toolchain_of

pytestmark = pytest.mark.fast

ROOT = Path(__file__).parents[2]
CONFIG, WORKFLOW = ".github/flowkeeper.yml", ".github/workflows/flowkeeper.yml"
SERVER, COMMIT = "https://bot.example.com", "1a" * 20
PROJECTS = {
    "python": {"requirements.txt": "attrs\n", "src/a.py": "", "tests/test_a.py": ""},
    "uv": {"pyproject.toml": '[project]\nname = "a"\n', "uv.lock": "", "tests/test_a.py": ""},
    "node": {
        "package.json": '{"scripts": {"test": "jest"}, "devDependencies": {"jest": "29"}}',
        "a.test.js": "",
    },
    "go": {"go.mod": "module a\n", "a_test.go": ""},
    "rust": {"Cargo.toml": '[package]\nname = "a"\n', "tests/a.rs": ""},
    "make": {"Makefile": "test:\n\t./check\n"},
    "nothing": {"README.md": ""},
}


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    made = Checkout.create(tmp_path / "my shop")
    (made.path / "docs").mkdir()
    monkeypatch.chdir(made.path / "docs")
    monkeypatch.setenv("FLOWKEEPER_DATA_DIR", str(tmp_path / "data"))
    installed_from(tmp_path, monkeypatch, {})
    return made


def installed_from(folder, monkeypatch, source):
    (folder / "direct_url.json").write_text(json.dumps(source))
    monkeypatch.setattr(workflows, "distribution", lambda name: PathDistribution(folder))


def init(*args):
    return CliRunner().invoke(app, ["init", *args])


def config_of(checkout):
    return load_catalog({CONFIG: (checkout.path / CONFIG).read_bytes()}).config


def findings(path, *, is_workflow=True):
    linters = [[Path(sys.executable).with_name("zizmor"), "--offline", "--strict-collection"]]
    linters += [[conda_program("actionlint", "1.7.12")]] if is_workflow else []
    results = [subprocess.run([*linter, path], capture_output=True, text=True) for linter in linters]
    return [result.stdout + result.stderr for result in results if result.returncode]


@pytest.mark.parametrize("files", PROJECTS.values(), ids=PROJECTS)
def test_the_written_config_gives_the_toolchain_that_detection_does(checkout, files):
    checkout.write(files)

    assert init().exit_code == 0
    assert toolchain_of(files, **config_of(checkout).model_dump(by_alias=True)) == detect_in(checkout.path)
    assert config_of(checkout).test == toolchain_of(files).test


def test_an_edited_setup_runs_again_on_every_tree():
    detected = toolchain_of(PROJECTS["python"])
    edited = toolchain_of(PROJECTS["python"], setup=[*detected.setup, "make generate"], test=detected.test)

    assert detected.setup_inputs and edited.setup_inputs is None


def test_with_no_server_it_writes_the_review_workflow_and_names_the_placeholder(checkout):
    said = init().output

    [job] = yaml.safe_load((checkout.path / WORKFLOW).read_text())["jobs"].values()
    assert job["permissions"] == {"contents": "read", "pull-requests": "write"}
    assert "placeholder" in said and "gh secret set ANTHROPIC_API_KEY" in said and "Bedrock" in said
    assert (config_of(checkout).runs_on, findings(checkout.path / WORKFLOW)) == ("host", [])


@pytest.mark.parametrize("given", [True, False])
def test_with_a_server_it_writes_the_dispatched_workflow(checkout, monkeypatch, given):
    monkeypatch.setenv("FLOWKEEPER_PUBLIC_URL", "https://other.example.com" if given else SERVER)
    uses = f"team/flowkeeper/action@{COMMIT}"

    said = init("--action", uses, *(["--server", f"{SERVER}/"] if given else [])).output

    [job] = yaml.safe_load((checkout.path / WORKFLOW).read_text())["jobs"].values()
    assert job["permissions"] == {"contents": "read", "id-token": "write"}
    assert job["steps"] == [{"uses": uses, "with": {"server": SERVER, "job": "${{ inputs.job }}"}}]
    assert (config_of(checkout).runs_on, findings(checkout.path / WORKFLOW)) == ("actions", [])
    assert "placeholder" not in said


def test_a_persons_files_are_kept(checkout):
    theirs = {".github/flowkeeper.yaml": "test: ./check\n", WORKFLOW: "name: Mine\n"}
    checkout.commit(theirs)

    result = init("--server", SERVER)

    assert (result.exit_code, checkout.git("status", "--porcelain")) == (0, "")
    assert result.output.count("Kept") == 2 and "runsOn: actions" in result.output


@pytest.mark.parametrize("args", [("--server", "bot.example.com"), ("--action", "a/b@c\n  run: d")])
def test_a_bad_option_writes_nothing(checkout, args):
    result = init(*args)

    assert (result.exit_code, checkout.git("status", "--porcelain")) == (2, "") and args[0] in result.output


@pytest.mark.parametrize(
    ("url", "found"),
    [
        ("https://github.com/team/flow.keeper.git", f"team/flow.keeper/action@{COMMIT}"),
        ("ssh://git@github.com/team/flowkeeper", f"team/flowkeeper/action@{COMMIT}"),
        ("https://example.com/team/flowkeeper", None),
    ],
)
def test_the_action_is_the_commit_that_was_installed(tmp_path, monkeypatch, url, found):
    installed_from(tmp_path, monkeypatch, {"url": url, "vcs_info": {"vcs": "git", "commit_id": COMMIT}})

    assert workflows.installed_action() == found


def test_from_a_clone_it_is_the_last_commit_that_github_has(checkout, tmp_path, monkeypatch):
    shared = checkout.commit({"a": "1"})
    checkout.commit({"a": "2"})
    checkout.git("remote", "add", "origin", "git@github.com:team/flowkeeper.git")
    checkout.git("update-ref", "refs/remotes/origin/HEAD", shared)
    installed_from(tmp_path, monkeypatch, {"url": checkout.path.as_uri(), "dir_info": {"editable": True}})

    assert workflows.installed_action() == f"team/flowkeeper/action@{shared}"


def test_the_action_and_the_manuals_workflows_pass_the_linters(tmp_path):
    pages = "\n".join(path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    shown = [
        block for block in re.findall(r"```yaml\n(.*?)```", pages, re.S) if re.search("^jobs:", block, re.M)
    ]
    assert len(shown) >= 3 and findings(ROOT / "action/action.yml", is_workflow=False) == []
    for text in shown:
        (tmp_path / "shown.yml").write_text(text)
        assert findings(tmp_path / "shown.yml") == []


def test_actionlint_reads_the_action_and_knows_its_inputs(checkout):
    used = workflows.workflow("./action", SERVER)
    checkout.write({WORKFLOW: used, "action/action.yml": (ROOT / "action/action.yml").read_text()})
    lint = [conda_program("actionlint", "1.7.12"), checkout.path / WORKFLOW]
    assert subprocess.run(lint).returncode == 0

    checkout.write({WORKFLOW: used.replace("server:", "sever:")})
    assert b'"sever" is not defined' in subprocess.run(lint, capture_output=True).stdout


def test_the_manual_names_every_input_and_output():
    action, manual = yaml.safe_load((ROOT / "action/action.yml").read_text()), ROOT / "docs/actions.md"

    assert {*action["inputs"], *action["outputs"]} <= set(
        re.findall(r"`([\w-]+)`(?=,| \|)", manual.read_text())
    )
