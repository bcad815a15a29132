"""Deletes what no run can need again."""

import time
from itertools import accumulate

from sqlalchemy import Connection, delete, func, select

from flowkeeper.engine.run import RESUMABLE
from flowkeeper.store import failing_tasks, missed, sessions
from flowkeeper.store.blobs import discard_abandoned_checkpoints
from flowkeeper.store.database import Database
from flowkeeper.store.tables import blobs, inbox, runs

DAY = 86_400
# GitHub offers a delivery again for three days, and its row is what shows that it is a repeat.
DELIVERY_DAYS = 7
# Each batch holds the write lock.
_BATCH = 50

_MAY_GO_ON = runs.c.active | runs.c.due | runs.c.ending.in_(RESUMABLE)


def prune(database: Database, keep_days: int, transcript_bytes: int) -> None:
    now = time.time()
    with database.reading() as connection:
        doomed = _stale_blobs(connection, now - keep_days * DAY, transcript_bytes)
    for start in range(0, len(doomed), _BATCH):
        with database.writing() as connection:
            connection.execute(delete(blobs).where(blobs.c.id.in_(doomed[start : start + _BATCH])))
    with database.writing() as connection:
        handled = inbox.c.delivery.is_(None), inbox.c.received_at < now - DELIVERY_DAYS * DAY
        connection.execute(delete(inbox).where(*handled))
        missed.discard(connection, now - DELIVERY_DAYS * DAY)
        failing_tasks.discard(connection, now - 3600)
        missed.discard_ended_cursors(connection)
        discard_abandoned_checkpoints(connection)
        sessions.discard_expired(connection)


def _stale_blobs(connection: Connection, before: float, transcript_bytes: int) -> list[int]:
    of_runs = select(blobs.c.id).join(runs)
    for_work = of_runs.where(
        blobs.c.kind.in_(("bundle", "attachment")), ~_MAY_GO_ON, runs.c.updated_at < before
    )
    newest_first = (
        of_runs.add_columns(func.length(blobs.c.content).label("size"), runs.c.updated_at)
        .where(blobs.c.kind == "transcript", ~runs.c.active)
        .order_by(runs.c.updated_at.desc(), blobs.c.id.desc())
    )
    transcripts = connection.execute(newest_first).all()
    totals = zip(transcripts, accumulate(row.size for row in transcripts), strict=True)
    stale = [row.id for row, total in totals if total > transcript_bytes or row.updated_at < before]
    return [*connection.scalars(for_work), *stale]


def repositories_in_use(connection: Connection) -> set[int]:
    return set(connection.scalars(select(runs.c.repository_id).where(_MAY_GO_ON).distinct()))
