import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from flowkeeper.definitions.catalog import load_catalog
from flowkeeper.playground.sample import FILES, script
from flowkeeper.playground.sample.stages import FLOWS, STAGES

CRITIC = (Path(__file__).parents[2] / "agents/critic.md").read_text()


@pytest.fixture(autouse=True)
def sample(bench):
    for path, text in FILES.items():
        bench.put(path, text)
    commit = "git add . && git -c user.name=maintainer -c user.email=maintainer@example.com commit -qm Start"
    assert bench.shell.run(commit).exit_code == 0


def play(bench, stage, attempt=1, **spec):
    result = bench.run(script, prompt=f"Stage: {stage} (attempt {attempt})\n\nThe task.", **spec)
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


def test_a_later_attempt_changes_nothing_twice_and_admits_to_being_a_script(bench):
    assert "is a script" not in play(bench, "code")
    change = bench.shell.run("git diff").output

    for stage in ("reproduce", "fix", "code", "debug", "ship"):
        assert "is a script" in play(bench, stage, attempt=2)
    assert play(bench, "verify", attempt=2).endswith("VERDICT: PASS")
    assert bench.shell.run("git diff").output == change


def test_the_flows_that_it_offers_are_those_whose_every_stage_it_plays():
    catalog = load_catalog({})
    stages = {
        name: {each.id for each in catalog.flow(name).stages if each.agent} for name in catalog.flow_names
    }

    assert {name for name, needed in stages.items() if needed <= STAGES.keys()} == set(FLOWS)


def test_a_stage_without_a_part_says_so(bench):
    message = bench.run(script, prompt="Stage: translate (attempt 1)").problem.message

    assert "no part for the stage `translate`" in message and "demo --model" in message
