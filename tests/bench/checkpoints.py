"""A stage whose every turn writes a file, with checkpoints and without."""

import os
import time
from functools import partial
from unittest.mock import patch

from flowkeeper.executors.agent_config import agent_config_for
from flowkeeper.jobs.claims import JobClaims
from flowkeeper.playground.model import Reply, ScriptedModel, call
from flowkeeper.playground.server import serve_in_thread
from flowkeeper.settings import Settings
from flowkeeper.store.database import Database
from tests.bench.figures import Figure, alternate
from tests.support import databases
from tests.support.runner_project import Project

FILES, TURNS = 5000, 10


def answer(thinking, request):
    time.sleep(thinking)
    writing = Reply(calls=[call("write", path=f"new{request.turn}", content="A line.\n" * 500)])
    return writing if request.turn < TURNS else "Done."


def _compare(folder, model, repeats):
    project = Project(folder, "bubblewrap")
    project.commit(f"for n in $(seq {FILES}); do echo $n > file$n; done")
    runs = databases.queued_runs(Database(f"sqlite:///{folder / 'bench.db'}"))
    job_claims, runner, [key] = JobClaims(runs), project.runner(), databases.add_run(runs, "run").jobs
    given = {"agent_config": agent_config_for(Settings(model="anthropic:any"), "balanced"), "tools": ["edit"]}
    spec = project.agent_spec("").model_copy(update=given | {"max_tokens": 10**7, "max_calls": 99})

    def seconds(takes_checkpoints):
        heartbeat, began = partial(job_claims.heartbeat, job_claims.claim("run", key)), time.perf_counter()
        result = runner.run(
            spec.model_copy(update={"takes_checkpoints": takes_checkpoints}), project.bare, heartbeat
        )
        assert result.bundle, result.problem
        return time.perf_counter() - began

    for thinking, turns in (0, repeats), (0.5, 1):
        model.script = partial(answer, thinking)
        with_them, without = alternate(turns, partial(seconds, True), partial(seconds, False))
        what = f"{TURNS} turns with checkpoints, at {thinking} s a model call"
        yield Figure(what, "s", with_them, "Without", without)


def measure(folder, repeats):
    model = ScriptedModel(None)
    with serve_in_thread(model.app) as url, patch.dict(os.environ, model.environment(url, "anthropic")):
        yield from _compare(folder, model, repeats)
