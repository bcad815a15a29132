"""The edges of each promise that a program checks. The conversations break each with a real agent."""

import pytest

from flowkeeper.definitions.catalog import load_catalog
from flowkeeper.engine import events
from flowkeeper.engine.check_results import RUBRIC
from flowkeeper.engine.checks.findings import read
from flowkeeper.publish.view import Links, View
from tests.support.engine import World, custom_flow

MUTATION = "```yaml\nmutations:\n  - {path: shop.py, find: x, replace: %s}\n```"
SCRIPT = "## Script\n\n```sh\necho 3\n```\n\n## Output\n\n```\n%s\n```\n\nVERDICT: PASS"
GOOD = {
    "pin": {"change": "pin"},
    "baseline": {"change": "pin", "artifact": "BENCHMARK: `./time-it`"},
    "write": {"change": "pin", "artifact": MUTATION % "bug"},
    **{stage: {"artifact": SCRIPT % 3} for stage in ("script", "measure", "recheck")},
}


def world_of(flow, seconds=lambda tree: 1 if "fix" in tree else 2, **settings):
    world = World(flow=flow, **{"gates": "auto", "private": True, **settings})
    world.answers = {stage: [answer] * 9 for stage, answer in GOOD.items()}
    world.command_result = lambda command, tree: {"exit_code": 0, "log": "3\n", "seconds": seconds(tree)}
    return world


@pytest.mark.parametrize("flow", [name for name in load_catalog({}).flow_names if name != "fix-ci"])
def test_every_flow_can_word_each_of_its_prompts_and_messages(flow):
    world = world_of(
        flow, gates="strict", plan="Do it.", tools={"lint": ["l"], "audit": ["a"], "scan": ["s"]}
    )
    while not world.run.ending:
        for job in world.agents():
            assert f"Stage: {job.stage}" in world.prompt(job)
        if world.run.jobs:
            world.finish(next(iter(world.run.jobs.values())))
        else:
            assert world.settle().round.kind == "gate"
            world.send(events.Approve)

    assert world.run.ending == "done"
    assert "**Done**" in world.shown() and View(world.run, Links(""), []).whole_story()


def test_the_benchmark_runs_on_both_commits_in_turn_and_gives_the_ratio_with_its_spread():
    after = iter([1, 1, 0.5, 0.5, 1, 1, 1.6, 1.6, 1, 1])
    world = world_of("perf", lambda tree: next(after) if "fix" in tree else 2, gates=None)
    world.settle()
    world.command(events.Approve)

    timed = [job.work.on.tree for job in world.done if getattr(job.work, "purpose", "") == "benchmark"]
    assert ["fix" in tree for tree in timed[1:]] == [False, True] * 5
    assert "**2.00 times as fast** (1.25 to 4.00 over 5 pairs" in world.shown()


@pytest.mark.parametrize("after", [[1.95] * 5, [1, 1, 1, 1, 2.1]])
def test_a_small_or_unsteady_gain_is_not_a_gain(after):
    times = iter([each for each in after for _ in range(2)] * 9)
    world = world_of("perf", lambda tree: next(times) if "fix" in tree else 2)

    assert world.settle().stop.fault.name == "not-faster"
    assert world.run.branch.handed_over is None


def test_a_persons_push_at_the_last_gate_is_held_to_the_pins():
    world = world_of("refactor", gates=None)
    world.settle()
    world.command(events.Approve)
    world.person_pushes("edit")

    run = world.command(events.BranchMoved, head=world.head)

    assert run.stop.fault.name == "pins-edited"


def test_a_test_that_no_mutation_breaks_is_named():
    world = world_of("tests")
    world.answers["write"] = [{"change": "pin", "artifact": MUTATION % "harmless"}] * 3

    assert (world.settle().stop.fault.name, world.run.stop.fault.names) == ("cannot-fail", ["new_pin"])


def audited(before, after, task_names=""):
    world = world_of("deps", tools={"audit": ["audit-it"]}, plan=task_names)
    world.command_result = lambda command, tree: after if "fix" in tree else before
    world.settle()
    return world


OLD, NEW = ({"exit_code": 1, "advisories": [name]} for name in ("CVE-2030-1", "CVE-2030-2"))


