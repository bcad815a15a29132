"""Eight independent subtasks through the real service, on one worker and on four.

    .venv/bin/python -m tests.bench.subtasks [SECONDS]

The scripted model takes SECONDS (default 5) on each subtask. The time runs from the plan's last answer until
all eight are merged.
"""

import sys
import tempfile
import time
from pathlib import Path

from flowkeeper.engine.run import Run
from tests.support import subtasks
from tests.support.conversation import running_bench, until

NAMES = list("abcdefgh")
TARGET = 0.35
FLOW = subtasks.FLOW + "  - {id: after, agent: analyst}\n"


def measure(workers, seconds):
    with tempfile.TemporaryDirectory() as folder, running_bench(Path(folder), workers=workers) as bench:
        repo, planned = bench.repo(dict.fromkeys(subtasks.FILES, FLOW)), []
        repo.agents.plan("split", say=lambda _: planned.append(time.time()) or subtasks.plan_of(NAMES))
        subtasks.plan_subtasks(repo, NAMES, lambda _: time.sleep(seconds))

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
            return until(next_job, 120 + 8 * seconds).created_at.timestamp() - planned[0]


if __name__ == "__main__":
    model_seconds = float(sys.argv[1]) if sys.argv[1:] else 5
    serial, parallel = measure(1, model_seconds), measure(4, model_seconds)
    print(f"model {model_seconds:g} s; one worker {serial:.1f} s; four {parallel:.1f} s")
    print(f"ratio {parallel / serial:.3f} (at most {TARGET})")
    sys.exit(parallel / serial > TARGET)
