import pytest

from flowkeeper.engine.proof.record import record_of
from flowkeeper.engine.protocol import JobError
from tests.support.engine import World, report

FAILED_SETUP = JobError(cause="setup", message="Setup failed.")


def proving(**toolchain):
    """With its first runs of the tests begun."""
    world = World(flow="prove", kind="checkout")
    tools = world.run.spec.toolchain.model_copy(update=toolchain)
    world.run.spec = world.run.spec.model_copy(update={"tests_side_by_side": True, "toolchain": tools})
    world.run_until("suite")
    return world


def test_a_failure_on_the_base_beside_other_runs_excuses_nothing():
    world = proving()
    on_base = next(job for job in world.run.jobs.values() if job.work.on.tree == "base")
    assert len(world.run.jobs) > 1

    world.finish(on_base, report(old="failed"))
    world.suite = lambda tree: World.suite(f"{tree}+break" if "fix" in tree else tree)

    assert world.settle().proof.broken == ["old"]


@pytest.mark.parametrize(
    "disturbed",
    [report(old="passed", new="failed"), report(unloadable=["test_old.py"], new="passed")],
    ids=["a witness fails", "a file does not load"],
)
def test_a_change_is_not_blamed_for_what_happens_only_beside_other_runs(disturbed):
    world = proving()

    world.finish(
        next(job for job in world.run.jobs.values() if job.work.on == world.run.trees.work), disturbed
    )

    assert world.settle().proven


def test_tests_that_can_reach_another_host_take_turns():
    assert len(proving(hosts=["api.example.com"]).run.jobs) == 1


def test_a_setup_that_fails_beside_others_is_tried_only_once_more():
    world = proving()

    world.finish(world.run_until("suite"), FAILED_SETUP)

    [alone] = world.run.jobs.values()
    assert (alone.work.on.tree, alone.work.is_beside) == ("base", False)
    assert world.settle().proven


def test_the_record_gives_no_outcome_to_a_test_that_was_only_listed():
    world = World(flow="prove", kind="checkout", test="run-tests {TESTS} {REPORT}")
    listing = report(whole=False, old="skipped").model_copy(update={"is_listing": True})

    world.finish(world.run_until("suite"), listing)

    assert world.settle().proven
    assert [(each.name, each.base) for each in record_of(world.run).tests] == [("new", [])]
