"""A run's large results. With these and the repository, any workspace can be made again."""

from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Connection, func, insert, select

from flowkeeper.store.tables import blobs

Kind = Literal["artifact", "diff", "transcript", "bundle"]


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
    return dict(
        connection.execute(query.where(blobs.c.run_id == run_id, blobs.c.kind == kind)).tuples().all()
    )
