"""Finds a run by the act that started it."""

from sqlalchemy import Connection, select

from flowkeeper.store.tables import runs


def run_of(connection: Connection, trigger: str) -> str | None:
    run_id: str | None = connection.scalar(select(runs.c.id).where(runs.c.trigger == trigger))
    return run_id
