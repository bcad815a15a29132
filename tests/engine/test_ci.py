from datetime import timedelta

import pytest

from flowkeeper.engine import events
from flowkeeper.engine.jobs import CiSeen
from flowkeeper.engine.protocol import JobError
from tests.support.engine import World

PENDING, FAILED = CiSeen(pending=["build"]), CiSeen(failed=["build"], log="error: no newline")


def at_hand_over(*ci):
    world = World(ci_start_seconds=180)
    world.ci = list(ci)
    world.settle()
    world.command(events.Approve)
    return world


def wait_out(world):
    """Lets timers fire until the wait for CI ends, and returns how long it took."""
    since = world.run.ci.since
    while world.run.ci_wait:
        world.now = world.run.ci_wait.until
        world.command(events.Tick)
    return world.run.now - since


def test_the_last_gate_waits_for_ci_and_hears_of_its_end():
    world = at_hand_over(PENDING)
    assert (world.run.round, world.run.ci_wait.pending, world.run.status) == (None, ["build"], "running")
    assert world.command(events.CiChanged, commit="another commit").ci_wait

    world.now += timedelta(seconds=20)
    run = world.command(events.CiChanged, commit=world.head)

    assert (run.round.stage, run.ci.outcome) == ("ship", "finished")


@pytest.mark.parametrize(
    ("seen", "outcome", "seconds"),
    [
        (CiSeen(passed=["cla"]), "finished", 20),
        (CiSeen(expected=True), "none", 180),
        (CiSeen(), "none", 20),
        (PENDING, "unfinished", 3600),
    ],
)
def test_ci_is_polled_but_not_waited_on_for_ever(seen, outcome, seconds):
    world = at_hand_over(*[seen] * 99)

    waited = wait_out(world)

    assert timedelta(seconds=seconds) <= waited < timedelta(seconds=seconds + 10)
    assert (world.run.ci.outcome, world.run.round.stage) == (outcome, "ship")


@pytest.mark.parametrize("first", [CiSeen(), CiSeen(passed=["cla"]), PENDING])
def test_a_failure_that_turns_up_late_shuts_the_gate_again(first):
    world = at_hand_over(*[first] * 99)
    wait_out(world)
    assert world.command(events.CiChanged, commit=world.head).round.number == 2
    world.ci = [FAILED]

    world.command(events.CiChanged, commit=world.head)
    wait_out(world)

    assert (world.attempts()["fix"], world.run.round.number) == (2, 3)


def test_a_failure_goes_to_the_debugger_within_the_loops():
    world = at_hand_over(*[FAILED] * 4)

    assert (world.attempts()["fix"], world.run.stop.fault.name) == (4, "ci-fails")
    assert world.run.stages["fix"].feedback.log == FAILED.log
    world.command(events.Resume)
    wait_out(world)
    assert world.run.round.stage == "ship"


def test_a_failure_beside_a_check_that_never_ends_is_still_a_failure():
    world = at_hand_over(*[CiSeen(pending=["deploy"], failed=["build"])] * 61)

    wait_out(world)

    assert world.attempts()["fix"] == 2


def test_a_look_that_fails_is_repeated_before_anything_is_concluded():
    world = at_hand_over(CiSeen(expected=True), FAILED)
    world.send(events.Tick, at=world.run.wakes_at)
    world.finish(world.run_until("ci"), JobError(cause="github", message="Down."))

    world.command(events.Tick, at=world.run.wakes_at)

    assert world.attempts()["fix"] == 2


def test_fix_ci_is_never_let_off_by_the_base():
    world = World(flow="fix-ci", kind="pull")
    world.ci = [FAILED]

    world.settle()

    assert [job.work.excuse_base for job in world.done if job.work.kind == "ci"] == [False, False]


def test_while_ci_runs_an_approval_does_not_count_and_a_request_for_changes_does():
    world = at_hand_over(PENDING)

    assert world.command(events.Approve).ending is None
    world.command(events.Revise, text="Rename it.")
    assert world.attempts()["fix"] == 2


def test_fix_ci_changes_nothing_where_nothing_fails():
    world = World(flow="fix-ci", kind="pull")

    assert (world.settle().ending, world.run.spend) == ("done", {})


# The day's budget was refused just before midnight, and is reported after it.
@pytest.mark.parametrize("cause", ["model-busy", "daily-cost"])
def test_when_no_model_can_be_called_just_now_the_run_waits_and_goes_on_by_itself(cause):
    world = World(gates="auto")
    world.answers = {"analyze": [{"problem": JobError(cause=cause, message="Not now.", retry_after=90)}]}

    run = world.settle()

    assert (run.status, run.stop.until) == ("waiting", run.now + timedelta(seconds=90))
    assert world.command(events.Tick, at=run.stop.until).ending == "done"
