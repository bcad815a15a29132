"""Approvers, presets, questions, stages that people do, and rounds left waiting."""

from datetime import timedelta

import pytest

from flowkeeper.engine import events
from flowkeeper.engine.decide import decide
from tests.support.engine import World, custom_flow


def gates(**settings):
    plan = World(**settings).run.plan
    return [plan.gate(stage) for stage in plan.stages]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"config": "gateMode: off"}, "auto auto auto auto auto"),
        ({"gates": "balanced"}, "ai auto auto auto review"),
        ({"config": "gateMode: strict"}, "review review review review review"),
        ({"config": "gateMode: strict", "gates": "auto"}, "auto auto auto auto auto"),
        ({"config": "approvers: [lead]", "gates": "auto"}, "review auto auto auto review"),
        ({"config": "approvers: [lead]", "gates": "strict"}, "review review review review review"),
    ],
)
def test_presets_and_approvers_choose_the_gates(settings, expected):
    assert gates(**settings) == expected.split()


def test_a_stage_with_approvers_keeps_its_gate_whatever_is_asked():
    assert gates(**custom_flow("  - {id: a, agent: analyst, approvers: lead}"), gates="auto") == ["review"]


def test_a_gate_needs_its_count_of_different_approvers():
    world = World(config="approvers: {users: ['@Lead'], teams: [core], count: 2}")
    world.settle()
    assert "@lead @example/core" in world.shown()

    world.command(events.Approve)
    world.command(events.Approve, actor="LEAD")
    world.command(events.Approve, actor="lead")
    assert world.said()[1:] == ["not-an-approver", "approval-counted", "approval-counted"]
    assert "2 of lead, example/core (so far: lead)" in world.shown()

    run = world.command(events.Approve, actor="member", teams=["core"])
    assert (run.round.stage, [each.actor for each in run.approvals]) == ("ship", ["lead", "member"])


def test_a_dismissed_review_and_an_earlier_version_no_longer_count():
    world = World(config="approvers: {count: 2}")
    commit = world.settle().round.commit
    world.command(events.Approve, actor="one", via="review", review=7, commit=commit)
    world.send(events.ReviewsChanged, review=7, commit=commit, dismissed=True)
    assert world.command(events.Approve, actor="two").round.stage == "analyze"

    world.command(events.Revise, text="More.")
    assert world.command(events.Approve, actor="three").round.stage == "analyze"


def test_only_an_approver_may_skip_a_stage():
    world = World(**custom_flow("  - {id: a, agent: analyst, approvers: lead, skippable: true}"))
    world.settle()

    assert world.command(events.Skip).round.stage == "a"
    assert world.command(events.Skip, actor="lead").ending == "done"


ASKS = {"artifact": "Unclear.\n" + "".join(f"**QUESTION {n}:** Number {n}?\n" for n in range(1, 7))}


def test_up_to_four_questions_wait_for_their_answers_under_any_gates():
    world = World(flow="feature", gates="auto")
    world.answers = {"clarify": [ASKS]}
    assert world.settle().status == "waiting"
    assert "4. Number 4?" in world.shown() and "Number 5" not in world.shown()

    world.send(events.AddNote, text="Yes to all.")

    prompt = world.prompt(world.run_until("agent", "clarify"))
    assert "An agent asked: Number 1?" in prompt and "answers: Yes to all." in prompt
    assert world.settle().ending == "done"


def test_a_note_from_before_the_questions_is_kept_but_answers_nothing():
    world = World(flow="feature")
    world.answers = {"clarify": [ASKS]}
    early = world.settle().round.posted.at - timedelta(seconds=1)

    run = world.command(events.AddNote, text="By the way.", at=early)

    assert (run.round.kind, [note.text for note in run.notes]) == ("question", ["By the way."])


