"""A repository that worked on the machine's own system still does when it has a dev container."""

import pytest

from flowkeeper.engine.jobs import Answered
from flowkeeper.engine.protocol import JobError
from flowkeeper.engine.toolchain import Image
from tests.support import agent_setup
from tests.support.engine import World, report

NAMED = Image(name="dev:1", digest=f"sha256:{'0' * 64}")
FOUND = NAMED.model_copy(update={"devcontainer": ".devcontainer.json"})
NOT_USED = "is not used, so commands run on the machine's own system."
LACKS = JobError(cause="toolchain", message="It has no Go.")


@pytest.mark.parametrize(
    "outcome", [LACKS, JobError(cause="setup", message="Setup failed."), report(exit_code=127)]
)
def test_a_run_that_cannot_begin_in_it_begins_again_without(outcome):
    world = World(gates="auto", image=FOUND)

    world.finish(world.run_until("suite"), outcome)

    assert [(job.work.kind, job.work.on.tree) for job in world.run.jobs.values()] == [("suite", "base")]
    assert world.settle().proven
    assert NOT_USED in world.shown()
    assert "Image:" not in world.shown()


def test_a_flow_that_begins_with_an_agent_does_too():
    world = World(flow="plan", gates="auto", image=FOUND)
    job = world.run_until("agent")

    world.finish(job, Answered(problem=LACKS))

    assert job.stage in [each.stage for each in world.agents()]
    assert world.settle().ending == "done"
    assert f"{NOT_USED} It has no Go." in world.shown()


def test_a_failure_on_the_machine_too_ends_the_run():
    world = World(image=FOUND)

    for _ in range(2):
        world.finish(world.run_until("suite"), LACKS)

    assert world.run.ending == "cannot-start"


@pytest.mark.parametrize("given", [{"image": NAMED}, {"image": FOUND, "test": None}])
def test_a_named_image_stays_and_so_does_one_that_is_not_at_fault(given):
    world = World(**given)

    for job in list(world.run.jobs.values()):
        world.finish(job, LACKS)

    assert (world.run.ending, world.run.spec.toolchain.image) == ("cannot-start", given["image"])
    assert "image: none" not in world.shown()


def test_a_run_with_results_from_it_stays_and_is_told_the_way_out():
    world = World(image=FOUND)

    world.finish(world.run_until("agent"), Answered(problem=LACKS))

    assert world.run.stop
    assert world.run.spec.toolchain.image == FOUND
    assert "image: none" in world.shown()


@pytest.mark.parametrize("kind", ["suite", "agent"])
def test_a_service_image_that_fails_says_nothing_of_it(kind):
    world, problem = World(image=FOUND), LACKS.model_copy(update={"is_of_service_image": True})

    world.finish(world.run_until(kind), problem)

    assert world.run.spec.toolchain.image == FOUND
    assert problem.message in world.shown() and "image: none" not in world.shown()


def test_a_run_stays_in_it_while_an_agent_works_the_setup_out():
    world = agent_setup.searching(image=FOUND)
    asked = agent_setup.next_job(world)

    # An agent command reports no calls, so nothing has been spent.
    world.finish(asked, Answered(candidate=agent_setup.CANDIDATE))
    world.finish(agent_setup.next_job(world), JobError(cause="setup", message="Setup failed."))

    assert [each.why for each in world.run.setup.rejections] == ["Its commands failed."]
    assert world.run.spec.toolchain.image == FOUND
