"""The real action.yml with no server, run by act against the playground. The first test also installs it."""

import sys

import pytest

from flowkeeper.action.workflows import PLACEHOLDER, workflow
from tests.support import shop
from tests.support.act import Runner, pull_request_event
from tests.support.step import HOSTILE, PASS, open_shop


@pytest.fixture
def team(tmp_path):
    with open_shop(tmp_path) as opened:
        yield opened


@pytest.fixture
def runner(tmp_path, team):
    (tmp_path / "runner").mkdir()
    secrets = dict.fromkeys(("KEY", "ANTHROPIC_API_KEY"), team.model.key)
    env = {name: value for name, value in team.env.items() if name != "ANTHROPIC_API_KEY"}
    return Runner(tmp_path / "runner", secrets, env=env)


def test_the_generated_workflow_reviews_a_pull_request_against_its_base(team, runner):
    repo = team.create({".github/workflows/flowkeeper.yml": workflow(PLACEHOLDER)})
    pull = team.propose({"shop.py": shop.FIXED})
    repo.commit("main", {"later.txt": "Not part of the change."})
    team.reviews(PASS, run="git diff $FLOW_BASE")

    result = runner.run(repo.trigger("flowkeeper.yml", "pull_request", pull_request_event(pull)))

    assert (result.conclusion, result.outputs["status"]) == ("success", "done"), result.log
    [diff] = team.agents.requests[-1].results
    assert "+    return sum(prices)" in diff.text and "later.txt" not in diff.text
    [comment] = pull.reviews
    assert "Nothing blocks this." in comment.body and "Nothing blocks this." in result.summary


def test_a_bugfix_with_a_task_ends_in_a_proven_pull_request(team, runner):
    task = 'Totals are "wrong"; $(exit 1) `exit 1`\nIt\'s one price short.'
    repo = team.create(flow="bugfix", task=task, gates="auto", python=sys.executable)

    result = runner.run(repo.dispatch("step.yml", {}))

    assert result.conclusion == "success", result.log
    [pull] = repo.pulls
    assert [result.outputs[name] for name in ("status", "proof", "branch")] == ["done", "proven", pull.branch]
    assert float(result.outputs["cost"]) > 0 and task in team.agents.prompts("analyze")[0]
    assert repo.read(pull.head, "shop.py") == shop.FIXED
    assert (pull.title, pull.draft) == ("Count the first price", False)
    assert "Receipt: proven" in pull.body and "Closes" not in pull.body
    assert "Receipt: proven" in result.summary and "The slice drops the first price." in result.summary


def test_a_human_gate_stops_the_step_and_says_so(team, runner):
    repo = team.create(flow="bugfix", task="Totals are wrong", python=sys.executable)

    result = runner.run(repo.dispatch("step.yml", {}))

    assert (result.conclusion, result.outputs["status"]) == ("success", "waiting"), result.log
    assert "Stopped at a gate" in result.summary and "The slice drops the first price." in result.summary
    assert (team.agents.prompts("reproduce"), list(repo.branches), result.outputs["branch"]) == (
        [],
        ["main"],
        "",
    )


def test_a_broken_test_fails_the_step_whatever_is_said_and_no_text_issues_a_command(team, runner):
    repo = team.create(flow="review", python=sys.executable)
    broken = shop.unit_test("count", f"False, {HOSTILE!r}")
    pull = team.propose({"tests/test_count.py": broken}, body=HOSTILE)
    team.reviews(f"{HOSTILE}\n\n{PASS}")

    result = runner.run(repo.trigger("step.yml", "pull_request", pull_request_event(pull)))

    assert (result.conclusion, result.outputs["status"]) == ("failure", "failed"), result.log
    # The last command marks the failing test's line, and quotes its message.
    *others, (last, _) = result.commands
    assert last == "error" and "forged" in result.log and "forged" not in str((others, result.outputs))
    assert any(name == "error" and "test_count" in text for name, text in others)
    assert "Changes are needed" in pull.reviews[0].body
    assert "tests fail that did not fail on the base" in team.agents.prompts("review")[0]
