"""People who have signed in to the console, with their browsers' sessions and personal tokens."""

import hashlib
import secrets
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel
from sqlalchemy import Connection, delete, insert, select, update

from flowkeeper.store.encryption import seal, unseal
from flowkeeper.store.tables import passes, people

# How long GitHub's word on someone's access holds.
TRUST_SECONDS = 60
Kind = Literal["session", "token"]
# text/secrets.py knows these shapes.
_PREFIXES: dict[Kind, str] = {"session": "fks_", "token": "fkp_"}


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


@dataclass(frozen=True)
class Pass:
    """As its holder has just shown it."""

    id: str
    kind: Kind
    used_at: float | None
    person: Person
    sign_in_id: str
    secret: str = field(repr=False)

    @property
    def sign_in(self) -> SignIn:
        return self.person.sign_ins[self.sign_in_id]

    @property
    def key(self) -> str:
        """Opens the sign-in's tokens."""
        return unseal(self.secret, self.sign_in.sealed_keys[self.id])


@dataclass(frozen=True)
class Listed:
    id: str
    name: str
    created_at: float
    expires_at: float
    used_at: float | None


def issue(
    connection: Connection, person: int, sign_in: SignIn, key: str, kind: Kind, seconds: float, name: str = ""
) -> str:
    """The secret, which is not kept. The sign-in is one of a person who is being edited."""
    pass_id, secret, now = secrets.token_hex(8), _PREFIXES[kind] + secrets.token_hex(32), time.time()
    row = {"id": pass_id, "digest": _digest(secret), "person": person, "kind": kind, "name": name}
    connection.execute(insert(passes).values(**row, created_at=now, expires_at=now + seconds))
    sign_in.sealed_keys[pass_id] = seal(secret, key)
    return secret


def find(connection: Connection, secret: str, kind: Kind) -> Pass | None:
    live = passes.c.digest == _digest(secret), passes.c.kind == kind, passes.c.expires_at > time.time()
    wanted = select(passes.c.id, passes.c.used_at, people.c.record).join_from(passes, people)
    if (row := connection.execute(wanted.where(*live)).first()) is None:
        return None
    person = Person.model_validate_json(row.record)
    [sign_in_id] = (name for name, each in person.sign_ins.items() if row.id in each.sealed_keys)
    return Pass(row.id, kind, row.used_at, person, sign_in_id, secret)


def of_person(connection: Connection, person: int, kind: Kind) -> list[Listed]:
    """Newest first."""
    live = passes.c.person == person, passes.c.kind == kind, passes.c.expires_at > time.time()
    wanted = select(*passes.c["id", "name", "created_at", "expires_at", "used_at"]).where(*live)
    return [Listed(*row) for row in connection.execute(wanted.order_by(passes.c.created_at.desc()))]


def note_use(connection: Connection, pass_id: str) -> None:
    connection.execute(update(passes).where(passes.c.id == pass_id).values(used_at=time.time()))


def revoke(connection: Connection, person_id: int, pass_ids: Collection[str]) -> None:
    with editing(connection, person_id) as person:
        connection.execute(delete(passes).where(passes.c.person == person_id, passes.c.id.in_(pass_ids)))
        for each in person.sign_ins.values():
            each.sealed_keys = {name: key for name, key in each.sealed_keys.items() if name not in pass_ids}


def discard_expired(connection: Connection) -> None:
    expired = select(passes.c.id, passes.c.person).where(passes.c.expires_at <= time.time())
    for row in connection.execute(expired).all():
        revoke(connection, row.person, [row.id])


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
