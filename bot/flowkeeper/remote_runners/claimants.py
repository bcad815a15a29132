"""What a claim by a writer's own agent leaves in the run and in the audit trail."""

from datetime import UTC, datetime

from sqlalchemy import Connection

from flowkeeper.engine.events import Claimed
from flowkeeper.engine.jobs import Job
from flowkeeper.engine.run import Run
from flowkeeper.runs.apply import Runs
from flowkeeper.store import audit, claims


def record(connection: Connection, run: Run, job: Job, actor: str | None, action: audit.Action) -> None:
    entry = audit.entry_for(run, actor, action, job.subtask)
    audit.add(connection, [entry.model_copy(update={"at": datetime.now(UTC), "stage": job.stage})])


def show(
    all_runs: Runs, connection: Connection, run: Run, job: Job, by: str | None, activity: str = ""
) -> None:
    all_runs.apply_in(
        connection, run.id, Claimed(at=datetime.now(UTC), job=job.key, by=by, activity=activity)
    )


def reopen(all_runs: Runs, connection: Connection, run: Run, job: Job, by: str | None) -> None:
    """With nobody as `by`, the claim has lapsed. The new fence voids a report that is on its way."""
    claims.take(connection, run, job.key)
    record(connection, run, job, by, "released")
    show(all_runs, connection, run, job, None)
