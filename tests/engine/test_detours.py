"""Runs that leave the straight path: going back, a person's edits, and work that can't be done as asked."""

import pytest

from flowkeeper.definitions.catalog import load_catalog
from flowkeeper.definitions.rubric import with_rubric
from flowkeeper.engine import events
from flowkeeper.engine.check_results import RUBRIC
from flowkeeper.engine.checks.findings import read
from flowkeeper.engine.protocol import JobError, SuiteReport
from flowkeeper.engine.trees import Accepted, Comparison
from flowkeeper.publish.view import Links, View
from flowkeeper.runs.earlier_runs import kept
from tests.support.engine import World, custom_flow, snapshot

SCRIPT = "## Script\n\n```sh\necho 3\n```\n\n## Output\n\n```\n3\n```"


def subtasks(*names):
    lines = "".join(f"  - {{id: {name}, title: Work, files: [{name}]}}\n" for name in names)
    return f"```yaml\nsubtasks:\n{lines}```"


def person_edits(world, **adopted):
    world.person_pushes("prose")
    world.send(events.BranchMoved, head=world.head)
    world.finish(world.run_until("adopt"), world.adopt().model_copy(update=adopted))
    return world.settle()


def test_gates_review_takes_no_strict_gate_from_the_approvers():
    plan = World(config="approvers: [lead]\ngateMode: strict", gates="review").run.plan

    assert {plan.gate(stage) for stage in plan.stages} == {"review"}


def test_no_size_leaves_out_a_stage_with_approvers():
    stages = (
        "  - {id: a, agent: analyst, approvers: lead}\n  - {id: b, agent: coder}\nsizes: {tiny: {skip: a}}"
    )

    assert World(**custom_flow(stages), size="tiny").settle().round.who == ["lead"]


def test_a_score_that_becomes_the_last_stage_keeps_the_last_gates_approvers():
    files = custom_flow("  - {id: code, agent: coder, approvers: lead}")["files"]
    flow = load_catalog({path: text.encode() for path, text in files.items()}).flow("custom")

    assert with_rubric(flow, flow.stages).stages[-1].approvers.users == ["lead"]


def test_sending_back_a_held_diff_does_not_jump_over_an_earlier_gate():
    world = World(trusted=False, config="approvers: [lead]")
    world.settle()
    world.command(events.Approve, actor="lead")
    assert world.command(events.Retry, text="analyze").round.stage == "analyze"

    assert world.command(events.Revise, text="Go on.").round.stage == "analyze"


def test_retry_does_not_jump_over_a_gate_that_a_repair_has_reopened():
    stages = """
  - {id: code, agent: coder}
  - {id: sign, agent: analyst, approvers: lead}
  - {id: docs, agent: analyst}
  - {id: judge, agent: tester, onFail: mend}
  - {id: mend, agent: debugger, runOnlyWhenJumpedTo: true, next: sign}
  - {id: ship, agent: shipper}
"""
    world = World(**custom_flow(stages))
    world.answers = {"judge": [{"artifact": "VERDICT: FAIL"}]}
    world.settle()
    world.command(events.Approve, actor="lead")

    run = world.command(events.Retry, text="docs")

    assert (run.ending, world.said()[-1]) == (None, "unknown-stage")


def test_the_receipt_names_no_approver_of_an_earlier_version():
    world = World()
    world.settle()
    world.command(events.Approve, actor="planner")
    world.command(events.Approve, actor="reviewer")

    run = world.command(events.Revise, text="One more thing.")

    assert "Approvers: planner (analyze)\n" in View(run, Links(""), []).description()


def test_the_subtasks_are_those_of_the_plan_as_a_person_edited_and_approved_it():
    world = World(flow="feature")
    world.answers = {"plan": [{"artifact": subtasks("a", "b")}]}
    world.settle()
    world.command(events.Approve)
    person_edits(world, documents={".flow/plan.md": subtasks("a", "c")})

    assert list(world.command(events.Approve).breakdown.states) == ["a", "c"]


def test_a_kept_plan_is_remembered_as_a_person_edited_and_approved_it():
    world = World(flow="plan")
    world.run.spec = world.run.spec.model_copy(update={"plan_path": "plans/1.md"})
    job, saved = (
        world.run_until("agent", "plan"),
        Accepted(snapshot=snapshot("base+plan"), changed=["plans/1.md"]),
    )
    world.finish(job, world.answer(job).model_copy(update={"change": saved}))
    world.settle()
    person_edits(world, plan="Their plan.")

    assert kept([world.command(events.Approve)], "plan").text == "Their plan."


def test_a_subtask_that_is_all_in_protected_paths_is_done_by_its_patch():
    world = World(flow="work", plan=subtasks("ci", "code"), gates="auto")
    job = world.run_until("agent")
    patch = Accepted(snapshot=job.work.on, changed=[], withheld_patch="+on: push")
    world.answers = {"ci": [{"change": None}] * 9}

    world.finish(job, world.answer(job).model_copy(update={"change": patch}))

    assert world.settle().ending == "done" and "withheld" in world.said()


