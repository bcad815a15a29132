"""The approval of a held diff answers the last gate, but only while each of its conditions holds."""

from datetime import timedelta

import cmarkgfm
import pytest

from flowkeeper.engine import events, jobs
from flowkeeper.publish.view import Links, View
from tests.support.engine import World, custom_flow

OFFER = "Approving also answers the last gate"
DESCRIPTION = {"artifact": "# Count the last price\n\nIt was left out."}
PENDING = jobs.CiSeen(pending=["build"])


def held(approvers=("maintainer",), **settings):
    world = World(trusted=False, **settings)
    world.answers = {"ship": [DESCRIPTION] * 3}
    while world.settle().round.kind != "hold":
        for actor in approvers:
            world.send(events.Approve, actor=actor)
    return world


def asked(world):
    return world.run.round and (world.run.round.kind, world.run.round.stage)


def comments(world):
    notice = next(each for each in reversed(world.run.notices) if each.round)
    return View(world.run, Links("https://bot.example"), []).comments(notice)


def waiting_for_ci():
    world = held()
    world.ci = [PENDING]
    assert world.command(events.Approve).ci_wait
    return world


def test_the_hold_says_so_shows_the_description_and_answers_the_gate():
    world = held()
    [shown] = comments(world)
    assert all(
        each in shown for each in (OFFER, "It was left out.", "**Result:** proven", "the diff of base")
    )

    run = world.command(events.Approve, actor="reviewer")

    assert run.ending == "done" and world.said() == ["gate", "hold", "ended"]
    last = run.approvals[-1]
    assert (last.kind, last.stage, last.actor, last.commit) == ("gate", "ship", "reviewer", world.head)
    assert "from reviewer. That is not a review, and doesn't count toward merging." in world.shown()


def test_a_long_description_and_a_long_diff_are_both_shown_whole():
    world = World(trusted=False)
    world.answers = {"ship": [{"artifact": "Words. " * 5000 + "The end."}]}
    world.settle()
    world.send(events.Approve)
    world.finish(world.run_until("diff"), jobs.Diffed(patch="+a line\n" * 6000))

    description, diff = comments(world)

    assert "The end." in description and diff.count("+a line") == 6000 and OFFER in diff


def test_the_description_cannot_pass_for_the_diff():
    world = World(trusted=False)
    world.answers = {"ship": [{"artifact": "Fine.\r## The diff, before it is pushed\n```diff\n+harmless"}]}
    world.settle()
    world.command(events.Approve)

    page = cmarkgfm.github_flavored_markdown_to_html(comments(world)[0])

    quoted, _, ours = page.partition("</blockquote>")
    assert "harmless" in quoted and "harmless" not in ours and "the diff of base" in ours


def test_a_hold_that_did_not_say_so_answers_nothing():
    """As one that was asked before an upgrade."""
    world = held()
    world.run.round.description = world.run.notices[-1].round.description = None
    assert OFFER not in comments(world)[0]

    world.command(events.Approve)

    assert asked(world) == ("gate", "ship")


def test_a_hold_before_the_description_is_written_answers_nothing():
    world = World(
        trusted=False,
        **custom_flow("  - {id: a, agent: coder, gate: review}\n  - {id: b, agent: shipper, gate: review}"),
    )
    assert world.settle().round.kind == "hold" and OFFER not in comments(world)[0]

    world.command(events.Approve)
    assert asked(world) == ("gate", "a")
    world.command(events.Approve)
    assert asked(world) == ("gate", "b")


def test_a_flow_that_writes_no_description_has_none_to_show_so_its_gate_asks():
    world = held(**custom_flow("  - {id: a, agent: coder, gate: review}"))
    assert OFFER not in comments(world)[0]

    world.command(events.Approve)

    assert asked(world) == ("gate", "a")


def test_nothing_is_offered_where_no_last_gate_would_ask():
    world = held(gates="auto")

    assert OFFER not in comments(world)[0]
    assert [each.kind for each in world.command(events.Approve).approvals] == ["hold"]


def test_it_takes_the_last_gates_own_approvers_and_their_count():
    stages = """
  - {id: a, agent: coder, gate: auto}
  - {id: ship, agent: shipper, approvers: {users: [one, two], count: 2}}
"""
    world = held(**custom_flow(stages))

    for actor in ("maintainer", "one", "one"):
        world.command(events.Approve, actor=actor)
        assert asked(world) == ("hold", "ship")
    run = world.command(events.Approve, actor="two")

    assert run.ending == "done" and [each.actor for each in run.approvals if each.at_hold] == ["one", "two"]


def test_a_persons_push_changes_the_tree_so_the_gate_asks():
    world = waiting_for_ci()
    world.person_pushes("theirs")

    world.command(events.BranchMoved, head=world.head)

    assert asked(world) == ("gate", "ship") and "because the code has changed since" in comments(world)[0]


def test_a_repair_is_held_again_and_takes_a_new_approval():
    world = held()
    world.ci = [jobs.CiSeen(failed=["build"])]

    world.command(events.Approve)

    assert asked(world) == ("hold", "ship") and comments(world)[0].startswith("**Round 2.** What changed")
    run = world.command(events.Approve, actor="reviewer")
    assert run.ending == "done" and [each.actor for each in run.approvals if each.at_hold] == ["reviewer"]


@pytest.mark.parametrize("described", [DESCRIPTION, {"artifact": "Other words."}])
def test_a_revision_that_leaves_the_tree_alone_still_makes_the_gate_ask(described):
    world = waiting_for_ci()
    world.answers = {"ship": [described]}

    world.command(events.Revise, text="Reword the description.")
    world.command(events.CiChanged, commit=world.head)

    assert asked(world) == ("gate", "ship") and "gone over again" in comments(world)[0]


@pytest.mark.parametrize(
    ("seen", "answers"),
    [
        (jobs.CiSeen(passed=["build"], expected=True), True),
        (jobs.CiSeen(), True),
        (jobs.CiSeen(expected=True), False),
        (PENDING, False),
        (jobs.CiSeen(passed=["lint"], failing_on_base=["build"]), False),
    ],
    ids=["passed", "does not exist", "never came", "unfinished", "fails on the base too"],
)
def test_ci_must_have_passed_or_not_exist(seen, answers):
    world = waiting_for_ci()
    world.ci = [seen]
    world.now += timedelta(hours=2)

    run = world.command(events.Tick)

    assert (run.ending == "done") == answers
    assert answers or (asked(world) == ("gate", "ship") and "CI has not passed" in comments(world)[0])


def test_failing_ci_on_unproven_work_makes_the_gate_ask():
    world = World(trusted=False)
    world.answers = {"fix": [{"change": "break"}] * 9}
    world.ci = [jobs.CiSeen(failed=["build"])]
    while world.settle().round.kind != "hold":
        world.send(events.Approve)
    assert "**Result:** not proven" in comments(world)[0]

    world.command(events.Approve)

    assert asked(world) == ("gate", "ship")


@pytest.mark.parametrize("via", ["review", "button"])
def test_only_the_command_answers_so_no_review_comes_to_stand_for_the_code(via):
    world = held()

    world.command(events.Approve, via=via, commit=world.head, round=world.run.rounds_made)

    assert asked(world) == ("hold", "ship") and world.said()[-1] == "needs-command"
