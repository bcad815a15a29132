from datetime import timedelta

import pytest

from flowkeeper.engine import events, jobs
from flowkeeper.engine.answers.parts import split_replies
from flowkeeper.engine.protocol import JobError, SuiteReport, Usage
from tests.support.engine import START, World, custom_flow, report


def test_the_task_flow_debugs_until_its_tests_pass():
    world = World(flow="task", gates="auto")
    world.answers = {"code": [{"change": "break"}]}

    assert world.settle().ending == "done"
    assert world.attempts() == {"think": 1, "analyze": 1, "code": 1, "test": 2, "debug": 1, "ship": 1}


def test_a_passing_verdict_never_outweighs_a_failing_test():
    world = World(flow="task", gates="auto")
    world.answers = {"code": [{"change": "break"}], "debug": [{"change": "break"}] * 3}

    run = world.settle()

    assert (run.status, run.stop.fault.name, run.branch.handed_over) == ("failed", "tests-fail", None)
    assert not [job for job in world.done if job.stage == "test" and job.work.kind == "agent"]
    assert world.command(events.Resume).ending == "done"


def test_a_failing_verdict_takes_the_loop():
    world = World(gates="auto")
    world.answers = {"verify": [{"artifact": "Negative totals are still wrong.\n\nVERDICT: FAIL"}]}

    assert world.settle().proven
    assert world.attempts()["fix"] == 2


@pytest.mark.parametrize(
    ("stage", "answer", "name"),
    [
        ("analyze", {"artifact": " \n"}, "empty-artifact"),
        ("verify", {"artifact": "Looks good."}, "no-verdict"),
        ("fix", {"change": None}, "no-change"),
        ("fix", {"change": None, "refusal": "It adds a private key."}, "refused"),
    ],
)
def test_a_stage_that_falls_short_twice_stops_under_that_name(stage, answer, name):
    world = World(gates="auto")
    world.answers = {stage: [answer, answer]}

    run = world.settle()

    assert (run.stop.stage, run.stop.fault.name, world.attempts()[stage]) == (stage, name, 2)
    assert world.command(events.Resume).ending == "done"


def test_spent_loops_ask_a_person_even_without_gates():
    world = World(gates="auto")
    world.answers = {"reproduce": [{"change": "vacuous"}] * 3}

    assert world.settle().round.kind == "unproven"
    run = world.command(events.Approve)
    assert (run.ending, run.proven, run.proof.waived_by) == ("done", False, "maintainer")


def test_going_on_without_a_failing_test_does_not_waive_the_other_tests():
    world = World(gates="auto")
    world.answers = {"reproduce": [{"change": "vacuous"}] * 3, "fix": [{"change": "break"}] * 4}
    world.settle()

    run = world.command(events.Approve)

    assert (run.round.stage, run.round.fault.name) == ("verify", "old-tests-broken")


@pytest.mark.parametrize(
    "base", [report(unloadable=["tests"]), report(old="error"), SuiteReport(exit_code=127)]
)
def test_no_agent_runs_when_the_base_tests_cannot(base):
    world = World()

    world.finish(*world.run.jobs.values(), base)

    assert (world.run.ending, world.run.jobs, world.run.spend) == ("cannot-start", {}, {})


def test_a_project_with_no_tests_yet_can_start_but_one_with_no_test_command_cannot():
    world = World()
    world.finish(*world.run.jobs.values(), report(exit_code=5))

    assert world.run.current == "analyze"
    assert World(test=None).run.ending == "cannot-start"


def test_a_waiver_covers_the_faults_that_were_shown():
    world = World(gates="auto")
    world.answers = {"fix": [{"change": "edit+fix+break"}] + [{"change": None}] * 6}
    assert world.settle().round.fault.all_names == ["tests-edited", "old-tests-broken"]

    run = world.command(events.Approve)

    assert (run.ending, run.proof.fault.name, run.proof.suite_fault.names) == (
        "done",
        "tests-edited",
        ["old"],
    )


def test_a_hint_at_the_question_about_proof_goes_over_the_tests_too():
    world = World(gates="auto")
    world.answers = {"fix": [{"change": "idle"}] * 4}
    assert world.settle().round.fault.name == "still-failing"

    assert world.command(events.Revise, text="The test is wrong.").proven
    assert world.attempts()["reproduce"] == 2


