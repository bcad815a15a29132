"""People who have signed in to the console, and what GitHub last said of their access."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import BaseModel
from sqlalchemy import Connection, delete, insert, select, update

from flowkeeper.store.tables import people

# How long GitHub's word on someone's access holds.
TRUST_SECONDS = 60


class SignIn(BaseModel):
    """One trip through GitHub. Its session, and the personal tokens made in that session, rest on it."""

    # GitHub's tokens, under a key of their own.
    sealed_tokens: str
    # That key under each pass's secret, by the pass's id. So the database alone opens nothing.
    sealed_keys: dict[str, str] = {}
    # The name and installation of each repository that they can write to.
    writable: dict[int, tuple[str, int]]
    checked_at: float
    # Until then, GitHub is being asked again, or has failed and is left alone.
    next_check: float = 0
    failure: str = ""

    @property
    def age(self) -> float:
        return time.time() - self.checked_at


class Person(BaseModel):
    # GitHub's, which outlasts a change of login.
    id: int
    login: str = ""
    sign_ins: dict[str, SignIn] = {}


@contextmanager
def editing(connection: Connection, person_id: int) -> Iterator[Person]:
    """A sign-in is forgotten with its last pass, and a person with their last sign-in."""
    this = people.c.id == person_id
    stored = connection.scalar(select(people.c.record).where(this))
    person = Person.model_validate_json(stored) if stored else Person(id=person_id)
    if not stored:
        connection.execute(insert(people).values(id=person_id, record=""))
    yield person
    person.sign_ins = {name: each for name, each in person.sign_ins.items() if each.sealed_keys}
    for each in person.sign_ins.values():
        # Every request reads the record, so it holds no list that is past use.
        if each.age > TRUST_SECONDS:
            each.writable = {}
    change = update(people).values(record=person.model_dump_json()) if person.sign_ins else delete(people)
    connection.execute(change.where(this))
