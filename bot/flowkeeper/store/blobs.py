"""A run's large results, and its agents' checkpoints. With the repository, they make any workspace again."""

from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Connection, delete, func, insert, select, update

from flowkeeper.engine.protocol import Checkpoint
from flowkeeper.store.tables import blobs, checkpoints, runs

Kind = Literal["artifact", "diff", "transcript", "bundle", "attachment"]


@dataclass(frozen=True)
class Blob:
    kind: Kind
    name: str
    content: bytes


def add(connection: Connection, run_id: str, blob: Blob) -> None:
    connection.execute(
        insert(blobs).values(run_id=run_id, kind=blob.kind, name=blob.name, content=blob.content)
    )


def read(connection: Connection, run_id: str, kind: Kind, name: str | None = None) -> list[bytes]:
    """Oldest first."""
    query = select(blobs.c.content).where(blobs.c.run_id == run_id, blobs.c.kind == kind).order_by(blobs.c.id)
    return list(connection.scalars(query if name is None else query.where(blobs.c.name == name)))


def sizes(connection: Connection, run_id: str, kind: Kind) -> dict[str, int]:
    """In bytes, by name, oldest first."""
    query = select(blobs.c.name, func.length(blobs.c.content)).order_by(blobs.c.id)
    return dict(connection.execute(query.where(blobs.c.run_id == run_id, blobs.c.kind == kind)).all())


def save_checkpoint(connection: Connection, run_id: str, job: str, checkpoint: Checkpoint) -> None:
    if checkpoint.bundle is None and not checkpoint.is_oversized:
        this = update(checkpoints).where(checkpoints.c.run_id == run_id, checkpoints.c.job == job)
        connection.execute(this.values(checkpoint.model_dump(exclude={"bundle"})))
        return
    # Later checkpoints may count on this one's bundle, so an earlier one can't stay in its place.
    discard_checkpoint(connection, run_id, job)
    if not checkpoint.is_oversized:
        connection.execute(insert(checkpoints).values(run_id=run_id, job=job, **checkpoint.model_dump()))


def get_checkpoint(connection: Connection, run_id: str, job: str) -> Checkpoint | None:
    this = select(checkpoints).where(checkpoints.c.run_id == run_id, checkpoints.c.job == job)
    row = connection.execute(this).mappings().first()
    checkpoint = Checkpoint.model_validate(dict(row)) if row else None
    return None if checkpoint is None or checkpoint.is_oversized else checkpoint


def discard_checkpoint(connection: Connection, run_id: str, job: str) -> None:
    connection.execute(delete(checkpoints).where(checkpoints.c.run_id == run_id, checkpoints.c.job == job))


def discard_abandoned_checkpoints(connection: Connection) -> None:
    """A job that is cancelled while its process is dead never reports."""
    connection.execute(
        delete(checkpoints).where(checkpoints.c.run_id.not_in(select(runs.c.id).where(runs.c.due)))
    )
