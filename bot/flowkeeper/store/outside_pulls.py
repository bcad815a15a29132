"""Rations the runs that outsiders get by opening pull requests."""

from sqlalchemy import Connection, delete, insert, select

from flowkeeper.store.pruning import DAY
from flowkeeper.store.tables import outside_pulls

PER_AUTHOR = 3


def admit(
    connection: Connection, repository_id: int, number: int, author: str, limit: int, now: float
) -> bool:
    """Takes one of the last day's `limit` places. A pull request that has one keeps it."""
    here = outside_pulls.c.repository_id == repository_id
    connection.execute(delete(outside_pulls).where(here, outside_pulls.c.admitted_at <= now - DAY))
    authors = {row.number: row.author for row in connection.execute(select(outside_pulls).where(here))}
    if number in authors:
        return True
    if len(authors) >= limit or list(authors.values()).count(author) >= PER_AUTHOR:
        return False
    row = {"repository_id": repository_id, "number": number, "author": author, "admitted_at": now}
    connection.execute(insert(outside_pulls).values(row))
    return True
