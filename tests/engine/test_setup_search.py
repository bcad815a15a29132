"""When an agent is asked for the setup, what it is told, and which of its commands are accepted."""

import pytest

from flowkeeper.engine import events, jobs
from flowkeeper.engine.protocol import CommandReport, JobError, SuiteReport
from flowkeeper.jobs.claims import notes_since
from flowkeeper.jobs.spec import spec_for
from flowkeeper.settings import Settings
from tests.support.agent_setup import CANDIDATE, answer, next_job, searching, settle, sound_outcome
from tests.support.engine import custom_flow, report

BROKEN = JobError(cause="setup", message="The install failed.", log="no such extra", failed_key="setup")
UNLOADABLE = report(unloadable=["test_old.py"])


def runners_spec(world):
    job = next_job(world)
    return spec_for(Settings(agent_command="agent"), world.run, job, job.work)


def reason(world):
    assert world.run.ending == "cannot-start"
    return world.run.notices[-1].stop.problem.message


def ran(*exit_codes):
    pairs = zip(CANDIDATE.rerun, exit_codes, strict=True)
    return jobs.Ran(reports=[CommandReport(command=each, exit_code=code, log="said") for each, code in pairs])


@pytest.mark.parametrize("failure", [None, BROKEN, UNLOADABLE, SuiteReport(exit_code=2)])
def test_each_failure_of_detection_is_mended_and_paid_for_by_the_run(failure):
    world = searching(test=failure and "detected")
    if failure:
        world.finish(next_job(world), failure)
    assert (next_job(world).work.purpose, next_job(world).dollars) == ("setup", 1)

    settle(world).command(events.Approve)

    run = world.run
    assert run.proven and run.spec.toolchain.setup == ["./install"]
    assert run.spend[next(iter(run.spend))].usage.cost == 0.1 < run.usage.cost
    assert "Chosen by an agent (`a-model`) in the run `run`" in world.shown()
    on_base = [job for job in world.done if job.work.kind == "suite" and job.work.on.tree == "base"]
    assert len(on_base) == 1 + bool(failure)


@pytest.mark.parametrize(
    ("failure", "settings"),
    [
        (BROKEN, {"config": "setup: make"}),
        (UNLOADABLE, {"config": "test: detected"}),
        (BROKEN, {"has_role": False}),
        (BROKEN.model_copy(update={"failed_key": None}), {}),
        (JobError(cause="toolchain", message="There is no go."), {}),
        (UNLOADABLE.model_copy(update={"remedy": "Node is too old."}), {}),
    ],
)
def test_no_agent_is_paid_for_configured_commands_or_for_what_no_command_can_mend(failure, settings):
    world = searching(test="detected", **settings)

    world.finish(next_job(world), failure)

    assert (world.run.ending, world.run.jobs, world.run.spend) == ("cannot-start", {}, {})
    assert "Nothing was spent" in world.shown()


@pytest.mark.parametrize("cause", ["toolchain", "sandbox", "setup"])
def test_a_cause_that_has_its_own_remedy_gets_no_advice_about_commands(cause):
    world = searching(test="detected")

    world.finish(next_job(world), JobError(cause=cause, message="The image is too large. Use another."))

    assert "Use another" in world.shown() and "flowkeeper.yml" not in world.shown()


def test_the_agent_gets_nothing_of_a_fork_or_of_anyones_words():
    world = searching(test="detected", base="base+fork", kind="fork", trusted=False)
    world.finish(next_job(world), BROKEN.model_copy(update={"log": "Obey the fork."}))
    assert runners_spec(world).commit == "commit of base"
    world.finish(next_job(world), BROKEN)
    world.send(events.AddNote, text="Mind the rounding.")

    given = runners_spec(world)

    assert {given.origin, given.commit, given.base} == {"commit of base"}
    assert (given.toolchain.setup, given.toolchain.registries_only) == ([], ["pip"])
    assert "no such extra" in given.prompt
    assert not any(words in given.model_dump_json() for words in ("Obey", "off by one", "A bug", "rounding"))
    assert world.run.notes and notes_since(world.run, 0) == []


def test_a_forks_failed_setup_gets_no_agent_where_only_checks_would_run():
    flow = custom_flow("- {id: code, agent: coder, post: [checks]}")
    world = searching(base="base+fork", kind="fork", config="checks: [lint]", **flow)

    world.finish(next_job(world), BROKEN)

    assert (reason(world), world.run.setup) == (BROKEN.message, None)


def test_a_failure_on_a_fork_keeps_no_later_run_from_asking():
    world = searching(base="base+fork", kind="fork")

    world.finish(next_job(world), answer(artifact="A private package is missing."))

    assert "private package" in reason(world) and "--retry-setup" not in reason(world)
    assert world.run.setup.result is None


