"""A base branch that moves, and a repository that goes out of reach."""

import pytest

from flowkeeper.engine import events, jobs
from flowkeeper.engine.branch.upstream import LeftBehind
from flowkeeper.engine.protocol import JobError
from tests.support.engine import World, snapshot


def after_the_plan(change, **settings):
    world = World(**settings)
    world.settle()
    world.base_moves(change)
    world.send(events.Approve)
    return world


def pushes(world):
    return [job.work for job in world.done if job.work.kind == "push"]


def test_a_base_that_has_only_moved_is_left_alone():
    run = after_the_plan("moved").settle()

    assert (run.trees.base.tree, run.proven, run.stages["verify"].attempts) == ("base", True, 1)


def test_where_the_rules_ask_it_is_merged_once_and_the_proof_is_made_on_it():
    world = after_the_plan("moved", rules={"up_to_date": True})
    world.run_until("agent", "ship")
    world.finish(world.run_until("base"))
    tip = snapshot(world.tip)
    world.base_moves()
    run = world.settle()

    assert run.proven and run.proof.trees.base == tip == run.spec.base and run.spec.origin == tip.commit
    assert [(each.merges, each.hand_over) for each in pushes(world)] == [(None, False), (tip.commit, True)]
    assert (world.attempts()["fix"], world.attempts()["verify"]) == (1, 2)
    assert world.command(events.BaseMoved).round == run.round


def test_a_push_to_the_base_during_its_merge_is_looked_at_too():
    world = after_the_plan("moved", rules={"up_to_date": True})
    merge = world.run_until("base")
    world.send(events.BaseMoved)
    world.finish(merge)
    world.settle()

    assert [job.work.kind for job in world.done].count("base") == 2


def test_a_branch_that_does_not_exist_yet_begins_at_the_new_tip():
    world = World(gates="auto", rules={"up_to_date": True})
    world.base_moves()
    run = world.settle()

    assert (run.ending, run.branch.parent, pushes(world)[0].merges) == (
        "done",
        snapshot(world.tip).commit,
        None,
    )


REFUSED = jobs.Blocked(refusal="No.", workflows=[".github/workflows/ci.yml"])


@pytest.mark.parametrize(("gates", "change"), [(None, "moved"), ("auto", "moved"), ("auto", "clash")])
def test_a_first_push_that_is_refused_for_workflows_is_made_again_from_the_new_tip(gates, change):
    world = World(gates=gates)
    push = world.run_until("push")
    world.base_moves(change)
    world.finish(push, REFUSED)
    run = world.settle()

    assert (run.stop, run.branch.parent, pushes(world)[-1].merges) == (None, snapshot(world.tip).commit, None)
    assert world.attempts()["analyze"] == 1 and run.branch.head
    if gates:
        assert run.proven and run.proof.trees.base.tree == world.tip
    else:
        assert (run.round.stage, run.stages["verify"].attempts) == ("analyze", 0)


def test_a_gate_on_code_has_its_programs_run_again_after_such_a_catch_up_but_not_its_agent():
    stages = (
        "{uses: bugfix/reproduce, gate: review}, uses: bugfix/fix, uses: bugfix/verify, uses: bugfix/ship"
    )
    flow = f"name: mine\nstages: [{stages}]\n"
    world = World(flow="mine", files={".github/flowkeeper/flows/mine.yml": flow})
    push = world.run_until("push")
    world.base_moves()
    before = len(world.done)
    world.finish(push, REFUSED)
    run = world.settle()

    since = [job.work.kind for job in world.done[before:]]
    assert (run.round.stage, run.branch.tree) == ("reproduce", run.trees.work.tree)
    assert "suite" in since and "agent" not in since and run.trees.base.tree == world.tip


def test_a_refusal_that_the_base_cannot_mend_stops_the_run_once():
    world = World()
    world.finish(world.run_until("push"), REFUSED)

    assert world.settle().stop.problem.cause == "git" and "workflow files differ" in world.shown()
    assert [job.work.kind for job in world.done].count("base") == 1


