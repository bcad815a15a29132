"""The console's pages with 100,000 stored runs and with 1,000, through HTTP.

One run in seven waits for a person, and 30 are queued, in either.
"""

import statistics
import time
from contextlib import ExitStack
from functools import partial

from flowkeeper.console.board.filters import cursor
from flowkeeper.store.board import Key
from tests.bench.figures import Figure, alternate, at_most, seconds
from tests.bench.serving import default_service
from tests.support import databases, stored_runs
from tests.support.signing_in import signed_in

SIZES, REPOSITORIES = (100_000, 1000), 10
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


def _browsers_with(stack, folder, count, kind):
    # With this limit, nothing is taken from the queue.
    bench = stack.enter_context(default_service(folder / f"{kind}{count}", database=kind, concurrency=1))
    *large, small = (bench.repo() for _ in range(REPOSITORIES + 1))
    small.roles["loner"] = "write"
    bench.hub.teams["team1/core"] = {"maintainer": "active"}
    bench.service.app.permissions["members"] = "read"
    bench.settle()
    stored_runs.fill(bench.database, count, [repo.id for repo in large], small.id, "team1/core")
    if bench.database.is_shared:
        # Autovacuum would have done so while the runs came in.
        with bench.database.writing() as connection:
            connection.exec_driver_sql("ANALYZE")
    return {login: stack.enter_context(signed_in(bench, login)) for login in ("maintainer", "loner")}


def _milliseconds(browser, path):
    return 1000 * seconds(lambda: browser.get(path).raise_for_status())


def _figures(folder, kind, repeats):
    with ExitStack() as stack:
        services = [_browsers_with(stack, folder, count, kind) for count in SIZES]
        for login, path in REQUESTS:
            sides = [partial(_milliseconds, each[login], path) for each in services]
            # This round compiles the templates.
            alternate(1, *sides)
            many, few = alternate(3 * repeats, *sides)
            yield Figure(
                f"{path} with {SIZES[0]:,} runs in {kind}", "ms", many, f"With {SIZES[1]:,}", few, at_most(2)
            )


def measure(folder, repeats):
    """The board, and the page that slows the most."""
    for kind in databases.KINDS:
        board, *others = _figures(folder, kind, repeats)
        yield board
        yield max(others, key=lambda each: statistics.median(each.ours) / statistics.median(each.theirs))
