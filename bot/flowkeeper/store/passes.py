"""People who have signed in, and their sessions and personal tokens."""

import hashlib
import secrets
import time
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel
from sqlalchemy import Connection, delete, insert, select, update

from flowkeeper.store.tables import passes, people

Kind = Literal["session", "token"]


class Person(BaseModel):
    id: int
    login: str
    # The name and installation of each repository that they can write to.
    writable: dict[int, tuple[str, int]] = {}


@dataclass(frozen=True)
class Pass:
    id: str
    kind: Kind
    person: Person


def save_person(connection: Connection, person: Person) -> None:
    record = person.model_dump_json()
    if not connection.execute(update(people).where(people.c.id == person.id).values(record=record)).rowcount:
        connection.execute(insert(people).values(id=person.id, record=record))


def issue(connection: Connection, person: int, kind: Kind, seconds: float, name: str = "") -> str:
    """The secret, which is not kept."""
    secret, now = f"fk_{secrets.token_urlsafe(32)}", time.time()
    row = {"id": secrets.token_hex(8), "digest": _digest(secret), "person": person, "kind": kind}
    connection.execute(insert(passes).values(**row, name=name, created_at=now, expires_at=now + seconds))
    return secret


def find(connection: Connection, secret: str, kind: Kind) -> Pass | None:
    live = passes.c.digest == _digest(secret), passes.c.kind == kind, passes.c.expires_at > time.time()
    row = connection.execute(
        select(passes.c.id, people.c.record).join_from(passes, people).where(*live)
    ).first()
    return Pass(row.id, kind, Person.model_validate_json(row.record)) if row else None


def revoke(connection: Connection, person: int, pass_id: str) -> None:
    connection.execute(delete(passes).where(passes.c.id == pass_id, passes.c.person == person))


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
