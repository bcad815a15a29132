"""The jobs that agents, tests and commands have done for a run, or are doing."""

import time
from typing import Literal

from pydantic import BaseModel, Field

from flowkeeper.console.context import RequestContext
from flowkeeper.engine.jobs import RunnerWork
from flowkeeper.engine.protocol import Usage
from flowkeeper.engine.run import Run
from flowkeeper.store import blobs, claims


class JobDetail(BaseModel):
    key: str
    stage: str | None = Field(description="Null for what is done before the first stage.")
    subtask: str | None
    attempt: int
    kind: str = Field("agent", description="`agent`, `suite` or `command`.")
    purpose: str = Field(
        "stage", description="For an agent: `stage`, `setup`, or the critic's `criteria` or `gate`."
    )
    status: Literal["queued", "running", "ended"]
    role: str = ""
    executor: str = ""
    model: str = ""
    activity: str = Field("", description="What it is doing now.")
    seconds: float = 0
    usage: Usage = Usage()
    has_artifact: bool


def jobs_of(context: RequestContext, run: Run) -> list[JobDetail]:
    """In the order in which they were made."""
    with context.bot.database.reading() as connection:
        claimed = {each.job: each for each in claims.of_run(connection, run.id)}
        written = blobs.sizes(connection, run.id, "artifact")
    keys = {key for key, each in claimed.items() if each.assignment.is_runners}
    keys |= {key for key, job in run.jobs.items() if isinstance(job.work, RunnerWork)}
    keys |= run.spend.keys() | {name.removesuffix(".patch") for name in written}
    in_order = sorted(keys, key=lambda key: int(key.rpartition(".")[2]))
    return [_detail(run, key, claimed.get(key), key in written) for key in in_order]


def total(jobs: list[JobDetail]) -> Usage:
    """Unlike the run's own figure, this counts the jobs that are still at work."""
    return sum((job.usage for job in jobs), Usage())


def _detail(run: Run, key: str, claimed: claims.StoredClaim | None, has_artifact: bool) -> JobDetail:
    # STAGE.ATTEMPT.NUMBER, or STAGE.ATTEMPT.SUBTASK.ATTEMPT.NUMBER.
    stage, *middle, attempt, _ = key.split(".")
    job = run.jobs.get(key)
    # An editor's claim can lapse.
    is_taken = job.holder if job and job.runs_on == "external" else claimed
    detail = JobDetail(
        key=key,
        stage=stage if stage in run.stages else None,
        subtask=middle[1] if middle else None,
        attempt=int(attempt),
        status="ended" if key not in run.jobs else "running" if is_taken else "queued",
        has_artifact=has_artifact,
    )
    if job:
        detail.kind, detail.purpose = job.work.kind, getattr(job.work, "purpose", "")
    if detail.stage and (detail.kind, detail.purpose) == ("agent", "stage"):
        detail.role = run.plan.stage(detail.stage).agent or ""
    if claimed:
        detail.usage, assignment = claimed.usage, claimed.assignment
        facts = {"stage", "kind", "purpose", "role", "executor", "model", "seconds"}
        detail = detail.model_copy(update=assignment.model_dump(include=facts))
        if job and is_taken:
            elsewhere = run.progress.activity if run.progress and job.runs_on == "actions" else ""
            detail.activity = elsewhere or assignment.activity
            detail.seconds += max(0, time.time() - claimed.updated_at)
    if spend := run.spend.get(key):
        detail.usage, detail.model = spend.usage, spend.model or detail.model
    return detail
