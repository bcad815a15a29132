"""`flowkeeper prove`, as a person or a script calls it."""

import json
import signal
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from flowkeeper.cli.main import app
from flowkeeper.cli.revisions import read_revisions
from tests.support import shop
from tests.support.conversation import until
from tests.support.local_run import Checkout

FIX = shop.GOOD_WORK["code"]
CONFIG = ".github/flowkeeper.yml"
WITNESS = "tests/test_total.py::Shop::test_total"
AS_MAINTAINER = "-c", "user.name=maintainer", "-c", "user.email=maintainer@example.com"


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    made = Checkout(tmp_path, shop.FILES)
    monkeypatch.chdir(made.root)
    return made


def launch(checkout, *args, python=()):
    command = [sys.executable, *python, "-m", "flowkeeper", "prove", *args]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, env=checkout.environment, text=True, **pipes)


def prove(checkout, *args, **options):
    process = launch(checkout, *args, **options)
    output, checkout.errors = process.communicate()
    assert "/flowkeeper/cli/" not in checkout.errors, checkout.errors
    return process.returncode, json.loads(output) if "--json" in args else output


def refusal(*args):
    result = CliRunner().invoke(app, ["prove", *args])
    assert result.exit_code == 2, result.output
    return result.output


def with_setup(command):
    return {CONFIG: shop.CONFIG.replace("[]", json.dumps(command))}


def test_a_fix_is_proven_with_no_model_and_the_checkout_is_left_alone(checkout, monkeypatch):
    checkout.commit(FIX)
    checkout.git("checkout", "-q", "--detach")
    checkout.write(checkout.root, {"shop.py": "half typed"})
    before = checkout.git("status", "--porcelain", "--branch"), checkout.git("for-each-ref")
    monkeypatch.chdir(checkout.root / "tests")

    code, result = prove(checkout, "--json", python=["-X", "importtime"])

    expected = {"status": "done", "proof": "proven", "reason": None, "witnesses": [WITNESS]}
    assert code == 0 and result.items() >= expected.items()
    assert result["rewritten"] == result["broken"] == result["unneeded"] == []
    assert "uncommitted changes are not judged" in checkout.errors and "pydantic_ai" not in checkout.errors
    assert (checkout.git("status", "--porcelain", "--branch"), checkout.git("for-each-ref")) == before


def test_a_change_has_no_say_in_how_it_is_tested_and_head_need_not_hold_it(checkout):
    checkout.git("switch", "-qc", "topic")
    checkout.commit({"tests/test_total.py": shop.NEW_TEST, CONFIG: "test: exit 0\n"})
    checkout.commit({"shop.py": shop.FIXED.replace("len(prices)", "0")})
    checkout.git("switch", "-q", "--orphan", "empty")

    code, result = prove(checkout, "topic", "--base", "main", "--json")

    assert (code, result["status"], result["proof"]) == (1, "failed", "not-proven")
    assert result["broken"] == ["tests/test_count.py::Shop::test_count"] and "test_count" in result["reason"]


def test_a_change_with_no_source_has_nothing_to_prove_through_run_too(checkout):
    checkout.commit({"README.md": "A shop."})

    assert prove(checkout) == (0, "Nothing to prove: no source file changed.".ljust(200) + "\n")
    code, result = checkout.run("prove")
    assert (code, result["status"], result["proof"]) == (0, "done", None)
    assert checkout.run("prove", "HEAD~1") == (2, None) and "flowkeeper prove COMMIT" in checkout.errors


def test_the_working_trees_configuration_applies_and_a_failed_setup_says_why(checkout):
    checkout.commit(FIX)
    checkout.write(checkout.root, with_setup("echo No $((1 + 1)) compilers; exit 3"))

    code, result = prove(checkout, "--json")

    assert (code, result["status"], result["proof"]) == (1, "failed", "not-proven")
    assert "status 3" in result["reason"] and CONFIG in result["reason"]
    assert "No 2 compilers" in checkout.errors


def test_a_mistake_in_a_past_configuration_is_named_with_its_commit(checkout):
    checkout.commit({CONFIG: "tset: exit 0\n"})
    past = checkout.git("rev-parse", "--short=7", "HEAD").strip()
    checkout.commit(FIX)
    (checkout.root / CONFIG).unlink()

    assert prove(checkout)[0] == 2
    assert checkout.errors.startswith(f"At the commit {past}, {CONFIG}, line 1")
    (checkout.root / CONFIG).write_text("")
    assert prove(checkout, "--json")[0] != 2


