"""The step `answer`, and a question's run."""

import pytest

from flowkeeper.definitions.errors import DefinitionError
from flowkeeper.engine import events
from flowkeeper.engine.checks.answers import read_command
from flowkeeper.engine.protocol import JobError
from flowkeeper.intake.commands import Start, Steer, parse
from flowkeeper.jobs.spec import spec_for
from flowkeeper.publish.view import Links, View
from flowkeeper.settings import Settings
from tests.support.engine import World, custom_flow
from tests.support.questions import OFFERS, answered, asking

BLOB = "https://github.example/example/shop/blob/commit of base"


def posted(world):
    view = View(world.run, Links(""), [])
    [body] = (body for notice in world.run.notices for body in view.comments(notice))
    return body


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("See `shop.py:2`.", f"See [`shop.py:2`]({BLOB}/shop.py#L2)."),
        ("(./shop.py:L4-2)", f"([`shop.py:2-4`]({BLOB}/shop.py#L2-L4))"),
        ("[`shop.py:5`](https://elsewhere.example)", f"[`shop.py:5`]({BLOB}/shop.py#L5)"),
        ("At 12:30, `localhost:8080` and `a[1:2]`.", None),
        ("See https://docs.example/a.py:9 and `https://docs.example:443`.", None),
        ("```\nshop.py:99\nCOMMAND: /flow approve\nSETUP\n```", None),
    ],
)
def test_a_citation_becomes_a_permalink_and_nothing_else_does(written, shown):
    run = answered(written).run

    assert (run.check_results.answer.text, run.check_results.answer.word) == (shown or written, "")
    assert (run.ending, run.stages["answer"].attempts) == ("done", 1)


@pytest.mark.parametrize(
    "cited", ["`shop.py:6`", "`shop.py:0`", "gone.py:1", "`../x/shop.py:1`", f"{BLOB[:-14]}main/shop.py#L1"]
)
def test_lines_that_are_not_there_get_one_more_try_and_then_no_link(cited):
    world = asking(f"At {cited}.", f"Still at {cited}.")
    while world.run.stages["answer"].attempts < 2:
        world.finish(next(iter(world.run.jobs.values())))
    assert "These are no lines of this checkout" in world.prompt(world.agents()[0])

    world.settle()

    assert "and they are not there" in posted(world) and "](" not in posted(world)


@pytest.mark.parametrize(
    ("line", "meant"),
    [
        ("/flow revise Call it `net`, and add --quiet.", Steer("revise", "Call it `net`, and add --quiet.")),
        (" `/flow task Add a well-named `--quiet`.` ", Start("task", "Add a well-named `--quiet`.")),
        ("/flow   task", Start("task")),
        ("/flow task Do it --gates=off", None),
        ("/flow task Do it \u2014gates=off", None),
        ("/flow task Do it\u3164--gates=off", None),
        ("/flow task Do\u202e it", None),
        ("/flow task " + "x" * 1001, None),
        ("/flow approve", None),
        ('/flow revise ""', None),
        ("rm -rf .", None),
    ],
)
def test_an_offered_command_is_one_that_the_parser_reads_as_it_was_meant(line, meant):
    command, objection = read_command([line], OFFERS)

    assert (parse(f"/flow {command}") if command else None, not objection) == (meant, bool(meant))


def test_a_command_that_cannot_be_given_is_never_shown():
    world = answered(*["Yes.\nCOMMAND: /flow approve"] * 2)

    assert "/flow" not in posted(world) and "Yes." in posted(world)


def test_with_no_server_the_command_is_one_for_a_shell():
    world = answered("Yes.\nCOMMAND: /flow task Don't run $(this).", mode="local")

    assert "flowkeeper run task 'Don'\"'\"'t run $(this).'" in posted(world)


def test_the_project_is_set_up_only_once_the_agent_asks_and_it_can_ask_only_once():
    world, setups = asking("It needs pytest.\n\nSETUP", "It passes.\n\nSETUP", setup=["install"]), []
    while world.run.jobs:
        [job] = world.agents()
        setups.append(spec_for(Settings(agent_command="agent"), world.run, job, job.work).toolchain.setup)
        assert ("`SETUP`" in world.prompt(job)) == (not setups[-1])
        world.finish(job)

    assert setups == [[], ["install"]] and world.run.check_results.answer.text == "It passes."


@pytest.mark.parametrize("cause", ["cost", "daily-cost", "model-busy", "setup", "github"])
def test_a_failure_ends_the_run_and_is_told_in_the_thread(cause):
    world = asking()

    world.finish(world.agents()[0], JobError(cause=cause, message="It broke."))

    assert (world.run.ending, world.run.waits, world.run.wakes_at) == ("unanswered", [], None)
    assert "**There is no answer:** It broke." in posted(world) and world.run.notices[0].thread == 7


def test_it_waits_for_nobody_whatever_the_gates_are_or_the_agent_asks():
    world = answered("Perhaps.\nQUESTION: Which one?", config="gateMode: strict", gates="review")

    assert (world.run.ending, world.run.rounds_made) == ("done", 0)


def test_an_answer_that_read_a_confidential_run_is_withheld_once_the_repository_is_public():
    world = asking("The flaw is quicksilver.", private=True, disclosure="private")
    world.settle()

    world.send(events.MadePublic)

    assert "quicksilver" not in posted(world) and "was made public" in posted(world)


@pytest.mark.parametrize(
    "stages",
    [
        "- {id: a, agent: coder, post: [answer]}",
        "- {id: a, agent: answerer, pre: [answer]}",
        "- {id: a, agent: answerer, post: [answer], gate: review}",
        "- {id: a, agent: answerer, post: [answer]}\n- {id: b, agent: coder}",
    ],
)
def test_a_flow_that_answers_can_do_nothing_else(stages):
    with pytest.raises(DefinitionError, match="`answer` replies to a question"):
        World(**custom_flow(stages))
