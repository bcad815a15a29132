"""The page says what a run waits for, whatever that is."""

import time

from sqlalchemy import func, update

from flowkeeper.engine import events
from flowkeeper.engine.protocol import JobError
from flowkeeper.scheduler.priority import StageJob
from flowkeeper.scheduler.queues import Queues
from flowkeeper.store import runs, tables
from tests.support.engine import World, custom_flow
from tests.support.signing_in import signed_in


def store(bench, repo, name, world):
    spec = world.run.spec
    where = {"repository_id": repo.id, "repository": repo.full_name}
    spec = spec.model_copy(update={"subject": spec.subject.model_copy(update=where)})
    with bench.database.writing() as connection:
        runs.add(connection, world.run.model_copy(update={"id": name, "spec": spec}), name)
        runs.mark_published(connection, name, 1)
    return f"/runs/{name}"


def worlds():
    held = World(trusted=False, gates="auto")
    stopped, unready = World(), World()
    stopped.finish(stopped.run_until("agent"), JobError(cause="model", message="No credit.", log="<b>402"))
    unready.finish(unready.run_until("suite"), JobError(cause="setup", message="No pip.", log="not found"))
    unproven = World(gates="auto")
    unproven.answers["reproduce"] = [{"change": "vacuous"}] * 9
    human = World(**custom_flow("- {id: sign, actor: human, prompt: Sign the form.}"))
    external = World(**custom_flow("- {id: think, agent: analyst, runsOn: external}"))
    external.run_until("agent")
    cancelled = World()
    cancelled.command(events.Cancel)
    for world in (held, stopped, unready, unproven, human):
        world.settle()
    return {
        "held": (held, "hold", "It has not been pushed."),
        "stopped": (stopped, "stop", "&lt;b&gt;402"),
        "unready": (unready, None, "No pip."),
        "unproven": (unproven, "unproven", "the new tests pass before the fix"),
        "human": (human, "human", "Sign the form."),
        "external": (external, "external", "own agent"),
        "cancelled": (cancelled, None, "by maintainer"),
    }


def test_a_run_is_queued_and_named_as_on_the_board(bench, repo):
    world = World()
    home = store(bench, repo, "in-line", world)
    renamed = func.replace(tables.runs.c.state, repo.full_name, "acme/former")
    # With a limit below zero, its turn never comes. Nor is it yet time to tell GitHub its place.
    job, queues = StageJob("in-line", "none", repo.id, -1, time.time() + 3600), Queues(bench.database)
    with bench.database.writing() as connection:
        connection.execute(update(tables.runs).where(tables.runs.c.id == "in-line").values(state=renamed))
        queues.put_stage_job(connection, job)
    found = signed_in(bench).get(f"/api{home}").json()
    queues.drop([each for each in queues.stage_jobs() if each.run_id == "in-line"])

    assert (found["status"], found["repository"]) == ("queued", repo.full_name)


def test_each_wait_and_ending_is_explained(bench, repo):
    client = signed_in(bench)
    for name, (world, kind, words) in worlds().items():
        home = store(bench, repo, name, world)

        assert words in client.get(home).text, name
        assert (client.get(f"/api{home}").json()["waiting"] or {}).get("kind") == kind
        assert client.get(f"{home}/proof", headers={"accept-language": "ar"}).status_code == 200