def test_a_person_can_let_a_subtask_go_that_has_nothing_to_change():
    world = World(flow="work", plan=subtasks("docs", "code"), gates="auto")
    world.answers = {"docs": [{"change": None}] * 9}
    assert world.settle().stop.fault.name == "no-change"

    assert world.command(events.Resume).ending == "done"


def test_a_push_does_a_persons_stage_that_comes_after_verification():
    stages = """
  - {id: code, agent: coder}
  - {id: judge, agent: tester, pre: [checks]}
  - {id: draw, actor: human}
  - {id: ship, agent: shipper}
"""
    world = World(**custom_flow(stages))
    world.settle()
    world.person_pushes("icon")

    run = world.command(events.BranchMoved, head=world.head)

    assert (run.ending, world.attempts()["judge"]) == ("done", 2)


def test_a_request_for_changes_is_met_by_the_person_who_writes_the_code():
    stages = "  - {id: code, actor: human, writes: all}\n  - {id: ship, agent: shipper, gate: review}"
    world = World(**custom_flow(stages))
    world.settle()
    for change in ("one", "two"):
        world.person_pushes(change)
        assert world.command(events.BranchMoved, head=world.head).round.stage == "ship"
        world.command(events.Revise, text="More.")


def test_a_second_answer_that_waited_behind_the_first_is_kept():
    world = World(flow="feature")
    world.answers = {"plan": [{"artifact": "QUESTION: Which?"}]}
    world.settle()
    world.command(events.Approve)
    world.send(events.BranchMoved, head="another")
    for text in ("The first.", "And the second."):
        world.send(events.AddNote, text=text)

    assert [note.text for note in world.settle().notes] == ["The first.", "And the second."]


def test_an_agent_that_asks_is_still_told_that_its_change_was_refused():
    world = World(flow="fast")
    world.answers = {"code": [{"artifact": "QUESTION: Which?", "refusal": "A secret.", "change": None}]}
    world.settle()
    world.send(events.AddNote, text="That one.")

    assert "None of that change was kept" in world.prompt(world.run_until("agent"))


def test_an_advisory_published_while_a_gate_waited_is_not_blamed_on_the_change():
    world = World(flow="deps", tools={"audit": ["audit-it"]})
    world.settle()
    world.command_result = lambda command, tree: {"exit_code": 1, "advisories": ["CVE-2030-1"]}

    assert world.command(events.Approve).needs_person and world.run.current == "ship"


def test_a_script_that_never_ends_goes_back_to_its_author():
    world = World(flow="data")
    world.finish(job := world.run_until("agent"), world.answer(job, artifact=SCRIPT))

    world.finish(world.run_until("command"), JobError(cause="time", message="It took too long."))

    assert "It took too long." in world.prompt(world.agents()[0])


def test_pins_that_were_never_seen_to_pass_pin_nothing():
    world = World(flow="refactor", gates="auto")
    world.suite = lambda tree: SuiteReport(exit_code=int("fix" not in tree), cases=None, whole=True)

    assert world.settle().stop.fault.name == "new-tests-fail"


def test_pins_that_fail_only_beside_the_old_tests_are_not_said_to_fail():
    world = World(flow="refactor", gates="auto")
    world.answers = {"pin": [{"change": "pin"}]}
    world.run_until("agent", "refactor")
    restored = Comparison(new_tests=["test_new.py"], with_tests_restored=snapshot("base+pin+bug"))
    world.finish(world.run_until("compare"), restored)

    assert "only with its own edits to other test files" in world.prompt(world.run_until("agent"))


def test_another_benchmark_command_is_timed_anew():
    world = World(flow="perf", gates="auto")
    world.command_result = lambda command, tree: {"exit_code": 0, "seconds": 1 if "fix" in tree else 2}
    world.answers = {
        "baseline": [
            {"change": "pin", "artifact": "BENCHMARK: small"},
            {"change": None, "artifact": "BENCHMARK: `large` (about 3 s)"},
        ],
        "change": [{}, {"change": None}],
    }
    world.settle()

    assert (
        world.command(events.Revise, text="Benchmark the large input.").check_results.timing.command
        == "large"
    )


@pytest.mark.parametrize("line", ["- **Blocking:** none", "- **Blocking**: None found.", "* [High] N/A"])
def test_saying_that_nothing_blocks_is_no_finding(line):
    assert [each.text for each in read(f"{line}\n- **Optional** None of it is cached.")[1]] == [
        "None of it is cached."
    ]


def test_scores_may_be_a_numbered_list():
    world = World(**custom_flow("  - {id: score, agent: assessor, post: rubric}"))
    lines = (f"{n}. **{area}**: {most}/{most}" for n, (area, most) in enumerate(RUBRIC.items(), 1))
    world.answers = {"score": [{"artifact": "\n".join(lines)}]}

    assert world.settle().ending == "done"
