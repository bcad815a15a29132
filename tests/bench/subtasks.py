"""Eight independent subtasks on four workers and on one, from the plan's last answer until all are merged."""

import time

from flowkeeper.engine.run import Run
from tests.bench.figures import Figure, at_most
from tests.bench.serving import default_service
from tests.support import subtasks
from tests.support.conversation import until

NAMES, MODEL_SECONDS = list("abcdefgh"), 2.5
FLOW = subtasks.FLOW + "  - {id: after, agent: analyst}\n"


def _seconds(folder, workers):
    with default_service(folder / str(workers), workers=workers) as bench:
        repo, planned = bench.repo(dict.fromkeys(subtasks.FILES, FLOW)), []
        repo.agents.plan("split", say=lambda _: planned.append(time.time()) or subtasks.plan_of(NAMES))
        subtasks.plan_subtasks(repo, NAMES, lambda _: time.sleep(MODEL_SECONDS))

        def next_job():
            # Polling the database would take processor time from the service.
            time.sleep(0.1)
            if not repo.agents.held:
                return None
            [(state,)] = bench.query("SELECT state FROM runs")
            run = Run.model_validate_json(state)
            assert [each.status for each in run.breakdown.states.values()] == ["passed"] * len(NAMES)
            return next(iter(run.jobs.values()))

        with repo.agents.paused_in("after"):
            repo.report_bug().target.comment("/flow spread")
            return until(next_job, 180).created_at.timestamp() - planned[0]


def measure(folder, _repeats):
    """The model's time is most of it, so it is measured once."""
    four, one = _seconds(folder, 4), _seconds(folder, 1)
    yield Figure("Eight subtasks on four workers", "s", [four], "One worker", [one], at_most(0.35))
