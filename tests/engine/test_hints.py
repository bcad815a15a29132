"""Words that come with `resume`, `retry` or `skip` reach the next agent."""

import pytest

from flowkeeper.engine import events
from flowkeeper.engine.protocol import JobError
from tests.support.engine import World, custom_flow
from tests.support.stored_runs import world_in

HINT = "Mind the Rounding.\nAnd the tax."


def unproven():
    world = World(gates="auto")
    world.answers["reproduce"] = [{"change": "vacuous"}] * 9
    world.settle()
    return world


def out_of_budget():
    world = World()
    world.finish(world.run_until("agent"), JobError(cause="cost", message="Spent."))
    return world


def skippable():
    stages = "- {id: one, agent: analyst, gate: review, skippable: true}\n- {id: two, agent: analyst}"
    world = World(**custom_flow(stages))
    world.settle()
    return world


@pytest.mark.parametrize(
    ("make", "command", "text"),
    [
        (lambda: world_in("stopped"), events.Resume, HINT),
        (lambda: world_in("cancelled"), events.Resume, HINT),
        (unproven, events.Resume, HINT),
        (out_of_budget, events.Resume, HINT),
        (lambda: world_in("stopped"), events.Retry, f"analyze\n{HINT}"),
        (lambda: world_in("waiting"), events.Retry, f"Analyze: {HINT}"),
        (skippable, events.Skip, HINT),
    ],
)
def test_a_hint_is_in_the_next_prompt(make, command, text):
    world = make()
    world.send(command, text=text)

    assert [note.text for note in world.run.notes] == [HINT]
    assert "Mind the Rounding." in world.prompt(world.run_until("agent"))


@pytest.mark.parametrize(
    ("command", "text"), [(events.Resume, HINT), (events.Retry, f"nowhere {HINT}"), (events.Retry, "analyze")]
)
def test_a_refused_command_or_a_stages_name_leaves_no_note(command, text):
    assert world_in("waiting").command(command, text=text).notes == []
