"""Where a run says things: a command is answered where it was given, and old pull requests point on."""

import pytest

from flowkeeper.engine import events, jobs
from tests.support.engine import World

ISSUE, PULL = 1, 2
PLACES = [(ISSUE, None), (PULL, None), (PULL, 77)]


def places(world, kind, **fields):
    said = len(world.run.notices)
    world.command(kind, **fields)
    return [(each.where, each.thread) for each in world.run.notices[said:]]


@pytest.mark.parametrize(("where", "thread"), PLACES)
def test_every_answer_goes_where_its_command_was_given(where, thread):
    world = World()
    early = {"at": world.now}
    world.settle()
    commands = [
        (events.Status, {}),
        (events.AddNote, {"text": "Mind rounding."}),
        (events.Resume, {}),
        (events.Skip, {}),
        (events.Retry, {"text": "nowhere"}),
        (events.Approve, early),
        (events.Cancel, {}),
        (events.Approve, {}),
    ]

    for kind, fields in commands:
        assert places(world, kind, where=where, thread=thread, **fields) == [(where, thread)], kind


@pytest.mark.parametrize("kind", [events.Approve, events.Revise, events.Retry, events.Resume])
@pytest.mark.parametrize(("where", "expected"), [(ISSUE, [ISSUE, PULL]), (PULL, [PULL])])
def test_an_accepted_command_is_told_where_the_next_question_is(kind, where, expected):
    world = World()
    world.settle()
    if kind is events.Resume:
        world.command(events.Cancel)

    said = places(world, kind, where=where, text="Look again." * (kind is events.Revise))

    assert said == [(each, None) for each in expected]
    assert ("What follows is posted on #2." in world.shown()) == (where == ISSUE)


@pytest.mark.parametrize(("where", "thread"), PLACES)
def test_questions_for_the_reporter_go_on_the_issue_and_the_canceller_is_answered_too(where, thread):
    world = World()
    world.answers["reproduce"] = [{"change": "vacuous"}] * 5
    world.settle()
    world.command(events.Approve)

    said = places(world, events.Cancel, where=where, thread=thread)

    assert (world.run.ending, said) == (
        "not-reproduced",
        list(dict.fromkeys([(ISSUE, None), (where, thread)])),
    )


def test_earlier_pull_requests_are_pointed_to_the_new_one_once_it_exists():
    world = World()
    world.run.spec = world.run.spec.model_copy(update={"supersedes": [7, 8]})
    push = world.run_until("push")
    assert world.said() == []

    world.finish(push, jobs.Pushed(branch="flow/1-a-bug-3", head="head", pull=9))
    world.head = "head"
    world.settle()
    world.command(events.Approve)

    assert [each.where for each in world.run.notices if each.kind == "superseded"] == [7, 8]
    assert "superseded by #9" in world.shown()
