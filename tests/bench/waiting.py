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
SETTLING_SECONDS, IDLE_SECONDS = 15, 60


def _processor_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def _idle(bench):
    """Megabytes, and per cent of a core."""
    bench.service.start()
    pid = bench.service.pid
    # The copies have no timers until the start has set them.
    wait_for(lambda: bench.query(f"SELECT ({TIMERS}) >= (SELECT count(*) FROM runs)")[0][0])
    time.sleep(SETTLING_SECONDS)
    before = _processor_seconds(pid)
    time.sleep(IDLE_SECONDS)
    share = 100 * (_processor_seconds(pid) - before) / IDLE_SECONDS
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    bench.service.kill()
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6, share


def measure(folder, _repeats):
    """Each side takes over a minute, so it is measured once."""
    with default_service(folder) as bench:
        bench.repo().start()
        bench.service.kill()
        with bench.database.writing() as connection:
            row = dict(connection.execute(select(runs)).mappings().one())
        memory_without, share_without = _idle(bench)
        with bench.database.writing() as connection:
            for number in range(WAITING):
                name = f"copy{number}"
                own = {"id": name, "trigger": name, "state": row["state"].replace(row["id"], name)}
                connection.execute(insert(runs), row | own)
        memory, share = _idle(bench)
    what = f"with {WAITING:,} runs at gates"
    for target in (at_most(1.1), up_to(200)):
        yield Figure(f"Memory {what}", "MB", [memory], "With one", [memory_without], target)
    yield Figure(f"Processor {what}", "% of a core", [share], "With one", [share_without], up_to(2))
