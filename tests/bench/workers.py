"""Runs finished a minute with a slow model, by four worker processes on PostgreSQL and by one."""

import time
from contextlib import ExitStack

from flowkeeper.playground.model import Reply
from tests.bench.figures import Figure, at_least
from tests.bench.serving import default_service, wait_for
from tests.support.conversation import start_worker

MODEL_SECONDS, WARMING_SECONDS = 10, 2
FLOW = "name: think\ndefaultGate: auto\nstages:\n  - {id: think, agent: analyst}\n"


def measure(folder, _repeats):
    """The model's time is most of it, so it is measured once."""
    with default_service(folder, database="postgresql", workers=0) as bench, ExitStack() as stack:
        repos = [bench.repo({".github/flowkeeper/flows/think.yml": FLOW}) for _ in range(4)]

        def rate(runs, thinking):
            bench.model.script = lambda _: Reply("A thought.", delay=thinking)
            issues = [repos[number % len(repos)].report_bug().target for number in range(runs)]
            done = "SELECT count(*) FROM runs WHERE ending = 'done'"
            [(before,)], began = bench.query(done), time.perf_counter()
            for issue in issues:
                issue.comment("/flow think")
            wait_for(lambda: bench.query(done) == [(before + runs,)])
            return 60 * runs / (time.perf_counter() - began)

        def with_more(added, in_all):
            for number in range(in_all - added, in_all):
                start_worker(stack, bench, folder / f"worker{number}")
            # Each has then loaded the model's library.
            rate(in_all, WARMING_SECONDS)
            return [rate(in_all, MODEL_SECONDS)]

        one, four = with_more(1, in_all=1), with_more(3, in_all=4)
    yield Figure(
        "Runs finished by four workers", "a minute", four, "One worker", one, at_least(3.5), at_least(3.1)
    )
