"""A linter that fails on the base is excused for its old faults only."""

import pytest

from flowkeeper.engine.protocol import MAX_PLACES, NOTHING_TO_CHECK, Case
from tests.support.engine import World


def faults(*places):
    cases = [
        Case(outcome="failed", file=file, line=line, message=f"open since {line}") for file, line in places
    ]
    return {"exit_code": 1, "places": cases}


def many(file):
    return faults(*((file, line) for line in range(MAX_PLACES)))


@pytest.mark.parametrize(
    ("before", "after", "passes"),
    [
        (faults(("old.sh", 3)), faults(("old.sh", 9)), True),
        (faults(("old.sh", 3)), faults(("old.sh", 3), ("old.sh", 9)), False),
        (faults(("old.sh", 3)), faults(("new.sh", 3)), False),
        (many("old.sh"), faults(("new.sh", 3)), False),
        (many("old.sh"), many("next.sh"), True),
        ({"exit_code": 0}, {"exit_code": 127}, False),
        ({"exit_code": 0, "log": NOTHING_TO_CHECK}, {"exit_code": 127}, True),
    ],
)
def test_only_what_the_change_adds_fails_the_lint(before, after, passes):
    world = World(flow="automate", gates="auto", tools={"lint": ["linter"]})
    world.answers = {"write": [{"change": "fix"}] * 3}
    world.command_result = lambda command, tree: after if "fix" in tree else before

    run = world.settle()

    assert (run.ending, run.stop and run.stop.fault.name) == (
        ("done", None) if passes else (None, "checks-fail")
    )