@pytest.mark.parametrize(("change", "first"), [("clash", "fix"), ("clashnew", "reproduce")])
def test_a_conflict_goes_to_the_stage_that_may_edit_the_file(change, first):
    world = after_the_plan(change)
    world.finish(world.run_until("base"))

    [job] = world.agents()
    assert job.stage == first and "markers" in job.work.on.tree
    assert "with conflicts in `shop.py`" in world.prompt(job)
    run = world.settle()
    assert run.proven and run.branch.handed_over and run.trees.base.tree == world.tip
    assert "conflicts with this change in `shop.py`" in world.shown()


def test_markers_that_are_left_in_are_never_pushed():
    world = after_the_plan("clash")
    world.finish(world.run_until("base"))
    world.answers = {"fix": [{"change": "other"}] * 9}
    run = world.settle()

    assert run.stop.fault.name == "base-conflict" and len(pushes(world)) == 1


def test_a_conflict_shuts_the_last_gate_and_the_hold_is_asked_again():
    world = after_the_plan("moved", trusted=False)
    world.settle()
    world.ci = [jobs.CiSeen(expected=True)]
    held = world.command(events.Approve).round
    world.base_moves("clash")

    run = world.command(events.BaseMoved)

    assert (held.kind, run.round.kind, len(pushes(world))) == ("gate", "hold", 2)
    assert world.done[-1].work.since == snapshot(world.tip).commit


@pytest.mark.parametrize("config", [None, "approvers: {count: 2}"])
def test_nothing_is_merged_after_an_approval_even_one_that_overtakes_the_look(config):
    world = World(config=config)
    world.settle()
    for actor in ("reviewer", "maintainer") if config else ("maintainer",):
        before = world.command(events.Approve, actor=actor)
    world.base_moves("clash")
    world.send(events.BaseMoved)
    [look] = world.run.jobs.values()

    world.send(events.Approve)
    world.finish(look)

    assert world.command(events.BaseMoved).trees == before.trees and len(pushes(world)) == 2


def test_what_only_a_person_can_merge_is_said_once_and_the_change_is_handed_over():
    world = after_the_plan("clash")
    behind = LeftBehind(reason="workflows", paths=[".github/workflows/ci.yml"])
    world.catch_up = lambda work: behind
    world.settle()

    assert world.command(events.BaseMoved).round.stage == "ship" and world.said().count("left-behind") == 1
    assert "bring in changes to `.github/workflows/ci.yml`" in world.shown()


def test_a_push_that_replaces_part_of_an_unpushed_merge_has_it_made_again():
    world = after_the_plan("moved", rules={"up_to_date": True})
    world.finish(world.run_until("base"))
    world.person_pushes("theirs")
    world.send(events.BranchMoved, head=world.head)

    world.finish(world.run_until("adopt"), world.adopt().model_copy(update={"conflicts": ["shop.py"]}))

    assert (world.run.upstream.unpushed, world.run.upstream.owed) == (None, True)
    assert world.run_until("base").work.always


def test_a_persons_pull_request_is_theirs_to_update():
    world = World(kind="pull", gates="auto", rules={"up_to_date": True})
    world.base_moves("clash")

    assert (world.settle().ending, world.run.trees.base.tree) == ("done", "base")


def access(world, access_loss=None, repository="example/shop"):
    return world.command(events.AccessChanged, repository=repository, installation=1, access_loss=access_loss)


def test_a_suspended_run_keeps_its_stage_spends_no_more_and_goes_on_when_that_is_lifted():
    world = World(gates="auto")
    world.run_until("agent", "fix")

    run = access(world, "suspended")
    assert "fix" in run.trees.work.tree and not run.jobs and not run.stages["verify"].attempts

    world.send(events.AccessChanged, repository="example/store", installation=1)
    world.finish(world.run_until("push"), JobError(cause="github", message="It is suspended."))
    access(world, "suspended", "example/store")
    run = access(world, None, "example/store")
    assert (run.ending, run.spec.subject.repository, world.attempts()["fix"]) == (
        "done",
        "example/store",
        1,
    )


def test_a_removal_cancels_the_run_and_leaves_no_timer():
    world = World()
    world.settle()

    run = access(world, "removed")

    assert (run.is_resumable, run.wakes_at, run.jobs) == (True, None, {})
    access(world)
    assert world.command(events.Resume).round and "lost its access" in world.shown()
    assert not any(isinstance(job.work, jobs.AgentWork) for job in world.done[-2:])
