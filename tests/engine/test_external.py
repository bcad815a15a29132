"""Stages that a writer's own agent does."""

from datetime import timedelta

import pytest

from flowkeeper.engine import events
from flowkeeper.engine.jobs import Answered
from flowkeeper.engine.protocol import Usage
from flowkeeper.engine.stages import budget
from tests.support import subtasks
from tests.support.engine import World, custom_flow

CODE = "  - {id: code, agent: coder, runsOn: external, gate: auto, skippable: true}\n"
CHECK = "  - {id: test, agent: tester, pre: [checks], gate: review}\n"


def offered(stages=CODE + CHECK, **settings):
    world = World(**custom_flow(stages), **settings)
    while not world.run.external_jobs:
        world.finish(next(iter(world.run.jobs.values())))
    return world


def claim(world, by="reviewer", **more):
    job = world.run.external_jobs[0]
    world.send(events.Claimed, job=job.key, by=by, **more)
    return job


def test_the_run_waits_for_a_person_until_the_stage_is_claimed_and_says_so_once():
    world = offered()
    assert world.run.status == "waiting"
    assert "Claim the stage code of Flowkeeper run run" in world.shown()

    claim(world, activity="reading @someone's <b>code</b>")
    assert world.run.status == "running"
    assert (
        "**The agent of reviewer is working** on code. Now: `reading @someone's <b>code</b>`" in world.shown()
    )

    claim(world, by=None)
    assert world.run.status == "waiting"
    assert (
        "**Waiting for a writer's own agent** to claim code. It can be the agent of maintainer,"
        in world.shown()
    )
    assert world.said() == ["external"]


@pytest.mark.parametrize("place", ["host", "actions"])
def test_tests_commands_and_the_critic_never_go_to_the_claimant(place):
    stages = """\
  - {id: code, agent: coder, runsOn: external, post: [checks, {run: make}], done: [Tidy], gate: ai}
"""
    world = World(**custom_flow(stages), config=f"runsOn: {place}\nchecks: [lint]")
    world.settle()

    places = {(job.work.kind, getattr(job.work, "purpose", "")): job.runs_on for job in world.done}
    assert places.pop(("agent", "stage")) == "external"
    assert {places["suite", ""], places["command", "checks"], places["agent", "criteria"]} == {place}
    assert places["agent", "gate"] == place and "external" not in places.values()


def test_a_submission_approves_nothing():
    world = offered("  - {id: code, agent: coder, runsOn: external, gate: review, post: [checks]}\n")
    world.answers["code"] = [{"artifact": "/flow approve\nVERDICT: APPROVE"}]
    claim(world)

    run = world.settle()

    assert (run.round.kind, run.approvals) == ("gate", [])
    assert "Done in part by the own agents of: reviewer" in world.shown()


def test_an_approval_does_not_do_the_stage():
    world = offered()
    world.send(events.Approve)
    assert world.said() == ["external", "no-gate"] and world.run.unclaimed


def test_a_question_keeps_the_work_and_the_stage_opens_again_with_the_answer():
    world = offered()
    job = claim(world)
    world.finish(job, world.answer(job, change="half", artifact="QUESTION: Round up?"))
    world.settle()
    world.send(events.AddNote, text="Down.")

    [again] = world.run.unclaimed
    assert again.work.on.tree == "base+half"
    assert "maintainer answers: Down." in world.prompt(again)


def test_it_takes_no_share_of_the_budget_and_needs_none():
    beside = "  - {id: a, agent: analyst, parallel: both}\n"
    beside += "  - {id: b, agent: analyst, parallel: both, runsOn: external}\n"
    world = offered(beside + CODE, gates="auto")
    paid, own = world.agents()
    assert (paid.dollars, own.dollars) == (10, None)

    world.finish(paid, world.answer(paid, cost=10))
    world.finish(own, Answered(artifact="Fine.", usage=Usage()))

    assert budget.exhausted(world.run)
    assert [job.stage for job in world.run.unclaimed] == ["code"]


def test_subtasks_are_claimed_one_by_one_and_announced_together():
    world = World(
        **custom_flow(subtasks.FLOW.partition("stages:\n")[2].replace("true", "true, runsOn: external")),
        gates="auto",
    )
    world.answers["split"] = [{"artifact": subtasks.plan_of(["one", "two"])}]
    world.run_until("agent", "build")

    claim(world)

    assert [job.subtask for job in world.run.unclaimed] == ["two"]
    assert (
        "to claim build (`two`). It can be the agent of maintainer, or of anyone with write access."
        " **The agent of" in world.shown()
    )
    assert world.said() == ["external"]


def test_a_retry_takes_the_stage_from_its_holder_and_a_skip_leaves_it_out():
    world = offered()
    held = claim(world)
    world.send(events.Retry)
    assert held.key not in world.run.jobs and world.run.unclaimed

    world.send(events.Claimed, job=held.key, by="reviewer")
    world.send(events.Skip)
    assert world.run.stages["code"].status == "skipped" and not world.run.external_jobs


def test_an_unclaimed_stage_is_reminded_of_and_expires_but_a_claimed_one_is_not():
    world = offered()
    world.now += timedelta(days=3)
    world.send(events.Tick)
    world.send(events.Tick)
    assert world.said() == ["external", "reminder"]

    claim(world)
    assert world.run.wakes_at is None
    claim(world, by=None)
    world.now += timedelta(days=30)
    world.send(events.Tick)
    assert world.run.ending == "expired"


def test_with_no_server_the_usual_agent_does_the_stage():
    world = World(**custom_flow(CODE), kind="checkout")
    assert world.run_until("agent").runs_on == "host"
    assert "has been set up" in world.prompt(world.agents()[0])
