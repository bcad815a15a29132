"""`flowkeeper run`, as a person or a script calls it."""

import json
import os
import signal
import subprocess
import threading

import pytest

from flowkeeper.playground import sample
from flowkeeper.playground.model import ScriptedModel
from flowkeeper.playground.sample.project import ISSUE_BODY
from flowkeeper.playground.server import serve_in_thread
from tests.support import shop
from tests.support.local_run import Checkout


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path, shop.FILES)


def test_a_fix_lands_on_a_new_branch_and_the_working_tree_is_untouched(checkout):
    checkout.write(checkout.root, {"shop.py": "half typed", "notes.txt": "mine"})
    before = checkout.git("status", "--porcelain", "--branch")

    code, result = checkout.run(
        "Bugfix", "Totals", "are wrong", "--gates=auto", *checkout.agent, cwd=checkout.root / "tests"
    )

    assert (code, result.pop("id") in checkout.errors) == (0, True)
    assert result == {
        "status": "done",
        "branch": "flow/totals-are-wrong",
        "proof": "proven",
        "reason": None,
        "witnesses": ["tests/test_total.py::Shop::test_total"],
        "rewritten": [],
        "broken": [],
        "unneeded": [],
        "cost": None,
        "stages": [
            {"id": each, "status": "done", "attempts": 1}
            for each in ("analyze", "reproduce", "fix", "verify", "ship")
        ],
    }
    assert checkout.git("show", "flow/totals-are-wrong:shop.py") == shop.FIXED
    assert checkout.git("log", "--format=%s", "main..flow/totals-are-wrong") == "Count the first price\n"
    assert checkout.git("status", "--porcelain", "--branch") == before
    assert (checkout.root / "shop.py").read_text() == "half typed"


@pytest.mark.fast
def test_a_run_waits_at_gates_and_is_resumed_with_answers(checkout):
    code, result = checkout.run("bugfix", "Totals are wrong", "--until-gate", *checkout.agent, typed="a\na\n")
    assert (code, result["status"], result["branch"]) == (3, "waiting", None)
    assert "Plan 1 by the analyst." in checkout.errors
    resume = "--resume", result["id"]

    assert checkout.run(*resume)[0] == 3
    assert checkout.run(*resume, "--revise", "Think harder")[0] == 3
    assert "Plan 2 by the analyst. Think harder" in checkout.errors
    code, result = checkout.run(*resume, typed="what?\napprove\nY\n")

    assert (code, result["proof"]) == (0, "proven")


def test_a_stage_can_be_run_again_but_not_jumped_to(checkout):
    _, result = checkout.run("bugfix", "Totals are wrong", *checkout.agent)
    resume = "--resume", result["id"]

    assert checkout.run(*resume, "--retry", "ship") == (2, None)
    code, result = checkout.run(*resume, "--retry", "analyze")

    assert (code, result["stages"][0]["attempts"]) == (3, 2)


def test_keys_typed_ahead_in_a_terminal_answer_nothing(checkout):
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"y\ny\n")

    with checkout.launch("bugfix", "Totals are wrong", "--json", *checkout.agent, stdin=terminal) as process:
        shown = ""
        while "(l)ater?" not in shown and process.poll() is None:
            shown += process.stderr.read(1)
        os.write(keyboard, b"later\n")
        result = json.loads(process.stdout.read())
    os.close(keyboard)
    os.close(terminal)

    assert result["stages"][0] == {"id": "analyze", "status": "waiting", "attempts": 1}


def test_a_pipe_that_nobody_writes_to_does_not_hang_the_run(checkout):
    with checkout.launch("bugfix", "Totals are wrong", *checkout.agent, stdin=subprocess.PIPE) as process:
        assert "--approve" in process.stdout.read()
        assert process.wait() == 3


def test_an_attempt_that_changes_nothing_waits_for_a_person_and_a_failing_agent_fails(checkout):
    checkout.write(checkout.tools, {"new_test": shop.unit_test("nothing", "True")})

    code, result = checkout.run("bugfix", "Totals are wrong", "--gates=auto", *checkout.agent)
    assert (code, result["proof"], result["stages"][1]["attempts"]) == (3, "not-proven", 2)
    assert "The agent's last explanation" in checkout.errors

    code, result = checkout.run(
        "task", "Tidy up", "--agent-command", r"printf 'out of \033[2Jcredit' >&2; exit 4"
    )
    assert (code, result["status"], result["proof"]) == (1, "failed", None)
    assert "credit" in checkout.errors and "\033" not in checkout.errors


