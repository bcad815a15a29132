"""Runs of the pure engine in which detection fails, and an agent proposes the commands."""

from flowkeeper.definitions.catalog import load_catalog
from flowkeeper.engine import jobs
from flowkeeper.engine.agent_setup import Candidate, SetupSearch
from flowkeeper.engine.decide import start
from flowkeeper.engine.protocol import Usage
from flowkeeper.engine.stages import setup_search
from flowkeeper.engine.toolchain import ChosenByAgent, Toolchain
from tests.support.engine import World, report, snapshot, spec

COMMANDS = {"setup": ["./install"], "test": "run-tests"}
CANDIDATE = Candidate(
    toolchain=Toolchain(
        **COMMANDS, chosen_by=ChosenByAgent(**COMMANDS, model="a-model", run="run"), registries_only=["pip"]
    ),
    rerun=["./install", "run-tests", "unchanged"],
    spoilt={"tests": snapshot("bare"), "source": snapshot("hollow")},
)


def searching(test=None, base="base", kept=None, has_role=True, kind_of_world=World, **settings):
    search = SetupSearch(
        manifests="digest",
        on=snapshot("base"),
        role=load_catalog({}).role("installer") if has_role else None,
        dollars=1,
        installers=["pip"],
    )
    given = spec(test=test, **settings).model_copy(update={"setup_search": search, "base": snapshot(base)})
    world = kind_of_world()
    world.run = start("run", setup_search.with_kept(given, kept) if kept else given).run
    return world


def answer(cost=0.1, **fields):
    return jobs.Answered(model="a-model", usage=Usage(calls=1, input_tokens=10, cost=cost), **fields)


def next_job(world):
    [job] = world.run.jobs.values()
    return job


def sound_outcome(world, job):
    if job.work.kind == "agent":
        return answer(artifact="Use these.", candidate=CANDIDATE)
    return report() if job.work.on in CANDIDATE.spoilt.values() else world.outcome(job)


def settle(world):
    while world.run.jobs and world.run.seeks_setup:
        world.finish(job := next_job(world), sound_outcome(world, job))
    world.settle()
    return world