@pytest.mark.parametrize(("stage", "stage_at_fault"), [("verify", "fix"), ("reproduce", "reproduce")])
@pytest.mark.parametrize("cause", ["setup", "time"])
def test_a_change_that_breaks_setup_or_hangs_the_tests_goes_back_to_its_agent(stage, stage_at_fault, cause):
    world = World(gates="auto")

    world.finish(world.run_until("suite", stage), JobError(cause=cause, message="It went wrong."))

    assert "It went wrong." in world.run.state.feedback.log
    assert (world.settle().proven, world.attempts()[stage_at_fault]) == (True, 2)


@pytest.mark.parametrize(("kind", "stage"), [("agent", "verify"), ("push", "ship"), ("ci", "ship")])
def test_a_request_for_changes_that_no_writing_stage_heard_is_not_lost(kind, stage):
    world = World(gates="auto")
    world.run_until(kind, stage)

    run = world.command(events.Revise, text="Rename it.", review=True)

    assert (run.ending, world.attempts()["fix"], world.said().count("review-request")) == ("done", 2, 1)


def test_a_repair_stage_returns_to_the_stage_that_sent_for_it():
    stages = ["{id: code, agent: coder}", "{id: test, agent: tester, onFail: debug}"]
    stages += [
        "{id: ship, agent: shipper, gate: review}",
        "{id: debug, agent: debugger, runOnlyWhenJumpedTo: true}",
    ]
    world = World(**custom_flow("".join(f"- {stage}\n" for stage in stages)))
    world.answers = {"test": [{"artifact": "VERDICT: FAIL"}]}

    assert (world.settle().round.stage, world.attempts()["test"]) == ("ship", 2)


def test_a_sweep_that_fails_is_tried_again_even_after_the_end():
    world = World(gates="auto")
    world.settle()
    world.send(events.ReviewsChanged, review=1, commit="an old plan")

    world.finish(world.run_until("sweep"), JobError(cause="github", message="Down."))
    world.send(events.Tick, at=world.run.wakes_at)

    assert [job.work.kind for job in world.run.jobs.values()] == ["sweep"]


def test_a_flow_without_a_verifying_stage_is_checked_before_hand_over():
    world = World(**custom_flow("- {id: code, agent: coder}"))
    world.answers = {"code": [{"change": "break"}]}

    run = world.settle()

    assert (run.ending, world.attempts()) == ("done", {"code": 2})
    assert run.checked.tree == run.branch.tree


def test_the_critic_gets_two_rounds_and_then_a_person_decides():
    world = World(gates="ai")
    world.answers = {("analyze", "gate"): [{"artifact": "Too vague.\nVERDICT: REVISE"}] * 2}

    assert (world.settle().round.stage, world.attempts()["analyze"]) == ("analyze", 2)
    assert world.command(events.Approve).ending == "done"


def test_a_missed_criterion_runs_the_stage_once_more():
    world = World(**custom_flow("- {id: plan, agent: thinker, done: [It names the files]}"))
    world.answers = {("plan", "criteria"): [{"artifact": "VERDICT: REVISE"}]}

    assert (world.settle().ending, world.attempts()) == ("done", {"plan": 2})
    assert world.said() == ["artifact", "ended"]
    assert world.run.branch.head is None


def test_a_command_criterion_must_exit_with_zero():
    world = World(**custom_flow("- {id: plan, agent: thinker, done: [{run: 'false'}]}"))

    assert (world.settle().stop.fault.name, world.attempts()) == ("command-fails", {"plan": 2})


def test_only_a_skippable_stage_can_be_skipped():
    stages = "- {id: one, agent: thinker, gate: review, skippable: true}\n"
    stages += "- {id: two, agent: thinker, gate: review}"
    world = World(**custom_flow(stages))
    world.settle()

    assert world.command(events.Skip).round.stage == "two"
    assert world.command(events.Skip).round.stage == "two"
    assert world.said()[-1] == "not-skippable"


