"""Where each stage and subtask stands, and what it has taken."""

from typing import Literal

from pydantic import BaseModel, Field

from flowkeeper.console.run_page.jobs import JobDetail, total
from flowkeeper.console.run_page.words import Words
from flowkeeper.definitions.flow import Stage
from flowkeeper.definitions.format import GateMode
from flowkeeper.engine.protocol import Usage
from flowkeeper.engine.run import Run
from flowkeeper.publish.status import StageStatus, stage_status, subtask_status


class SubtaskDetail(BaseModel):
    id: str
    title: str
    status: StageStatus
    needs: list[str]


class StageDetail(BaseModel):
    id: str
    title: str
    status: StageStatus | Literal["queued"]
    role: str | None
    model: str = Field(description="The one that last worked on it or, until then, the one asked for.")
    attempts: int
    seconds: float
    usage: Usage
    gate: GateMode
    group: str | None = Field(description="The first of the stages that it runs side by side with.")
    on_fail: str | None
    loops: int
    max_loops: int
    only_if_needed: bool
    artifact: str | None = Field(description="Its latest, by the name that `/artifacts/{job}` takes.")
    job_url: str | None = Field(description="The Actions job that last worked on it.")
    subtasks: list[SubtaskDetail]


def stages_of(run: Run, jobs: list[JobDetail], words: Words, *, is_queued: bool) -> list[StageDetail]:
    """With those that `--size` left out, as skipped."""
    return [
        _detail(run, stage, [job for job in jobs if job.stage == stage.id], words, is_queued)
        for stage in run.spec.flow.stages
    ]


def _detail(run: Run, stage: Stage, jobs: list[JobDetail], words: Words, is_queued: bool) -> StageDetail:
    plan, state = run.plan, run.stages.get(stage.id)
    status = stage_status(run, stage) if plan.find(stage.id) else "skipped"
    group = plan.group(stage) if plan.find(stage.id) else []
    models = [job.model for job in jobs if job.model and job.purpose == "stage"]
    return StageDetail(
        id=stage.id,
        title=words.worded.title_of(stage),
        status="queued" if is_queued and status == "running" else status,
        role=stage.agent,
        model=models[-1] if models else plan.model(stage) if stage.agent and plan.find(stage.id) else "",
        attempts=state.attempts if state else 0,
        seconds=sum(job.seconds for job in jobs),
        usage=total(jobs),
        gate=plan.gate(stage),
        group=group[0].id if group[1:] else None,
        on_fail=stage.on_fail,
        loops=state.loops if state else 0,
        max_loops=stage.max_loops,
        only_if_needed=stage.run_only_when_jumped_to,
        artifact=state.source or stage.id if state and state.artifact else None,
        job_url=state.url if state else None,
        subtasks=_subtasks(run) if stage.subtasks else [],
    )


def _subtasks(run: Run) -> list[SubtaskDetail]:
    if not (breakdown := run.breakdown):
        return []
    return [
        SubtaskDetail(id=each.id, title=each.title, status=subtask_status(run, each.id), needs=each.needs)
        for each in breakdown.plan.subtasks
    ]
