"""Runners elsewhere, until they end: workflow runs that we have asked for, and writers' own agents."""

import time

from pydantic import BaseModel
from sqlalchemy import ColumnElement, Connection, delete, insert, select

from flowkeeper.engine.protocol import JobError, Usage
from flowkeeper.store.tables import dispatches, passes


class HeldJob(BaseModel):
    """The job that a workflow run is doing, and what it may spend."""

    key: str
    fence: int
    # How many notes its prompt already holds.
    notes: int
    allowed: Usage = Usage()
    # Why the gateway turned a call down, which the runner knows only as its model's error.
    refusal: JobError | None = None


class Claimant(BaseModel):
    """A writer whose own agent has one external job."""

    login: str
    # The personal token that it was claimed with. The claim ends with it.
    pass_id: str
    job: str
    # When GitHub last said that they can write.
    checked_at: float = 0


class Dispatch(BaseModel):
    id: str
    run_id: str
    # One workflow run serves one attempt at one stage or subtask.
    attempt: str
    workflow_run: int | None = None
    claimant: Claimant | None = None
    # Set by the claim. The workflow run's tokens are derived from it.
    secret: str | None = None
    held: HeldJob | None = None
    ran_agent: bool = False
    deadline: float
    timer: float = 0
    progress_shown: float = 0
    # Why the workflow run is over, once GitHub has said so.
    conclusion: str | None = None


def _where(connection: Connection, condition: ColumnElement[bool]) -> Dispatch | None:
    record = connection.scalar(select(dispatches.c.record).where(condition))
    return Dispatch.model_validate_json(record) if record else None


def get(connection: Connection, dispatch_id: str) -> Dispatch | None:
    return _where(connection, dispatches.c.id == dispatch_id)


def of_run(connection: Connection, run_id: str) -> list[Dispatch]:
    records = connection.scalars(select(dispatches.c.record).where(dispatches.c.run_id == run_id))
    return list(map(Dispatch.model_validate_json, records))


def of_workflow_run(connection: Connection, workflow_run: int) -> Dispatch | None:
    return _where(connection, dispatches.c.workflow_run == workflow_run)


def is_revoked(connection: Connection, dispatch: Dispatch) -> bool:
    if dispatch.claimant is None:
        return False
    is_live = passes.c.id == dispatch.claimant.pass_id, passes.c.expires_at > time.time()
    return connection.scalar(select(passes.c.id).where(*is_live)) is None


def remove(connection: Connection, dispatch: Dispatch) -> None:
    connection.execute(delete(dispatches).where(dispatches.c.id == dispatch.id))


def release(connection: Connection, run_id: str, job: str) -> None:
    for dispatch in of_run(connection, run_id):
        if dispatch.held and dispatch.held.key == job:
            save(connection, dispatch.model_copy(update={"held": None}))


def note_refusal(connection: Connection, run_id: str, job: str, refusal: JobError) -> None:
    for dispatch in of_run(connection, run_id):
        if dispatch.held and dispatch.held.key == job:
            dispatch.held.refusal = refusal
            save(connection, dispatch)


def save(connection: Connection, dispatch: Dispatch) -> None:
    remove(connection, dispatch)
    columns = dispatch.model_dump(include={"id", "run_id", "workflow_run"})
    connection.execute(insert(dispatches).values(**columns, record=dispatch.model_dump_json()))