def test_a_size_leaves_stages_out():
    flow = custom_flow(
        "- {id: one, agent: thinker}\n- {id: two, agent: thinker}\nsizes: {small: {skip: [one]}}"
    )
    world = World(**flow, size="small")

    assert (world.settle().ending, world.attempts()) == ("done", {"two": 1})


def test_retry_cannot_jump_past_a_gate():
    world = World()
    world.settle()

    assert world.command(events.Retry, text="fix").round.stage == "analyze"
    assert world.said()[-1] == "unknown-stage"


def test_each_resume_grants_one_budget_up_to_the_operators_cap():
    world = World(gates="auto")
    world.answers = {"analyze": [{"cost": 10}], "reproduce": [{"cost": 10}]}

    assert (world.settle().stop.problem.cause, world.run.stop.stage) == ("cost", "reproduce")
    assert world.command(events.Resume).stop.stage == "fix"
    assert world.command(events.Resume).stop.stage == "fix"
    assert world.said()[-1] == "budget-cap"


def test_tokens_are_capped_when_the_price_is_unknown():
    world = World(gates="auto")
    world.answers = {"analyze": [{"usage": Usage(calls=1, input_tokens=1000, unpriced=True)}]}

    assert (world.settle().status, world.run.stop.problem.cause) == ("waiting", "tokens")


def test_a_cancelled_job_still_counts_toward_the_cost_once():
    world = World()
    job = world.run_until("agent")
    late = world.answer(job, cost=2)

    world.send(events.Cancel)
    world.apply(world.finish(job, late))

    assert (world.run.usage.cost, world.run.stages["analyze"].artifact) == (2, "")


def test_an_outage_is_said_once_and_the_run_goes_on_by_itself():
    world = World()
    for _ in range(2):
        world.finish(*world.run.jobs.values(), JobError(cause="github", message="Down."))
        world.send(events.Tick)
        assert world.run.jobs == {}
        world.send(events.Tick, at=world.run.stop.until)

    assert world.said() == ["stop"]
    assert world.settle().round.stage == "analyze"


def test_an_outage_that_never_ends_is_handed_to_a_person():
    world = World()
    while world.run.jobs:
        world.finish(*world.run.jobs.values(), JobError(cause="github", message="Down."))
        world.send(events.Tick, at=world.run.stop.until or world.now)

    assert (world.said(), world.run.status, len(world.done)) == (["stop", "stop"], "failed", 73)


def test_a_push_that_landed_is_remembered_when_opening_the_pull_request_fails():
    world = World()
    job = world.run_until("push")
    landed = world.outcome(job).model_copy(
        update={"pull": None, "problem": JobError(cause="github", message="Down.")}
    )
    world.finish(job, landed)

    run = world.command(events.Resume)

    assert (run.round.commit, run.branch.pull) == (landed.head, 2)


def test_a_command_from_before_the_trigger_is_ignored():
    world = World()

    world.send(events.Cancel, at=START - timedelta(seconds=1))

    assert world.run.ending is None


def test_within_one_second_comment_ids_give_the_order():
    world = World()
    posted = world.settle().round.posted

    assert world.command(events.Approve, at=posted.at, comment=posted.comment - 1).round.stage == "analyze"
    assert world.command(events.Approve, at=posted.at, comment=posted.comment + 1).round.stage == "ship"


def test_an_approval_that_overtakes_the_news_of_its_round_is_kept():
    world = World()
    while world.run.jobs:
        world.finish(*world.run.jobs.values())
    posted_at = world.now

    world.send(events.Approve)
    assert world.run.round.stage == "analyze"
    world.send(events.RoundPosted, at=posted_at, round=1)
    assert world.run.current == "reproduce"


def test_a_refused_push_to_our_own_branch_stops_the_run():
    world = World()
    job = world.run_until("push")

    world.finish(job, jobs.Blocked(refusal="Names must start with a ticket."))

    assert world.run.stop.problem.log == "Names must start with a ticket."


def test_answers_to_threads_are_taken_out_of_the_artifact():
    text = "The plan.\nREPLY 12: Done.\n- **REPLY 13:** No, and here is why.\n"

    assert split_replies(text) == ("The plan.\n", {12: "Done.", 13: "No, and here is why."})
