"""Stages of a `parallel` group, and a plan's subtasks."""

import pytest

from flowkeeper.engine import events
from flowkeeper.engine.protocol import JobError
from flowkeeper.engine.run import Run
from tests.support.engine import World, custom_flow


def plan_of(*subtasks, kind="simple"):
    lines = "".join(f"  - {{title: Some work, {each}}}\n" for each in subtasks)
    return f"The plan.\n\n```yaml\nkind: {kind}\nsubtasks:\n{lines}```\n"


THREE = plan_of("id: a, files: [a.py]", "id: b, files: [b/]", "id: c, files: [a.py], needs: [a, b]")


def at_subtasks(plan=THREE, **settings):
    world = World(flow="work", plan=plan, gates="auto", **settings)
    world.run_until("agent", "build")
    return world


def at_work(world):
    return [job.subtask or job.stage for job in world.agents()]


def test_the_scouts_work_at_once_and_the_next_stage_waits_for_all():
    world = World(flow="plan")
    assert at_work(world) == ["patterns", "practice", "docs"]

    for job in world.agents()[:0:-1]:
        world.finish(job, world.answer(job, artifact=f"Found by {job.stage}."))
    assert at_work(world) == ["patterns"]
    world.finish(world.agents()[0])

    [gaps] = world.agents()
    assert gaps.stage == "gaps" and "Found by docs." in world.prompt(gaps)


def test_one_scouts_outage_stops_the_run_once_and_loses_no_others_work():
    world = World(flow="plan")
    first, second, third = world.agents()
    for job in (second, third):
        world.finish(job, JobError(cause="model", message="No key."))
    world.finish(first)

    assert (world.said(), world.run.current) == (["stop"], "practice")
    world.send(events.Resume)
    assert at_work(world) == ["practice", "docs"]


GROUP = """
  - {id: a, agent: coder, parallel: g, gate: review}
  - {id: b, agent: coder, parallel: g, gate: review, pre: [context]}
  - {id: ship, agent: shipper, parallel: g}
"""


def test_writers_in_a_group_are_merged_and_their_gates_come_in_turn():
    world = World(**custom_flow(GROUP))
    world.answers = {"a": [{"change": "one"}], "b": [{"change": "two"}]}

    run = world.settle()
    assert (run.trees.work.tree, run.round.stage) == ("base+one+two", "a")
    assert world.command(events.Revise, text="Again.").round.stage == "a"
    assert world.attempts() == {"a": 2, "b": 1, "ship": 0}
    assert world.command(events.Approve).round.stage == "b"
    assert world.command(events.Approve).ending == "done"


def test_a_change_that_collides_is_made_again_on_the_merged_work():
    world = World(**custom_flow(GROUP))
    world.answers = {"a": [{"change": "clash1"}], "b": [{"change": "clash2"}, {"change": "mended"}]}
    world.run_until("agent")
    world.finish(list(world.run.jobs.values())[-1])

    assert world.settle().trees.work.tree == "base+clash1+mended"


def test_a_failure_that_leaves_the_group_cancels_the_rest_of_it():
    stages = """
  - {id: code, agent: coder}
  - {id: slow, agent: analyst, parallel: g}
  - {id: judge, agent: tester, parallel: g, onFail: code}
  - {id: ship, agent: shipper}
"""
    world = World(**custom_flow(stages))
    world.run_until("agent", "slow")
    _, judge = world.agents()

    world.finish(judge, world.answer(judge, artifact="VERDICT: FAIL"))

    assert at_work(world) == ["code"]
    assert world.settle().ending == "done"
    assert world.attempts() == {"code": 2, "slow": 2, "judge": 2, "ship": 1}


def test_ready_subtasks_run_at_once_and_a_dependent_one_sees_their_work():
    world = at_subtasks()
    assert (at_work(world), world.run.stages["split"].status) == (["a", "b"], "skipped")
    for job in world.agents():
        world.finish(job, world.answer(job, change=job.subtask, artifact=f"Made {job.subtask}."))

    last = world.run_until("agent")
    assert (last.subtask, last.work.on.tree) == ("c", "base+a+b")
    assert "Made b." in world.prompt(last) and "Change only these files" in world.prompt(last)
    assert world.shown().count("- [x] Some work") == 2 and "- [ ] Some work ⏳" in world.shown()
    run = world.settle()
    assert run.ending == "done" and run.checked.tree == run.branch.tree == run.trees.work.tree


