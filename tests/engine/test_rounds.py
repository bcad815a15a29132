"""What a new round says of itself, and notes that no agent would get."""

import pytest

from flowkeeper.engine import events, jobs
from flowkeeper.engine.gates.rounds import stage_accepted_by
from flowkeeper.engine.protocol import JobError
from flowkeeper.publish.view import Links, View
from flowkeeper.publish.wording import render
from tests.support.engine import World, custom_flow

NO_CHANGE = {"change": None}


def latest(world, kind=None, secrets=()):
    notice = next(
        each for each in reversed(world.run.notices) if each.kind == kind or (not kind and each.round)
    )
    return "\n".join(View(world.run, Links("https://bot.example"), secrets).comments(notice))


def at_last_gate(**settings):
    world = World(**settings)
    world.settle()
    assert world.command(events.Approve).round.stage == "ship"
    return world


def on(path, number=5):
    return events.Thread(id=number, pull=2, path=path, line=1, text="Why this?")


def test_a_revised_plan_says_its_round_what_was_asked_and_what_changed():
    world = World()
    world.settle()
    assert "Round" not in latest(world)
    world.answers = {"analyze": [{"artifact": "A better plan."}] * 2}

    world.command(events.Revise, actor="reviewer", text="Look at rounding.")
    second = latest(world)
    assert second.startswith("**Round 2.** What was asked for:\n\n- **reviewer**: Look at rounding.")
    assert (
        f"What changed: `analysis.md`. [See the difference.](https://bot.example/{world.done[-1].key})"
        in second
    )

    world.command(events.Revise, text="And at tax.", threads=[on(".flow/analysis.md")])
    third = latest(world)
    assert third.startswith("**Round 3.**") and "rounding" not in third and "And at tax." in third
    for said in third, latest(world, "thread-reply"):
        assert "**Nothing has changed** since the last round." in said and "See the difference" not in said


@pytest.mark.parametrize(
    ("answers", "said", "in_thread"),
    [
        ({}, "What changed: `shop.py`. [See", "`shop.py` has changed. [See"),
        (
            {"ship": [{"artifact": "New words."}]},
            "`shop.py`. The description has changed too.",
            "has changed",
        ),
        ({"fix": [NO_CHANGE]}, "**Nothing has changed**", "**Nothing has changed**"),
        (
            {"fix": [NO_CHANGE], "ship": [{"artifact": "New words."}]},
            "**The code has not changed,** only its description.",
            "**The code has not changed,**",
        ),
    ],
)
def test_revised_code_says_what_changed_at_the_gate_and_in_each_thread(answers, said, in_thread):
    world = at_last_gate()
    world.answers = answers

    world.command(events.Revise, threads=[on("shop.py")])

    assert "**Round 2.**" in latest(world) and said in latest(world)
    assert "(with comments on `shop.py`): Why this?" in latest(world)
    assert in_thread in latest(world, "thread-reply")


def test_a_thread_on_a_file_that_was_left_alone_is_told_so():
    world = at_last_gate()

    world.command(events.Revise, threads=[on("README.md")])

    assert "`README.md` has not changed. What changed: `shop.py`." in latest(world, "thread-reply")


def test_a_push_makes_a_round_and_asking_again_does_not():
    world = at_last_gate()
    world.command(events.Cancel)
    world.command(events.Resume)
    assert "Round" not in latest(world)

    world.person_pushes("theirs")
    world.command(events.BranchMoved, head=world.head)

    assert latest(world).startswith("**Round 2.** What changed: `shop.py`.")


def test_with_no_gate_the_ending_says_what_a_revision_changed():
    world = World(gates="auto")
    world.settle()
    assert "What changed" not in latest(world, "ended")

    world.command(events.Revise, text="Rename it.")

    assert all(each in latest(world, "ended") for each in ("Round 2", "Rename it.", "changed: `shop.py`"))


def test_a_second_decision_on_unproven_work_says_that_the_hint_changed_nothing():
    world = World(gates="auto")
    world.answers = {"fix": [{"change": "break"}] + [NO_CHANGE] * 20, "reproduce": [{}] + [NO_CHANGE] * 20}
    assert world.settle().round.kind == "unproven"

    assert world.command(events.Revise, text="Try the cache.").round.kind == "unproven"

    assert all(each in latest(world) for each in ("Round 2", "Try the cache.", "No file has changed"))


def test_a_round_opens_even_if_git_cannot_compare_the_versions():
    world = at_last_gate()
    world.send(events.Revise, text="Rename it.")

    world.finish(world.run_until("difference"), JobError(cause="git", message="It is gone."))

    assert world.settle().round.stage == "ship"
    assert "The code has changed." in latest(world) and "See the difference" not in latest(world)


def test_a_request_is_quoted_as_short_plain_text_without_secrets():
    world = at_last_gate()

    world.command(events.Revise, text="@everyone use my_secret_word\n```\n<img src=x> " + "long " * 500)

    [line] = [each for each in latest(world, secrets=["my_secret_word"]).splitlines() if "everyone" in each]
    assert len(line) < 400 and not any(each in line for each in ("@everyone", "word", "```", " <img"))


def test_making_a_fix_public_shows_neither_earlier_versions_nor_what_was_asked_in_private():
    world = World(flow="secfix")
    while world.settle().round.kind != "disclose":
        world.send(events.Approve)
    world.command(events.Revise, text="The hole is in the parser.")
    while world.settle().round.kind != "disclose":
        world.send(events.Approve)
    world.command(events.AddNote, text="There is another hole.")

    assert world.command(events.Approve).round.stage == "ship"
    assert not any(each in world.shown() for each in (" hole", "Round 2", "difference"))