def test_only_an_answer_that_names_its_round_counts_before_the_round_is_posted():
    world = World()
    number = world.settle().round.number
    world.run.round.posted = None

    world.send(events.Approve)
    world.send(events.Approve, round=number - 1)
    assert len(world.run.round.undecided) == 1 and world.said()[-1] == "approved-earlier"

    world.send(events.Approve, round=number)
    assert [each.stage for each in world.run.approvals] == ["analyze"]


def test_an_agent_asks_twice_at_most():
    world = World(flow="feature", gates="auto")
    world.answers = {"clarify": [ASKS] * 3}
    world.settle()
    world.command(events.Approve)

    assert world.command(events.Approve).ending == "done"


def test_a_question_inside_a_code_block_is_not_asked():
    world = World(flow="feature", gates="auto")
    world.answers = {"clarify": [{"artifact": "```\nQUESTION: What?\n```\nQUESTION: none"}]}

    assert world.settle().ending == "done"


HUMAN = """
  - {id: draw, actor: human, prompt: Draw the icon.}
  - {id: code, agent: coder}
"""


def test_a_persons_comment_does_their_stage_and_is_its_artifact():
    world = World(**custom_flow(HUMAN))
    assert world.settle().branch.pull and "Draw the icon." in world.shown()

    world.send(events.Approve, text="It is blue.")

    assert "It is blue." in world.prompt(world.run_until("agent"))


def test_a_persons_push_does_their_stage_and_is_verified():
    world = World(**custom_flow(HUMAN))
    world.settle()
    world.person_pushes("icon")

    run = world.command(events.BranchMoved, head=world.head)

    assert run.ending == "done" and run.checked.tree.startswith("base+icon+fix")


def test_a_waiting_gate_gets_one_reminder_and_then_expires_with_its_work_kept():
    world = World(config="remindAfter: 2 days\nexpireAfter: 1w")
    opened = world.settle().round.posted.at
    assert world.run.wakes_at == opened + timedelta(days=2)
    assert decide(world.run, events.Status(at=world.now, key="k", actor="maintainer")).timer is None

    for days in (1, 2, 3):
        world.send(events.Tick, at=opened + timedelta(days=days))
    assert world.said() == ["gate", "reminder"] and world.run.wakes_at == opened + timedelta(days=7)

    world.send(events.Tick, at=world.run.wakes_at)
    assert world.run.ending == "expired" and "(`expireAfter: 1w`)" in world.shown()
    assert world.command(events.Resume).round.stage == "analyze"
    assert world.attempts()["analyze"] == 1


@pytest.mark.parametrize(
    "settings", [{"config": "remindAfter: never\nexpireAfter: never"}, {"kind": "checkout"}]
)
def test_no_clock_runs_where_none_is_wanted(settings):
    assert World(**settings).settle().wakes_at is None


def test_a_security_fix_in_public_shows_and_pushes_nothing_until_a_writer_confirms():
    world = World(flow="secfix", gates="auto")
    world.answers = {"assess": [{"artifact": "The hole."}], "fix": [{"change": "break"}] * 4}
    world.settle()
    world.command(events.Status)
    assert world.run.round.kind == "unproven"

    run = world.command(events.Resume)
    assert (run.round.kind, world.head) == ("disclose", None)
    assert world.command(events.Approve, via="button", round=run.rounds_made).round.kind == "disclose"
    assert not any(word in world.shown() for word in ("The hole", "the diff of", "`old`", "`new`", "Assess"))

    assert world.command(events.Approve).ending == "done" and world.head
    assert "Assess" in world.shown() and "`old`" not in world.shown()


@pytest.mark.parametrize("private", [False, True])
def test_security_findings_are_posted_only_in_a_private_repository(private):
    world = World(flow="security", private=private)
    world.answers = {"verify": [{"artifact": "- **Blocking** `shop.py:2`: The hole."}]}

    assert world.settle().ending == "needs-changes"
    assert [word in world.shown() for word in ("The hole", "shop.py", "Changes are needed")] == [private] * 3