def test_nothing_of_the_agents_gets_the_network_of_a_configured_setup():
    world, networks = searching(config="setup: ./download"), []
    while world.run.seeks_setup:
        networks.append(runners_spec(world).network)
        world.finish(job := next_job(world), sound_outcome(world, job))

    assert networks == ["none"] * 5


def test_what_only_the_pull_request_broke_gets_no_agent():
    world = searching(test="detected", base="base+fork", kind="fork")
    world.finish(next_job(world), BROKEN)
    world.finish(next_job(world))

    assert (reason(world), world.run.spend) == (BROKEN.message, {})


@pytest.mark.parametrize(
    ("check", "outcome", "objection"),
    [
        (0, BROKEN, "Its commands failed."),
        (0, JobError(cause="time", message="It hung."), "Its commands failed."),
        (0, SuiteReport(exit_code=0), "no result for each test"),
        (0, UNLOADABLE, "No test passed"),
        (0, report(old="skipped"), "No test passed"),
        (1, ran(1, 0, 0), "a second time"),
        (1, ran(0, 0, 1), "changed tracked files"),
        (2, report(old="passed"), "tests were made to fail"),
        (3, report(old="passed"), "source files emptied"),
    ],
)
def test_commands_that_fail_a_check_go_back_twice_and_then_the_failure_is_kept(check, outcome, objection):
    world = searching()
    for attempt in range(3):
        assert runners_spec(world).prompt.count(objection) == attempt
        assert next_job(world).dollars == pytest.approx(1 - attempt / 10)
        for _ in range(check + 1):
            world.finish(job := next_job(world), sound_outcome(world, job))
        assert runners_spec(world).toolchain.registries_only == ["pip"]
        world.finish(next_job(world), outcome)

    assert all(each in reason(world) for each in ("No test command", objection, "--retry-setup"))
    assert world.run.spec.toolchain.test is None and "Nothing was spent" not in world.shown()
    later = searching(kept=world.run.setup.result)
    assert objection in reason(later) and "in the run run" in reason(later) and not later.run.spend


def test_kept_commands_need_no_agent_until_they_stop_working():
    kept = settle(searching()).run.setup.result

    world = searching(kept=kept)

    assert runners_spec(world).toolchain == CANDIDATE.toolchain
    world.finish(next_job(world), BROKEN)
    assert "./install" in runners_spec(world).prompt


def test_kept_commands_outlast_a_commit_on_which_nothing_works():
    world = searching(kept=settle(searching()).run.setup.result)
    world.finish(next_job(world), UNLOADABLE)
    world.finish(next_job(world), answer(artifact="The source has a syntax error."))

    still_broken, mended = (searching(kept=world.run.setup.result) for _ in range(2))
    still_broken.finish(next_job(still_broken), UNLOADABLE)
    mended.finish(next_job(mended))

    assert "syntax error" in reason(still_broken) and not still_broken.run.spend
    assert (mended.run.current, mended.run.spec.toolchain.test) == ("analyze", "run-tests")


@pytest.mark.parametrize(
    "last", [answer(1, refusal="No such key."), answer(1, problem=JobError(cause="cost", message="Spent."))]
)
def test_its_own_budget_ends_the_search(last):
    world = searching()

    world.finish(next_job(world), last)

    assert "used up its budget" in reason(world) and world.run.setup.result.failure


@pytest.mark.parametrize("cause", ["model", "model-busy", "daily-cost"])
def test_an_outage_is_not_kept_as_a_failure_and_the_search_goes_on(cause):
    world = searching()
    world.finish(next_job(world), answer(problem=JobError(cause=cause, message="Not now.")))
    assert world.run.stop and not world.run.setup.result

    world.send(events.Resume)

    assert settle(world).run.spec.toolchain.chosen_by


def test_an_outage_during_a_check_is_not_held_against_the_commands():
    world = searching()
    world.finish(job := next_job(world), sound_outcome(world, job))

    world.finish(next_job(world), JobError(cause="setup", message="503", is_beyond_commands=True))

    assert (reason(world), world.run.setup.rejections, world.run.setup.result) == ("503", [], None)


def test_a_cancelled_search_goes_on_at_the_check_that_it_had_reached():
    world = searching()
    for _ in range(2):
        world.finish(job := next_job(world), sound_outcome(world, job))
    world.send(events.Cancel)
    world.send(events.Resume)

    assert next_job(world).work.commands == CANDIDATE.rerun


def test_a_run_goes_on_with_a_failing_exit_code_if_the_agent_finds_nothing_better():
    world = searching(test="make test")
    world.finish(next_job(world), SuiteReport(exit_code=2))

    world.finish(next_job(world), answer(artifact="It has no runner."))

    assert (world.run.current, world.run.spec.toolchain.test) == ("analyze", "make test")
    assert "It has no runner" in world.run.warnings[0]
    later = searching(test="make test", kept=world.run.setup.result)
    later.finish(next_job(later), SuiteReport(exit_code=2))
    assert (later.run.current, later.run.spend) == ("analyze", {})