def test_a_flaky_test_is_reported_and_uses_no_loop(tmp_path):
    """The test reads a pipe, through which it is told to fail on its second run only."""
    coin = tmp_path / "tools" / "coin"
    checkout = Checkout(
        tmp_path,
        shop.FILES
        | {"tests/test_luck.py": shop.unit_test("luck", f"open('{coin}', 'rb', 0).read(1) == b'y'")},
    )
    os.mkfifo(coin)
    tosses = os.open(coin, os.O_RDWR)
    os.write(tosses, b"yn" + b"y" * 100)

    code, result = checkout.run("bugfix", "Totals are wrong", "--gates=auto", *checkout.agent)
    os.close(tosses)

    assert (code, result["proof"], result["stages"][2]["attempts"]) == (0, "proven", 1)
    assert "Flaky, as a re-run showed" in checkout.errors and "test_luck" in checkout.errors


def test_the_built_in_agent_is_interrupted_and_goes_on(tmp_path):
    checkout, reached, released = Checkout(tmp_path, sample.FILES), threading.Event(), threading.Event()

    def script(request):
        if request.stage == "fix" and not reached.is_set():
            reached.set()
            released.wait()
        return sample.script(request)

    model = ScriptedModel(script)
    with serve_in_thread(model.app) as url:
        checkout.environment |= model.environment(url)
        process = checkout.launch("bugfix", ISSUE_BODY, "--gates=auto", "--json")
        assert reached.wait(120)
        process.send_signal(signal.SIGINT)
        output, errors = process.communicate()
        released.set()
        assert (process.returncode, "Interrupted" in errors) == (130, True), errors

        code, result = checkout.run("--resume", json.loads(output)["id"])

    assert (code, result["proof"], result["cost"] > 0) == (0, "proven", True)
    assert sum(request.stage == "analyze" and request.turn == 0 for request in model.requests) == 1


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["bugfx", "Totals"], "bugfix"),
        (["bugfix"], "Give a flow and a task"),
        (["bugfix", "Totals", "--gates=never"], "never"),
        (["bugfix", "Totals"], "No model is configured"),
        (["--resume", "nothing"], "no run"),
        (["bugfix", "Totals", "--depth=deep"], "no use for --depth"),
        (["work"], "flowkeeper run work docs/plans/NAME.md"),
    ],
)
def test_bad_input_exits_with_2_and_names_the_cause(checkout, args, message):
    assert checkout.run(*args) == (2, None)
    assert message in checkout.errors


def test_outside_a_checkout(checkout):
    assert checkout.run("bugfix", "Totals", cwd=checkout.tools) == (2, None)
    assert "git checkout" in checkout.errors


def test_a_dry_run_needs_no_model_and_makes_no_branch(checkout):
    code, result = checkout.run("bugfix", "Totals", "--dry-run")

    assert (code, result["status"], checkout.git("branch")) == (0, "dry-run", "* main\n")
    assert "run_tests.py" in checkout.errors


def test_a_review_compares_head_with_the_default_branch_or_the_one_named(checkout):
    checkout.git("switch", "-qc", "change")
    for name in ("first.txt", "second.txt"):
        checkout.commit({name: name})
    finding = "- **Blocking** `second.txt:1`: Odd.\n\nVERDICT: FAIL"
    agent = "--agent-command", f"git diff --name-only $FLOW_BASE; echo '{finding}'"

    code, result = checkout.run("review", *agent)
    assert (code, result["status"], result["branch"]) == (1, "failed", None)
    assert "first.txt second.txt" in checkout.errors and "Blocking, second.txt:1" in checkout.errors

    checkout.run("review", "--against", "HEAD~", *agent)
    assert "second.txt" in checkout.errors and "first.txt" not in checkout.errors
    assert checkout.run("review", "--against", "nowhere", *agent) == (2, None)
