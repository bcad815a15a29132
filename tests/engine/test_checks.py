"""What the engine makes of the checks' and the linters' findings."""

import pytest

from flowkeeper.engine import events
from flowkeeper.engine.jobs import CiSeen, Need
from flowkeeper.engine.plan import Plan
from flowkeeper.engine.proof import linters
from flowkeeper.engine.protocol import NOT_AVAILABLE, Case, CommandReport
from flowkeeper.engine.toolchain import Linter
from flowkeeper.publish.view import Links, View
from flowkeeper.publish.wording import render
from tests.support.engine import World, snapshot, spec

RUFF = [Linter(name="ruff", check="ruff check {FILES}")]
WORK = snapshot("work")


def place(file, line, message="unused import"):
    return Case(outcome="failed", file=file, line=line, message=message)


def judged(before, after, **fields):
    run = World(config="checks: [lint]").run
    run.current = "verify"
    for tree, places, more in (("base", before, {}), (WORK.tree, after, fields)):
        run.evidence.checks[tree] = [CommandReport(command="lint", exit_code=1, places=places, **more)]
    return linters.judge(run, WORK).fault


def test_a_check_that_fails_on_the_base_is_excused_though_its_findings_move():
    before = [place("old.py", 1, "`a` shadows line 1 of old.py")]
    after = [place("new.py", 9, "`a` shadows line 9 of new.py")]

    assert judged(before, after, renamed={"new.py": "old.py"}) is None


def test_but_not_for_a_finding_that_the_change_adds():
    fault = judged([place("a.py", 1)], [place("a.py", 2), place("b.py", 3)])

    assert (fault.name, fault.names, fault.cases) == ("checks-fail", ["lint"], [place("b.py", 3)])
    assert fault.log.endswith("new:\nb.py:3: unused import")


def test_type_checkers_wait_for_the_fix():
    run = World(linters=[*RUFF, Linter(name="mypy", check="mypy", checks_types=True)]).run

    def asked(stage):
        run.current = stage
        with pytest.raises(Need) as need:
            linters.judge(run, WORK)
        return need.value.work.commands

    assert (asked("reproduce"), asked("verify")) == (["ruff"], ["ruff", "mypy"])


def linted(flow, **fields):
    world = World(flow=flow, gates="auto", linters=RUFF)
    world.command_result = lambda command, tree: (
        fields if command == "ruff" and "fix" in tree else {"exit_code": 0}
    )
    return world


def settled(flow, **fields):
    return linted(flow, **fields).settle()


@pytest.mark.parametrize(("flow", "verdict"), [("bugfix", "proven"), ("fast", "checked")])
def test_a_person_can_go_on_with_a_finding_that_no_agent_mends(flow, verdict):
    world = linted(flow, exit_code=1, places=[place("a.py", 1)])
    run = world.settle()
    [question] = View(run, Links(""), []).comments(run.notices[-1])
    assert "goes on with these findings" in question and "proven" not in question

    run = world.command(events.Approve)

    assert (run.ending, render("receipt", "verdict", run=run)) == ("done", f"{verdict} (checks fail: `ruff`)")
    assert "without proof" not in View(run, Links(""), []).description()


def test_which_waives_nothing_else():
    world = linted("bugfix", exit_code=1)
    world.settle()
    world.ci, world.answers = [CiSeen(failed=["build"])], {"fix": [{"change": None}]}

    assert world.command(events.Approve).stop.fault.name == "ci-fails"


def test_a_linter_that_did_not_run_is_named_beside_the_verdict():
    run = settled("bugfix", exit_code=NOT_AVAILABLE, log="No such package.")

    assert render("receipt", "verdict", run=run) == "proven (linters not run: `ruff`)"
    assert "Not run: `ruff` (`No such package.`)" in render("receipt", "findings", run=run)


HIDDEN = {"exit_code": 0, "hidden": [place("a.py", 1)], "settings": ["ruff.toml"]}


def test_a_fix_is_judged_by_the_configuration_on_the_base():
    run = settled("bugfix", **HIDDEN)

    assert run.checked is None
    assert "edit of ruff.toml excuses none" in run.stages["fix"].feedback.log


def test_other_work_may_relax_the_rules_and_the_receipt_says_so():
    run = settled("fast", **HIDDEN)

    assert "the linters' rules were relaxed" in render("receipt", "verdict", run=run)
    assert "edits their configuration: `ruff.toml`" in render("receipt", "findings", run=run)


def test_only_flows_that_write_code_get_linters():
    flows = ["bugfix", "task", "prove", "review", "check", "understand"]

    assert [flow for flow in flows if Plan(spec(flow)).writes_code] == ["bugfix", "task"]
