"""The last point from which each interrupted agent job can go on."""

from sqlalchemy import Connection, delete, insert, select, update

from flowkeeper.engine.protocol import Checkpoint
from flowkeeper.store.tables import checkpoints, runs


def save(connection: Connection, run_id: str, job: str, checkpoint: Checkpoint) -> None:
    if checkpoint.bundle is None and not checkpoint.is_oversized:
        this = update(checkpoints).where(checkpoints.c.run_id == run_id, checkpoints.c.job == job)
        connection.execute(this.values(checkpoint.model_dump(exclude={"bundle"})))
        return
    # Later checkpoints may count on this one's bundle, so an earlier one can't stay in its place.
    discard(connection, run_id, job)
    if not checkpoint.is_oversized:
        connection.execute(insert(checkpoints).values(run_id=run_id, job=job, **checkpoint.model_dump()))


def get(connection: Connection, run_id: str, job: str) -> Checkpoint | None:
    this = select(checkpoints).where(checkpoints.c.run_id == run_id, checkpoints.c.job == job)
    row = connection.execute(this).mappings().first()
    checkpoint = Checkpoint.model_validate(dict(row)) if row else None
    return None if checkpoint is None or checkpoint.is_oversized else checkpoint


def discard(connection: Connection, run_id: str, job: str) -> None:
    connection.execute(delete(checkpoints).where(checkpoints.c.run_id == run_id, checkpoints.c.job == job))


def discard_abandoned(connection: Connection) -> None:
    """A job that is cancelled while its process is dead never reports."""
    connection.execute(
        delete(checkpoints).where(checkpoints.c.run_id.not_in(select(runs.c.id).where(runs.c.due)))
    )
