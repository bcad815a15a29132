"""The console's pages with 1,000 stored runs and with 100,000, through HTTP.

    .venv/bin/python -m tests.bench.console [sqlite|postgresql]

Two services answer in turn. One run in seven waits for a person, and 30 are queued, in either.
"""

import re
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from flowkeeper.console.board.filters import cursor
from flowkeeper.store.board import Key
from tests.support import stored_runs
from tests.support.conversation import running_bench
from tests.support.signing_in import signed_in

SIZES, REPOSITORIES, REPEATS = (1000, 100_000), 10, 15
TARGET = 2
DEEP = cursor(Key(time.time() - 0.9 * stored_runs.YEAR, "run"))
REQUESTS = [
    ("maintainer", "/"),
    *(("maintainer", f"/?state={each}") for each in ("waiting", "running", "queued", "finished", "failed")),
    ("maintainer", "/?mine=true"),
    ("maintainer", "/?repository=team1/shop"),
    ("maintainer", "/?flow=feature"),
    ("maintainer", f"/?flow={stored_runs.RARE_FLOW}"),
    ("maintainer", "/?number=500"),
    ("maintainer", "/?repository=team1/shop&flow=feature&state=finished"),
    ("maintainer", f"/?state=finished&after={DEEP}"),
    ("loner", "/"),
    ("maintainer", "/api/runs"),
    ("maintainer", "/spending"),
    ("maintainer", f"/spending?month={time.strftime('%Y-%m', time.gmtime(time.time() - 45 * 86_400))}"),
]


def browsers_with(stack, count, kind):
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    # With this limit, nothing is taken from the queue.
    bench = stack.enter_context(running_bench(folder, database=kind, concurrency=1))
    *large, small = (bench.repo() for _ in range(REPOSITORIES + 1))
    small.roles["loner"] = "write"
    bench.hub.teams["team1/core"] = {"maintainer": "active"}
    bench.service.app.permissions["members"] = "read"
    bench.settle()
    began = time.perf_counter()
    stored_runs.fill(bench.database, count, [repo.id for repo in large], small.id, "team1/core")
    if bench.database.is_shared:
        # Autovacuum would have done so while the runs came in.
        with bench.database.writing() as connection:
            connection.exec_driver_sql("ANALYZE")
    print(f"{count:,} runs stored in {time.perf_counter() - began:.0f} s")
    return {login: stack.enter_context(signed_in(bench, login)) for login in ("maintainer", "loner")}


def timed(browser, path):
    began = time.perf_counter()
    page = browser.get(path).raise_for_status()
    return 1000 * (time.perf_counter() - began), len(re.findall('id="run-|"started_by"', page.text))


def main(kind="sqlite"):
    with ExitStack() as stack:
        services, ratios = [browsers_with(stack, count, kind) for count in SIZES], []
        print(f"{'median ms (rows)':<66}{SIZES[0]:>12,}{SIZES[1]:>12,}  ratio")
        for login, path in REQUESTS:
            # The first round compiles the templates.
            _, *rounds = ([timed(each[login], path) for each in services] for _ in range(REPEATS + 1))
            few, many = (statistics.median(ms for ms, _ in each) for each in zip(*rounds, strict=True))
            cells = (f"{ms:.1f} ({rows})" for ms, (_, rows) in zip((few, many), rounds[-1], strict=True))
            ratios.append(many / few)
            print(f"{login:<11}{path:<55}{next(cells):>12}{next(cells):>12}  {ratios[-1]:.2f}")
    print(f"worst ratio {max(ratios):.2f} (at most {TARGET})")
    return max(ratios) > TARGET


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
