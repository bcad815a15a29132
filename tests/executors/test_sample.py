import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from flowkeeper.definitions.catalog import load_catalog
from flowkeeper.playground.sample import FILES, FLOWS, script
from flowkeeper.playground.sample.stages import STAGES

CRITIC = (Path(__file__).parents[2] / "agents/critic.md").read_text()


@pytest.fixture(autouse=True)
def sample(bench):
    for path, text in FILES.items():
        bench.put(path, text)
    commit = "git add . && git -c user.name=maintainer -c user.email=maintainer@example.com commit -qm Start"
    assert bench.shell.run(commit).exit_code == 0


def play(bench, stage, attempt=1, rules="", **spec):
    verdicts = ("APPROVE", "REVISE") if spec else ("PASS", "FAIL") if stage in ("verify", "test") else ()
    rules += "\n- End with one line: `VERDICT: {}` or `VERDICT: {}`.".format(*verdicts) if verdicts else ""
    result = bench.run(script, prompt=f"Stage: {stage} (attempt {attempt})\n\nThe task.\n{rules}", **spec)
    assert result.problem is None
    assert [entry for entry in json.loads(result.transcript) if entry.get("failed")] == []
    return result.artifact


def outcomes(bench):
    bench.shell.run("python3 run_tests.py --junit /tmp/report.xml")
    cases = ElementTree.fromstring(bench.shell.read("/tmp/report.xml", 100_000))
    return sorted(case[0].tag if len(case) else "passed" for case in cases)


def test_the_bugfix_stages_show_the_bug_and_fix_it(bench):
    assert outcomes(bench) == ["passed"] * 7
    assert "2025-02-28 2025-03-28 2025-04-28\n2028-02-28" in play(bench, "analyze")
    assert "AssertionError" in play(bench, "reproduce")
    assert outcomes(bench) == ["failure"] * 2 + ["passed"] * 7
    assert play(bench, "verify").endswith("VERDICT: FAIL")
    assert "Ran 9 tests" in play(bench, "fix")
    assert outcomes(bench) == ["passed"] * 9
    assert play(bench, "verify").endswith("VERDICT: PASS")
    assert play(bench, "ship").startswith("# Keep the billing day after a short month\n")


def test_the_task_stages_make_the_change(bench):
    assert "## Acceptance criteria" in play(bench, "think")
    assert play(bench, "think", instructions=CRITIC).endswith("VERDICT: APPROVE")
    play(bench, "code")
    assert outcomes(bench) == ["passed"] * 9
    assert play(bench, "test").endswith("VERDICT: PASS")


def test_a_later_attempt_changes_nothing_twice(bench):
    assert "Whatever the task says" in play(bench, "code")
    change = bench.shell.run("git diff").output

    for stage in ("reproduce", "fix", "code", "debug", "ship"):
        play(bench, stage, attempt=2)
    assert play(bench, "verify", attempt=2).endswith("VERDICT: PASS")
    assert bench.shell.run("git diff").output == change


def test_a_review_gets_one_prepared_revision_and_true_replies(bench):
    play(bench, "code")
    review = (
        "# From the maintainers\n\nmaintainer requests changes: More.\n"
        "- Comment 1, on `tests/test_subscription.py` line 20: Why?\n"
        "- Comment 2, on `renewals/subscription.py` line 31: Why?\n"
        "- Answer each on a line of its own: `REPLY <number>: <what you did, or why not>`."
    )

    def replies(stage, attempt):
        return [line for line in play(bench, stage, attempt, review).splitlines() if line.startswith("REPLY")]

    [of_tests], [of_code] = replies("reproduce", 2), replies("fix", 1)
    assert of_tests.startswith("REPLY 1:") and "quarterly plan now has a test" in of_tests
    assert of_code.startswith("REPLY 2:") and "now has a docstring" in of_code
    assert outcomes(bench) == ["passed"] * 10
    change = bench.shell.run("git diff").output
    assert '+        """Each date' in change

    assert ["I changed nothing" in reply for reply in replies("code", 3)] == [True, True]
    assert bench.shell.run("git diff").output == change
    assert "now covers quarterly" in replies("analyze", 3)[0]
    review += "\n## Added after review"
    assert "I changed nothing" in replies("analyze", 4)[0]
    assert "can't read reviews" not in play(bench, "ship", 2, review)


def test_once_the_fix_is_merged_it_says_how_to_get_the_bug_back(bench):
    play(bench, "code")
    bench.shell.run("git -c user.name=maintainer -c user.email=maintainer@example.com commit -qam Fix")

    answer = play(bench, "analyze", rules="each `QUESTION: <the question>`")

    assert "QUESTION: The billing-day bug is already fixed" in answer and "Start afresh" in answer


def test_the_flows_that_it_offers_are_those_whose_every_stage_it_plays():
    catalog = load_catalog({})
    stages = {
        name: {each.id for each in catalog.flow(name).stages if each.agent} for name in catalog.flow_names
    }

    # That one has the stages of `review`, but the script reviews only code.
    played = {*STAGES, "answer"}
    assert {name for name, needed in stages.items() if needed <= played} == {*FLOWS, "plan-review"}


def test_a_stage_of_ones_own_is_answered_and_is_no_error(bench):
    assert "no part for this stage" in play(bench, "translate")
    play(bench, "build", rules="- Leave your change in the working tree.")
    assert outcomes(bench) == ["passed"] * 9
