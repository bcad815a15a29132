"""Questions about many of a repository's runs."""

from collections.abc import Iterator
from typing import get_args

from pydantic import AliasPath, BaseModel, Field
from sqlalchemy import Connection, select

from flowkeeper.engine.run import Spend
from flowkeeper.engine.spec import Subject
from flowkeeper.store.runs import Phase, active_in
from flowkeeper.store.tables import runs

RUNS_READ = 200


class StageStatus(BaseModel):
    status: str


class RunCosts(BaseModel):
    """The part of a stored run that says what it cost."""

    repository: str = Field(validation_alias=AliasPath("charter", "subject", "repository"))
    flow: str = Field(validation_alias=AliasPath("charter", "flow", "name"))
    stages: dict[str, StageStatus]
    spend: dict[str, Spend]


def costs_of_runs(connection: Connection, subject: Subject, flow: str) -> Iterator[RunCosts]:
    """Those of the flow among the repository's latest runs, newest first."""
    # With every phase named, the index gives the order.
    in_any_phase = runs.c.phase.in_(get_args(Phase))
    latest = select(runs.c.id).where(runs.c.repository_id == subject.repository_id, in_any_phase)
    for run_id in connection.scalars(latest.order_by(runs.c.created_at.desc()).limit(RUNS_READ)).all():
        state = connection.scalar(select(runs.c.state).where(runs.c.id == run_id))
        run = RunCosts.model_validate_json(state) if state else None
        # Checkouts have no id, and are told apart by their folders.
        if run and run.flow == flow and (subject.repository_id or run.repository == subject.repository):
            yield run


def has_active(connection: Connection, repository_id: int, trigger_prefix: str) -> bool:
    triggers = select(runs.c.trigger).where(active_in(repository_id))
    return any(trigger.startswith(trigger_prefix) for trigger in connection.scalars(triggers))
