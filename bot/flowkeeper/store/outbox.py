"""Replies to commands, until they are on GitHub."""

import time

from pydantic import BaseModel, Field
from sqlalchemy import Connection, delete, insert, select

from flowkeeper.store.tables import outbox


class Reply(BaseModel):
    # The key of the command that it answers, which gets one reply however often it is handled.
    key: str
    installation: int
    repository_id: int
    repository: str
    number: int
    review_thread: int | None = None
    body: str
    stored_at: float = Field(default_factory=time.time)

    @property
    def thread(self) -> str:
        return f"{self.repository_id}#{self.number}"


def add(connection: Connection, reply: Reply) -> None:
    connection.execute(insert(outbox).values(thread=reply.thread, reply=reply.model_dump_json()))


def waiting(connection: Connection, thread: str) -> dict[int, Reply]:
    """By id, the oldest first."""
    rows = connection.execute(select(outbox).where(outbox.c.thread == thread).order_by(outbox.c.id))
    return {row.id: Reply.model_validate_json(row.reply) for row in rows}


def threads(connection: Connection) -> list[str]:
    return list(connection.scalars(select(outbox.c.thread).distinct()))


def remove(connection: Connection, reply_id: int) -> None:
    connection.execute(delete(outbox).where(outbox.c.id == reply_id))
