"""What a run is given from a plan file, or from earlier runs."""

import pytest

from flowkeeper.definitions.config import RepoConfig
from flowkeeper.engine import events
from flowkeeper.runs import earlier_runs
from tests.support.engine import World

PLANS = {"plans/tax.md": "\ufeffAdd tax.<!-- hidden -->\r\n", "my notes/a b.md": "Other.", "add": "#!/bin/sh"}


@pytest.fixture
def named(repository, commit):
    on = commit(PLANS | {"long.md": "x" * (earlier_runs.MAX_PLAN_BYTES + 1)})
    return lambda request: earlier_runs.named_plan(repository, on.commit, request, RepoConfig(plans="plans"))


def test_a_plan_is_found_as_people_write_its_name(named):
    for written in (
        "plans/tax.md",
        "`./plans/tax.md`, please",
        "/plans/tax.md.",
        "plans\\tax.md",
        "tax.md",
        "tax",
    ):
        assert named(written) == earlier_runs.PlanFile("plans/tax.md", "Add tax."), written
    for written in (
        "my notes/a b.md\nand be quick",
        '"my notes/a b.md" and be quick',
        "`my notes/a b.md`, now",
    ):
        assert named(written).text == "Other.", written


def test_words_are_not_a_plan_even_where_a_file_has_the_first_as_its_name(named):
    assert [named(request) for request in ("", "and/or more", "add tests too", "see docs/a.md")] == [None] * 4


@pytest.mark.parametrize(
    ("written", "error"),
    [
        ("gone.md", earlier_runs.NoSuchPlan),
        ("plans/taxes", earlier_runs.NoSuchPlan),
        ("long.md", earlier_runs.PlanTooLong),
    ],
)
def test_a_file_that_cannot_be_the_plan_is_named(named, written, error):
    with pytest.raises(error, match=written):
        named(written)


def planned(text, *, approve):
    world = World(flow="plan")
    world.answers = {"plan": [{"artifact": text}]}
    world.settle()
    if approve:
        world.command(events.Approve)
    return world.run


def test_the_newest_plan_counts_and_only_an_approved_one_is_worked_on():
    newest_first = [planned(text, approve=text != "Third.") for text in ("Third.", "Second.", "First.")]

    assert earlier_runs.kept(newest_first, "plan").text == "Second."
    assert earlier_runs.kept(newest_first, "plan", approved=False).text == "Third."
    assert (
        earlier_runs.kept(newest_first[:1], "plan") is None
        and earlier_runs.kept(newest_first, "note") is None
    )
