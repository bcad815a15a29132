"""Times a stage with and without checkpoints: `python -m tests.bench.checkpoints`."""

import os
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

from flowkeeper.executors.equipment import equip
from flowkeeper.playground.model import Reply, ScriptedModel, call
from flowkeeper.playground.server import serve_in_thread
from flowkeeper.service.desk import Desk
from flowkeeper.settings import Settings
from flowkeeper.store.database import Database
from tests.support import databases
from tests.support.runner_project import Project

FILES, TURNS, REPEATS = 5000, 10, 3


def answer(thinking, request):
    time.sleep(thinking)
    writing = Reply(calls=[call("write", path=f"new{request.turn}", content="A line.\n" * 500)])
    return writing if request.turn < TURNS else "Done."


def measure(folder, model):
    project = Project(folder, "bubblewrap")
    project.commit(f"for n in $(seq {FILES}); do echo $n > file$n; done")
    runs = databases.queued_runs(Database(f"sqlite:///{folder / 'bench.db'}"))
    desk, runner, [key] = Desk(runs), project.runner(), databases.add_run(runs, "run").jobs
    given = {"equipment": equip(Settings(model="anthropic:any"), "balanced"), "tools": ["edit"]}
    spec = project.agent_spec("").model_copy(update=given | {"max_tokens": 10**7, "max_calls": 99})

    def seconds(takes_checkpoints):
        heartbeat, began = partial(desk.heartbeat, desk.claim("run", key)), time.perf_counter()
        result = runner.run(
            spec.model_copy(update={"takes_checkpoints": takes_checkpoints}), project.bare, heartbeat
        )
        assert result.bundle, result.problem
        return time.perf_counter() - began

    for thinking in 0, 0.5:
        model.script = partial(answer, thinking)
        pairs = [(seconds(False), seconds(True)) for _ in range(REPEATS)]
        without, with_them = map(statistics.median, zip(*pairs, strict=True))
        print(f"{thinking} s a model call: {without:.2f} s without checkpoints, {with_them:.2f} s with them")


def main():
    model = ScriptedModel(None)
    with tempfile.TemporaryDirectory() as folder, serve_in_thread(model.app) as url:
        os.environ.update(model.environment(url, "anthropic"))
        measure(Path(folder), model)


if __name__ == "__main__":
    main()
