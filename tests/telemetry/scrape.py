"""Times the database's part of `/metrics` on SQLite: `python -m tests.telemetry.scrape 100000`."""

import statistics
import sys
import tempfile
import time
import timeit

from sqlalchemy import insert, select

from flowkeeper.store import figures, tables
from flowkeeper.store.database import Database
from tests.support import databases

with tempfile.TemporaryDirectory() as folder:
    database, count = Database(f"sqlite:///{folder}/flowkeeper.db"), int(sys.argv[1])
    databases.add_run(databases.queued_runs(database), "run", 1)
    with database.writing() as connection:
        # The state is never read, and whole ones would fill the disk.
        row = dict(connection.execute(select(tables.runs)).mappings().one()) | {"state": "", "status": "done"}
        connection.execute(
            insert(tables.runs), [row | {"id": n, "trigger": n} for n in map(str, range(count))]
        )
    with database.reading() as connection:
        parts = figures.by_status, figures.task_queues, figures.stage_queue
        times = timeit.repeat(
            lambda: [part(connection) for part in parts], timer=time.process_time, number=1, repeat=9
        )
    print(f"{count:,} runs: {statistics.median(times) * 1000:.0f} ms of processor time, the median of nine")
