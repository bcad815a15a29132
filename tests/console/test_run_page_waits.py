"""A queued run, as the API gives it."""

import time

from sqlalchemy import func, update

from flowkeeper.scheduler.priority import StageJob
from flowkeeper.scheduler.queues import Queues
from flowkeeper.store import runs, tables
from tests.support.engine import World
from tests.support.signing_in import signed_in


def store(bench, repo, name, world):
    spec = world.run.spec
    where = {"repository_id": repo.id, "repository": repo.full_name}
    spec = spec.model_copy(update={"subject": spec.subject.model_copy(update=where)})
    with bench.database.writing() as connection:
        runs.add(connection, world.run.model_copy(update={"id": name, "spec": spec}), name)
        runs.mark_published(connection, name, 1)
    return f"/runs/{name}"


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
    assert f"number {found['place']} in the queue" in found["summary"]
