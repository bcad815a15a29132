"""Keeps each task's id to one thread of one process at a time."""

from dataclasses import asdict, dataclass

from sqlalchemy import Connection, delete, insert, select, update

from flowkeeper.store.tables import leases


@dataclass(frozen=True)
class Lease:
    task: str
    process: str
    # Tells a holder from a later one in the same process.
    token: str


def take(connection: Connection, lease: Lease) -> bool:
    """When another holds it, that one is asked to go round again."""
    this = leases.c.task == lease.task
    holder = connection.scalar(select(leases.c.token).where(this))
    if holder is None:
        connection.execute(insert(leases).values(**asdict(lease), again=False))
    elif holder != lease.token:
        connection.execute(update(leases).where(this).values(again=True))
    return holder in (None, lease.token)


def renew_if_asked(connection: Connection, lease: Lease) -> bool:
    asked = leases.c.task == lease.task, leases.c.token == lease.token, leases.c.again
    return connection.execute(update(leases).where(*asked).values(again=False)).rowcount == 1


def release(connection: Connection, lease: Lease) -> None:
    connection.execute(delete(leases).where(leases.c.task == lease.task, leases.c.token == lease.token))


def release_all(connection: Connection, process: str) -> None:
    connection.execute(delete(leases).where(leases.c.process == process))
