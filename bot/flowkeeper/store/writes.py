"""What we last wrote to GitHub, or were about to."""

from datetime import datetime

from pydantic import BaseModel
from sqlalchemy import delete, insert, select

from flowkeeper.store.database import Database
from flowkeeper.store.tables import writes


class Written(BaseModel):
    # GitHub's id and time for the object. An `intent` is when a write began that may yet land.
    id: int | None = None
    at: datetime | None = None
    intent: float | None = None
    digest: str = ""
    # An advisory has a name in place of an id.
    name: str = ""
    # For a check run: how often it has been replaced, whether it is complete, whether it is pending or red,
    # and its annotations' digest.
    generation: int = 0
    completed: bool = False
    unsettled: bool = False
    annotations: str = ""


class Superseded(Exception):
    """We were taken for dead, and another process has written since. Going on could repeat its writes."""


class Writes:
    """The records of one run, or of one reply. Only one thread at a time uses a scope."""

    def __init__(self, database: Database, scope: str) -> None:
        self.database, self.scope = database, scope
        with database.reading() as connection:
            rows = connection.execute(select(writes).where(writes.c.scope == scope))
            self.records = {row.key: Written.model_validate_json(row.record) for row in rows}

    def get(self, key: str) -> Written:
        return self.records.get(key) or Written()

    def put(self, key: str, record: Written) -> None:
        with self.database.writing() as connection:
            this = delete(writes).where(writes.c.scope == self.scope, writes.c.key == key)
            stored = connection.scalar(this.returning(writes.c.record))
            if (stored and Written.model_validate_json(stored)) != self.records.get(key):
                raise Superseded(f"{self.scope} {key}")
            connection.execute(
                insert(writes).values(scope=self.scope, key=key, record=record.model_dump_json())
            )
        self.records[key] = record
