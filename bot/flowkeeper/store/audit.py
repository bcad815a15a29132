"""Who did what to each run. The database refuses to change or remove an entry."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Literal

from pydantic import BaseModel
from sqlalchemy import Connection, func, insert, select

from flowkeeper.store.tables import audit

Action = Literal[
    "started",
    "approved",
    "revised",
    "noted",
    "skipped",
    "resumed",
    "retried",
    "cancelled",
    "hurried",
    "refused",
    "claimed",
    "submitted",
    "released",
    "ended",
]


class AuditEntry(BaseModel):
    at: datetime
    run_id: str
    repository: str
    number: int
    # None where no person acted.
    actor: str | None
    action: Action
    # The flow, the kind of round, the command that was refused, or the ending. Never anyone's own words.
    detail: str | None
    stage: str | None
    tree: str
    commit: str | None


def add(connection: Connection, entries: Iterable[AuditEntry]) -> None:
    for entry in entries:
        connection.execute(insert(audit).values(entry.model_dump() | {"at": entry.at.timestamp()}))


def read(connection: Connection, since: datetime | None = None, **equal: str | None) -> Iterator[AuditEntry]:
    """Oldest first. `equal` gives columns' values, in any letter case, as GitHub takes names."""
    wanted = [func.lower(audit.c[name]) == value.lower() for name, value in equal.items() if value]
    if since:
        wanted.append(audit.c.at >= since.timestamp())
    entries = select(audit).where(*wanted).order_by(audit.c.id).execution_options(yield_per=1000)
    return (AuditEntry.model_validate(dict(row)) for row in connection.execute(entries).mappings())


def of_run(connection: Connection, run_id: str) -> list[AuditEntry]:
    """Oldest first."""
    entries = select(audit).where(audit.c.run_id == run_id).order_by(audit.c.id)
    return [AuditEntry.model_validate(dict(row)) for row in connection.execute(entries).mappings()]
