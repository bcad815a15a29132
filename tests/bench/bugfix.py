"""A whole `/flow bugfix` with an instant model: its time beside its own test commands, and its writes."""

import subprocess
import time

from flowkeeper.store import claims
from tests.bench.figures import Figure, alternate, at_most_more, seconds, up_to
from tests.bench.serving import Distance, default_service, wait_for
from tests.support import shop

HOURLY_WRITES = 500


def measure(folder, repeats):
    distance, writes, test_runs = Distance(), [], []
    for path, text in (shop.FILES | shop.GOOD_WORK["code"]).items():
        (folder / "bare" / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / "bare" / path).write_text(text)

    with default_service(folder, distance) as bench:

        def whole_run():
            repo = bench.repo()
            issue = repo.report_bug().target
            distance.answered.clear()
            began = time.perf_counter()
            issue.comment("/flow bugfix --gates=auto")
            done = f"SELECT id FROM runs WHERE ending = 'done' AND repository_id = {repo.id}"
            [(run_id,)] = wait_for(lambda: bench.query(done))
            bench.settle()
            calls = list(distance.answered)
            # A fetch and a new token are POSTs that write nothing.
            reads = ("/git-upload-pack", "/access_tokens")
            writes.append(sum(method != "GET" and not path.endswith(reads) for method, path, _ in calls))
            with bench.database.reading() as connection:
                test_runs.append(
                    sum(each.assignment.kind == "suite" for each in claims.of_run(connection, run_id))
                )
            return calls[-1][2] - began

        def bare():
            command = ["python3", "run_tests.py", "--junit", "report.xml"]
            for _ in range(test_runs[-1]):
                subprocess.run(command, cwd=folder / "bare", check=True, capture_output=True)

        whole_run()
        ours, theirs = alternate(repeats, whole_run, lambda: seconds(bare))
    yield Figure("A whole bugfix", "s", ours, f"Its {test_runs[-1]} test runs, bare", theirs, at_most_more(3))
    yield Figure(
        "Its writes to GitHub", "requests", writes[1:], "Allowed in an hour", [HOURLY_WRITES], up_to(30)
    )