def test_a_note_at_the_last_gate_is_said_to_reach_nobody_and_a_request_then_brings_it_along():
    world = at_last_gate()

    world.command(events.AddNote, text="Mind empty lists.")
    assert "none will read that note" in latest(world, "unread") and "`/flow revise`" in latest(
        world, "unread"
    )
    assert "noted" not in world.said()

    world.send(events.Revise, text="Do as I noted.")
    assert "Mind empty lists." in world.prompt(world.run_until("agent", "fix"))
    world.settle()
    assert "No agent has read" not in latest(world) and "Mind empty lists." in latest(world)


def test_a_note_at_an_earlier_gate_reaches_the_next_agent():
    world = World()
    world.settle()

    world.command(events.AddNote, text="Mind empty lists.")
    world.send(events.Approve)

    assert "An agent will get this" in latest(world, "noted")
    assert "Mind empty lists." in world.prompt(world.run_until("agent"))


def test_a_note_that_the_last_agent_missed_is_shown_before_the_approval_and_only_then():
    world = World()
    world.settle()
    world.send(events.Approve)
    world.run_until("agent", "ship")

    world.command(events.AddNote, text="Mind empty lists.")

    assert "**No agent has read the following,**" in latest(world) and "Mind empty lists." in latest(world)
    assert world.command(events.Approve).ending == "done" and "left-unread" not in world.said()


def test_a_note_during_the_wait_for_ci_is_answered_at_once():
    world = World(gates="auto")
    world.ci = [jobs.CiSeen(pending=["build"])]
    assert world.settle().ci_wait

    world.send(events.AddNote, text="Mind empty lists.")

    assert world.said()[-1] == "unread"


@pytest.mark.parametrize(
    ("settings", "kind", "advice"),
    [
        ({"gates": "auto", **custom_flow("  - {id: a, agent: coder}")}, events.AddNote, "`/flow revise`"),
        ({"gates": "auto", **custom_flow("  - {id: a, agent: analyst}")}, events.AddNote, "`/flow custom`"),
        ({"gates": "auto", **custom_flow("  - {id: a, agent: analyst}")}, events.Revise, "`/flow custom`"),
    ],
)
def test_with_no_gate_left_the_author_of_a_missed_note_is_told_at_the_end(settings, kind, advice):
    world = World(**settings)
    world.run_until("agent")

    assert world.command(kind, actor="reviewer", text="Mind empty lists.").ending == "done"

    said = latest(world, "left-unread")
    assert all(each in said for each in ("@reviewer", "Mind empty lists.", advice))


@pytest.mark.parametrize("settings", [{}, {"trusted": False}, {"flow": "secfix", "gates": "auto"}])
def test_an_approval_whose_words_no_agent_would_read_does_not_count(settings):
    world = World(**settings)
    if world.settle().round.stage == "analyze":
        assert world.command(events.Approve, text="Mind the rounding.").round.stage == "ship"
    asked = world.run.round.number

    run = world.command(events.Approve, text="Fine, but rename it too.")

    assert run.round.number == asked and "has not been counted" in latest(world, "approved-with-note")
    assert world.command(events.Approve).approvals[-1].stage == "ship"


@pytest.mark.parametrize(("text", "review"), [("Rename it too.", 7), ("LGTM, thanks! 🎉", None)])
def test_praise_and_a_reviews_words_ask_nothing_of_an_agent(text, review):
    world = at_last_gate()

    run = world.command(events.Approve, text=text, review=review)

    assert run.ending == "done" and world.said() == ["gate", "gate", "ended"]


def test_a_confidential_run_says_that_a_note_reaches_nobody_without_quoting_it():
    world = World(flow="secfix", gates="auto")
    assert world.settle().round.kind == "disclose"

    world.command(events.AddNote, text="Another hole.")

    assert "No agent will read" in latest(world, "unread") and "hole" not in world.shown()


def dismissal(world, review, commit):
    found = stage_accepted_by(world.run, review, commit)
    return found and render("rounds", "accepted", *found, run=world.run)


def test_only_the_approval_of_a_plan_that_stands_is_dismissed_as_accepted():
    world = World()
    first = world.settle().round.commit
    world.answers = {"analyze": [{"artifact": "A better plan."}]}
    second = world.command(events.Revise, text="More.").round.commit
    code = world.command(events.Approve, via="review", review=7, commit=second).round.commit
    world.command(events.Approve, via="review", review=8, commit=code)

    assert dismissal(world, 7, second).startswith("The plan was accepted")
    assert (dismissal(world, 6, first), dismissal(world, 8, code)) == (None, None)


def test_a_dismissal_claims_no_more_than_has_happened():
    world = World(kind="pull", config="approvers: {count: 2}")
    commit = world.settle().round.commit
    world.command(events.Approve, via="review", review=7, commit=commit)
    assert dismissal(world, 7, commit).startswith("Your approval of Analyze was counted.")

    world = World(gates="strict")
    world.settle()
    commit = world.command(events.Approve).round.commit
    world.command(events.Approve, via="review", review=7, commit=commit)
    assert dismissal(world, 7, commit).startswith("The work at Reproduce was accepted")


def test_the_terminal_says_the_same_of_a_round_and_a_note():
    world = at_last_gate(kind="checkout")
    world.command(events.Revise, text="Rename it.")
    world.command(events.AddNote, text="Mind empty lists.")

    gate = render("terminal", "gate", run=world.run)

    assert all(each in gate for each in ("Round 2", "Rename it.", "```diff")) and "<details>" not in gate
    assert "`--revise`" in render("terminal", "unread", world.run.notices[-1], run=world.run)
