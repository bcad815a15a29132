"""No order or repetition of events opens a gate without a valid approval, or ships an unverified tree."""

from hypothesis import event, given, settings
from hypothesis import strategies as st

from flowkeeper.engine import budget
from flowkeeper.engine.run import Run
from tests.support.engine import custom_flow
from tests.support.watched import MOVES, Watched

SUBTASKS = """```yaml
subtasks:
  - {id: a, title: A, files: [a]}
  - {id: b, title: B, files: [b]}
  - {id: c, title: C, files: [a], needs: a}
```"""
GROUPS = """
  - {id: draw, actor: human}
  - {id: one, agent: coder, parallel: g, gate: default, skippable: true}
  - {id: two, agent: coder, parallel: g, pre: [context]}
  - {id: judge, agent: tester, parallel: h, pre: [checks], onFail: one}
  - {id: read, agent: analyst, parallel: h, gate: default}
  - {id: ship, agent: shipper, gate: default}
"""
FLOWS = [
    {"flow": "bugfix"},
    {"flow": "task"},
    {"flow": "secfix"},
    {"flow": "work", "plan": SUBTASKS},
    custom_flow(GROUPS),
]
worlds = st.builds(
    lambda flow, **settings: Watched(**flow, **settings),
    st.sampled_from(FLOWS),
    kind=st.sampled_from(["issue", "issue", "pull", "fork"]),
    trusted=st.booleans(),
    rules=st.fixed_dictionaries({"up_to_date": st.booleans()}),
    gates=st.sampled_from([None, None, "auto"]),
)


@settings(max_examples=200)
@given(worlds, st.randoms(use_true_random=True))
def test_gates_and_hand_over_hold_under_any_order_of_events(world, random):
    for _ in range(70):
        world.move(random.choice(MOVES), random.randrange(1000))

    run = world.run
    event(f"handed over: {bool(run.branch.handed_over)}")
    assert Run.model_validate_json(run.model_dump_json()) == run
    if run.ending == "done":
        assert run.branch.tree == run.trees.work.tree == run.checked.tree
        assert (run.ci.commit, run.ci.outcome) == (run.branch.head, "finished")


@settings(max_examples=80)
@given(worlds, st.randoms(use_true_random=True))
def test_whatever_happened_a_run_can_still_be_finished(world, random):
    for _ in range(30):
        world.move(random.choice(MOVES), random.randrange(1000))

    world.move("target back", 0)
    world.move("unsuspend", 0)
    for _ in range(16):
        run = world.settle()
        if run.ci_wait:
            world.move("time passes", 0)
        elif run.ending is None or run.is_resumable:
            world.move("approve" if run.round and not run.round.fault else "resume", 0)

    is_spent = budget.exhausted(world.run) and not budget.can_grant_more(world.run)
    assert is_spent or world.run.ending in ("done", "not-proven", "not-reproduced")
