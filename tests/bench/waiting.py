"""What an idle service costs with 10,000 runs at gates, and with one."""

import os
import time
from pathlib import Path

from sqlalchemy import insert, select

from flowkeeper.store.tables import runs
from tests.bench.figures import Figure, at_most, up_to
from tests.bench.serving import default_service, wait_for

WAITING = 10_000
TIMERS = "SELECT count(*) FROM workflow_status WHERE queue_name = 'timers'"
# Long enough to hold each task that runs every minute.
SETTLING_SECONDS, IDLE_SECONDS = 5, 60
MEMORY_TARGET = up_to(200)
# Python can't unload the model's libraries.
AFTER_STAGES_HELD = up_to(320)
GROWTH_TARGET, GROWTH_HELD = at_most(1.1), at_most(1.2)
PROCESSOR_TARGET, PROCESSOR_HELD = up_to(2), up_to(3.5)


def _processor_seconds(bench):
    fields = Path(f"/proc/{bench.service.pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def _megabytes(bench):
    pages = int(Path(f"/proc/{bench.service.pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def _restart_with_copies(bench, count):
    bench.service.kill()
    with bench.database.writing() as connection:
        row = dict(connection.execute(select(runs)).mappings().one())
        for number in range(count):
            name = f"copy{number}"
            own = {"id": name, "trigger": name, "state": row["state"].replace(row["id"], name)}
            connection.execute(insert(runs), row | own)
    bench.service.start()
    # The copies have no timers until the start has set them.
    wait_for(lambda: bench.query(f"SELECT ({TIMERS}) >= (SELECT count(*) FROM runs)")[0][0])


def measure(folder, _repeats):
    """It takes over a minute, so the two are measured once, and side by side."""
    with default_service(folder / "many") as many, default_service(folder / "one") as one:
        fresh = _megabytes(one)
        for bench in many, one:
            bench.repo().start()
        yield Figure(
            "Memory once stages have run",
            "MB",
            [_megabytes(one)],
            "Before",
            [fresh],
            MEMORY_TARGET,
            AFTER_STAGES_HELD,
        )
        _restart_with_copies(one, 0)
        _restart_with_copies(many, WAITING)
        time.sleep(SETTLING_SECONDS)
        before = {bench: _processor_seconds(bench) for bench in (many, one)}
        time.sleep(IDLE_SECONDS)
        ours, theirs = ([100 * (_processor_seconds(each) - before[each]) / IDLE_SECONDS] for each in before)
        what = f"with {WAITING:,} runs at gates"
        for bounds in (GROWTH_TARGET, GROWTH_HELD), (MEMORY_TARGET,):
            yield Figure(f"Memory {what}", "MB", [_megabytes(many)], "With one", [_megabytes(one)], *bounds)
        yield Figure(
            f"Processor {what}", "% of a core", ours, "With one", theirs, PROCESSOR_TARGET, PROCESSOR_HELD
        )