def test_ctrl_c_says_how_to_go_on(checkout, tmp_path):
    checkout.commit(FIX)
    checkout.write(checkout.root, with_setup("sleep 600"))

    with launch(checkout) as process:
        until(lambda: list(tmp_path.glob("data/workspaces/jobs/*")))
        process.send_signal(signal.SIGINT)
        output, errors = process.communicate()

    assert process.returncode == 130 and "flowkeeper run --resume" in output and "Traceback" not in errors


def test_the_latest_fixes_share_a_setup_and_end_in_a_table(checkout, tmp_path):
    checkout.commit(FIX)
    checkout.commit({"README.md": "A shop."})
    checkout.commit({"shop.py": shop.FIXED + "RATE = 1\n"})
    idle = shop.unit_test("empty", "shop.total([]) == 0")
    checkout.commit({"shop.py": shop.FIXED + "RATE = 2\n", "tests/test_empty.py": idle})
    newest, *_, oldest, _ = checkout.git("rev-list", "HEAD").split()

    code, result = prove(checkout, "--last", "3", "--json")

    assert (code, result["status"]) == (1, "failed")
    verdicts = [(each["commit"], each["proof"], each["witnesses"]) for each in result["commits"]]
    assert verdicts == [(newest, "not-proven", []), (oldest, "proven", [WITNESS])]
    assert "[2/2]" in checkout.errors and "Proven: 1 of 2" in checkout.errors
    assert len(list((tmp_path / "data/workspaces/layers").iterdir())) == 1

    code, table = prove(checkout, "HEAD~1", "--last", "1")
    assert code == 0 and oldest[:7] in table and newest[:7] not in table


def test_commits_are_named_as_git_names_them(checkout):
    checkout.git("switch", "-qc", "topic")
    checkout.commit({"a": ""})
    checkout.commit({"b": ""})
    checkout.git(*AS_MAINTAINER, "tag", "-am", "A release", "v1")
    checkout.git("switch", "-q", "main")
    checkout.commit({"c": ""})
    checkout.git("switch", "-q", "--detach")
    checkout.git(*AS_MAINTAINER, "merge", "-qm", "Merge the topic", "topic")

    def ends(commit, base=None):
        change = read_revisions(commit, base).change()
        return [change.since, change.commit]

    def ids(*names):
        return checkout.git("rev-parse", *names).split()

    assert ends("v1") == ids("topic~1", "topic")
    assert ends("topic", "main") == ends("main..topic") == ends("main...v1") == ids("main~1", "topic")
    assert ends("HEAD") == ends("main..") == ends(":/Merge the") == ids("main", "HEAD")
    assert read_revisions("HEAD", None).change().is_merge


def test_bad_input_is_refused_with_its_cause(checkout, tmp_path, monkeypatch):
    assert "has no parent" in refusal()
    checkout.commit(FIX)
    assert "names no commit" in refusal("nowhere")
    assert "names no commit" in refusal("HEAD:shop.py")
    assert "'--all' names no commit" in refusal("--base=--all")
    assert "already holds" in refusal("--base", "main")
    assert "either a range or --base" in refusal("HEAD~1..HEAD", "--base", "main")
    assert "--last" in refusal("--last", "0")

    checkout.git("branch", "topic")
    checkout.git(
        "clone", "-q", "--depth=1", "--no-single-branch", checkout.root.as_uri(), tmp_path / "shallow"
    )
    monkeypatch.chdir(tmp_path / "shallow")
    assert "git fetch --unshallow" in refusal()
    assert "Did you mean 'origin/topic'?" in refusal("--base", "topic")

    monkeypatch.chdir(checkout.tools)
    assert "works in a git checkout" in refusal()
    subprocess.run(["git", "init", "-q"], check=True)
    assert "no commit yet" in refusal()


def test_a_shallow_clone_is_judged_as_far_as_it_goes_and_further_once_deepened(
    checkout, tmp_path, monkeypatch
):
    checkout.commit(FIX)
    checkout.commit({"README.md": "A shop."})
    checkout.git("clone", "-q", "--depth=2", checkout.root.as_uri(), tmp_path / "shallow")
    monkeypatch.chdir(tmp_path / "shallow")

    assert prove(checkout)[0] == 0
    subprocess.run(["git", "fetch", "-q", "--unshallow"], check=True)

    assert prove(checkout, "HEAD~1", "--json")[1]["proof"] == "proven"
