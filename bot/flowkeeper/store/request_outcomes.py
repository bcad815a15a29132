"""What became of each request from the console. It is our reply, and so is kept with our other writes."""

from typing import Any, Literal

from pydantic import BaseModel
from sqlalchemy import Connection, delete, insert, select

from flowkeeper.definitions.format import Language
from flowkeeper.engine.notices import Notice
from flowkeeper.store.tables import writes

State = Literal["pending", "done", "refused", "previewed"]
_SCOPE = "receipts"


class Undecided(BaseModel):
    """An approval that the run has taken, and judges once it has looked at a push."""

    key: str
    # How many notices the run had before it.
    notices: int


class RequestOutcome(BaseModel):
    id: str
    login: str
    repository_id: int
    # As it was given, so that a refusal loses nothing that was typed.
    order: dict[str, Any]
    state: State = "pending"
    run_id: str | None = None
    # A refusal's macro in replies.md.
    cause: str = ""
    # The reason for a refusal or the answer to a dry run, as Markdown. The run gives its own as a notice.
    reply: dict[Language, str] = {}
    notice: Notice | None = None
    undecided: Undecided | None = None


def get(connection: Connection, order_id: str) -> RequestOutcome | None:
    record = connection.scalar(
        select(writes.c.record).where(writes.c.scope == _SCOPE, writes.c.key == order_id)
    )
    return RequestOutcome.model_validate_json(record) if record else None


def add(connection: Connection, outcome: RequestOutcome) -> None:
    """A repeat of a request keeps the first one's."""
    if get(connection, outcome.id) is None:
        _put(connection, outcome)


def settle(connection: Connection, order_id: str, state: State, **details: object) -> None:
    """The first outcome stands."""
    outcome = get(connection, order_id)
    if outcome and outcome.state == "pending":
        _put(connection, outcome.model_copy(update={"state": state, **details}))


def _put(connection: Connection, outcome: RequestOutcome) -> None:
    connection.execute(delete(writes).where(writes.c.scope == _SCOPE, writes.c.key == outcome.id))
    connection.execute(insert(writes).values(scope=_SCOPE, key=outcome.id, record=outcome.model_dump_json()))