@pytest.mark.parametrize(
    ("before", "after", "task", "fault"),
    [
        (OLD, NEW, "", "new-advisories"),
        (OLD, OLD, "Close cve-2030-1.", "advisories-remain"),
        (OLD, {"exit_code": 127}, "", "checks-fail"),
        (OLD, OLD, "Close CVE-2030-11.", None),
        ({"exit_code": 127}, {"exit_code": 127}, "", None),
    ],
)
def test_an_audit_is_judged_beside_the_bases(before, after, task, fault):
    run = audited(before, after, task).run

    assert (run.stop and run.stop.fault.name) == fault


def test_an_audit_that_fails_without_a_word_resolves_nothing():
    assert audited(OLD, {"exit_code": 2}).run.check_results.surveys["audit"].resolved == []
    assert audited(OLD, {"exit_code": 0}).run.check_results.surveys["audit"].resolved == ["CVE-2030-1"]


@pytest.mark.parametrize(
    ("first", "said"),
    [("p:b", "another model"), ("p:b, p:a", "the same model"), ("codex with p:a", "the same model")],
)
def test_a_second_opinion_is_another_models_only_if_that_had_no_hand_in_the_first(first, said):
    world = World(flow="review")
    for stage, model in (("review", first), ("audit", "p:a")):
        job = world.run_until("agent", stage)
        world.finish(job, world.answer(job).model_copy(update={"model": model}))

    assert f"Second opinion by {said}" in world.shown()


def scored(total):
    points = {**RUBRIC, "code": 40 - min(200 - total, 40), "tests": 40 - max(160 - total, 0)}
    return {
        "artifact": "\n".join(
            f"| **{area.title()}** | {points[area]}/{RUBRIC[area]} | Why. |" for area in RUBRIC
        )
    }


@pytest.mark.parametrize(
    ("total", "band"), [(180, "ship"), (179, "improve"), (150, "improve"), (149, "rework")]
)
def test_the_sum_of_the_scores_decides(total, band):
    world = World(**custom_flow("  - {id: score, agent: assessor, post: rubric, continueOnFail: true}"))
    world.answers = {"score": [scored(total)]}

    run = world.settle()

    assert (run.check_results.scores.band, run.ending == "done") == (band, band != "rework")
    assert f"**{total} of 200" in world.shown()


@pytest.mark.parametrize("line", ["- docs: 21/20", "- docs: 9/10", ""])
def test_a_score_out_of_range_or_missing_is_sent_back(line):
    world = World(**custom_flow("  - {id: score, agent: assessor, post: rubric}"))
    world.answers = {"score": [{"artifact": scored(200)["artifact"].replace("Docs", "") + f"\n{line}"}] * 2}

    assert world.settle().stop.fault.names == ["docs"]


@pytest.mark.parametrize(
    "written",
    [
        "- **Blocking** `a b.py:3-4`: Wrong.",
        "1. **blocking**, `./a b.py:3\u20134` \u2014 Wrong.\r",
        "* **High:** `a b.py:L3-L4` Wrong.",
        "- [Blocking] `a b.py:4-3`: Wrong.",
    ],
)
def test_a_finding_is_read_as_models_write_it(written):
    summary, [found] = read(
        f"First.\n\n{written}\n  ```suggestion\n      x = 1\n  ```\n\nLast.\nVERDICT: FAIL"
    )

    assert summary.split() == ["First.", "Last."]
    assert (found.severity, found.path, found.first, found.last) == ("blocking", "a b.py", 3, 4)
    assert found.text == "Wrong.\n```suggestion\n    x = 1\n```"


def test_a_blocking_finding_outweighs_a_passing_verdict_and_a_dropped_one_does_not_count():
    blocking = "- **Blocking** `shop.py:2`: Wrong.\n\nVERDICT: "
    upheld, dropped = World(flow="review"), World(flow="review")
    upheld.answers = {"audit": [{"artifact": blocking + "PASS"}]}
    dropped.answers = {"review": [{"artifact": blocking + "FAIL"}]}

    assert (upheld.settle().ending, dropped.settle().ending) == ("needs-changes", "done")
    assert dropped.said() == ["review"] and "1 proposed, 0 after the audit" in dropped.shown()


@pytest.mark.parametrize(("artifact", "fault"), [(SCRIPT % 4, "output-differs"), ("Three.", "no-script")])
def test_numbers_that_the_script_does_not_print_are_never_posted(artifact, fault):
    world = world_of("data")
    world.answers = {"script": [{"artifact": artifact}] * 2}

    assert (world.settle().stop.fault.name, world.said()) == (fault, ["stop"])