def test_finished_subtasks_are_not_done_again_after_a_cancel_and_a_reload():
    world = at_subtasks()
    world.finish(world.agents()[1])
    world.send(events.Cancel)
    world.run = Run.model_validate_json(world.run.model_dump_json())

    world.send(events.Resume)

    assert at_work(world) == ["a"]


def test_a_revision_after_the_subtasks_is_one_agents_work():
    world = World(flow="work", plan=THREE)
    world.settle()

    world.send(events.Revise, text="Rename it.")

    assert at_work(world) == ["build"]


def test_phases_come_in_order():
    plan = plan_of("id: late, phase: move, files: [x]", "id: early, phase: add, files: [x]", kind="migration")

    assert at_work(at_subtasks(plan)) == ["early"]


@pytest.mark.parametrize(
    ("plan", "why"),
    [
        (plan_of("id: a, files: [a], needs: b", "id: b, files: [b], needs: a"), "wait for each other"),
        (plan_of("id: a, files: [a], needs: a"), "wait for each other"),
        (plan_of("id: a, files: [src]", "id: b, files: [./src/b.py]"), "overlap"),
        (plan_of("id: a, files: ['src/**/*.py']", "id: b, files: [src/b.py]"), "overlap"),
        (plan_of("id: a, files: ['src/*.py']", "id: b, files: [src/lib/]"), "overlap"),
        (plan_of("id: a, files: [a], needs: z"), "no subtask `z`"),
        (plan_of("id: a, files: [a]", "id: a, files: [b]"), "Two subtasks"),
        (plan_of("id: a, files: [a], phase: core", kind="migration"), "add, move, remove"),
        (plan_of("id: a"), "`files` is missing"),
    ],
)
def test_a_plan_that_cannot_run_is_sent_back_with_the_reason(plan, why):
    world = World(flow="work", plan="Do it all.")
    job = world.run_until("agent", "split")

    world.finish(job, world.answer(job, artifact=plan))

    [again] = world.agents()
    assert again.stage == "split" and why in world.prompt(again)


def test_scopes_that_only_look_alike_do_not_overlap():
    scopes = ["src/a.py", "src/a.pyi", "lib/ab/", "'src/*.js'", "'pages/[id].tsx'", "pages/i.tsx"]
    plan = plan_of(*(f"id: s{number}, files: [{scope}]" for number, scope in enumerate(scopes)))

    assert len(at_subtasks(plan).agents()) == len(scopes)


def test_agents_side_by_side_cannot_together_spend_more_than_the_budget():
    world = at_subtasks(plan_of(*(f"id: s{number}, files: [f{number}]" for number in range(12))))
    assert [job.dollars for job in world.agents()] == [1.25] * 8

    first = world.agents()[0]
    world.finish(first, world.answer(first, cost=0.25))
    assert sum(job.dollars for job in world.agents()) == 9.75


def test_a_subtask_that_spends_only_its_share_goes_on_with_another():
    world = at_subtasks()
    first, second = world.agents()
    world.finish(second)

    world.finish(first, world.answer(first, cost=5, problem=JobError(cause="cost", message="Spent.")))

    assert world.run_until("agent").subtask == "a" and "stop" not in world.said()


def test_it_waits_for_that_share_while_the_others_hold_the_rest():
    world = at_subtasks()
    first, second = world.agents()

    world.finish(first, world.answer(first, cost=5, problem=JobError(cause="cost", message="Spent.")))
    assert at_work(world) == ["b"]
    world.finish(second, world.answer(second, cost=1))

    assert world.run_until("agent").dollars == 4


def test_a_subtasks_question_waits_for_the_others_and_only_it_runs_again():
    world = at_subtasks()
    world.answers = {"a": [{"artifact": "QUESTION: Which name?", "change": None}]}

    assert world.settle().round.kind == "question"
    world.send(events.AddNote, text="The short one.")

    [again] = world.agents()
    assert again.subtask == "a" and "maintainer answers: The short one." in world.prompt(again)
