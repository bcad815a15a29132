"""Rations the runs that outsiders get by opening pull requests, and by pushing to them."""

from sqlalchemy import Connection, delete, insert, select

from flowkeeper.store.pruning import DAY
from flowkeeper.store.tables import outside_runs

PER_AUTHOR = 3


def admit(
    connection: Connection, repository_id: int, trigger: str, author: str, limit: int, now: float
) -> bool:
    """Takes one of the last day's `limit` places. A trigger that has one keeps it."""
    here = outside_runs.c.repository_id == repository_id
    connection.execute(delete(outside_runs).where(here, outside_runs.c.admitted_at <= now - DAY))
    authors = {row.trigger: row.author for row in connection.execute(select(outside_runs).where(here))}
    if trigger in authors:
        return True
    if len(authors) >= limit or list(authors.values()).count(author) >= PER_AUTHOR:
        return False
    row = {"repository_id": repository_id, "trigger": trigger, "author": author, "admitted_at": now}
    connection.execute(insert(outside_runs).values(row))
    return True
