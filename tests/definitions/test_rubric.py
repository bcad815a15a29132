"""`--rubric` on flows that people write."""

import pytest

from flowkeeper.definitions.catalog import load_catalog
from flowkeeper.definitions.rubric import with_rubric
from flowkeeper.engine.check_results import RUBRIC
from flowkeeper.engine.decide import start
from flowkeeper.engine.plan import Plan
from tests.support.engine import World, custom_flow

CODE, SHIP = "id: code, agent: coder", "id: ship, agent: shipper"
TEST = "id: test, agent: tester, pre: checks"


def scored(share):
    return {"artifact": "\n".join(f"- {area}: {int(most * share)}/{most}" for area, most in RUBRIC.items())}


def world_with_rubric(*stages):
    world = World(**custom_flow("".join(f"  - {{{stage}}}\n" for stage in stages)))
    spec = world.run.spec
    flow = with_rubric(spec.flow, Plan(spec).writers())
    parts = {"flow": flow, "roles": load_catalog({}).roles_for(flow)}
    world.run = start("run", spec.model_copy(update=parts)).run
    world.answers["rubric"] = [scored(0.5), scored(1)]
    return world


@pytest.mark.parametrize(
    ("stages", "order"),
    [
        ([CODE], "code rubric code rubric"),
        ([CODE, SHIP], "code rubric code rubric ship"),
        ([f"{CODE}, next: ship", "id: unused, agent: analyst", SHIP], "code rubric code rubric ship"),
        (
            [CODE, f"{TEST}, onFail: mend", SHIP, "id: mend, agent: debugger, runOnlyWhenJumpedTo: true"],
            "code test rubric mend test rubric ship",
        ),
        (
            [CODE, "id: docs, agent: coder, runOnlyWhenJumpedTo: true, next: ship", SHIP],
            "code rubric docs rubric ship",
        ),
        (
            [f"{CODE}, next: last", "id: last, agent: coder, runOnlyWhenJumpedTo: true"],
            "code last rubric last rubric",
        ),
    ],
)
def test_a_low_score_sends_the_change_back_and_the_final_tree_is_the_one_scored(stages, order):
    world = world_with_rubric(*stages)
    run = world.settle()

    assert [job.stage for job in world.done if job.work.kind == "agent"] == order.split()
    assert (run.ending, run.check_results.scores.total, run.check_results.scores.tree) == (
        "done",
        200,
        run.branch.tree,
    )


def test_a_review_with_a_low_score_ends_as_needing_changes():
    assert world_with_rubric("id: look, agent: reviewer").settle().ending == "needs-changes"


def test_a_flow_that_scores_already_is_left_alone():
    world = world_with_rubric(CODE, "id: mark, agent: assessor, post: rubric")
    assert list(world.run.stages) == ["code", "mark"]
