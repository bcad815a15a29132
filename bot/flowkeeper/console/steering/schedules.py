"""The schedules of the viewer's repositories."""

from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Form, Response
from pydantic import BaseModel, Field

from flowkeeper.console.context import NamedRepo, RequestContext, SignedIn
from flowkeeper.console.errors import HttpError
from flowkeeper.console.run_page.detail import standing
from flowkeeper.console.steering.sending import Keyed, Outcome, back, new_key, send
from flowkeeper.console.viewer import WritableRepo
from flowkeeper.engine.run import RunStatus
from flowkeeper.intake.console_requests import FireRequest
from flowkeeper.schedules import pauses
from flowkeeper.store import repositories
from flowkeeper.store.repositories import Pause, RepositoryRecord
from flowkeeper.text.secrets import redact

pages, api = APIRouter(), APIRouter()
_ONE = "/schedules/{owner}/{name}/{schedule}"


class LastRun(BaseModel):
    id: str
    status: RunStatus | Literal["queued"]
    merged: bool
    active: bool
    started_at: datetime


class ScheduleView(BaseModel):
    repository: str
    name: str
    title: str
    flow: str
    cron: str | None
    once: str | None
    timezone: str
    next_firing: datetime | None = Field(description="Null while it is paused, or if it will not fire again.")
    paused: Pause | None
    last_run: LastRun | None
    stalled_issue: int | None = Field(description="Says why the last firing could not start a run.")


class Schedules(BaseModel):
    schedules: list[ScheduleView]


def _records(context: RequestContext, repos: list[WritableRepo]) -> dict[int, RepositoryRecord]:
    with context.bot.database.reading() as connection:
        return repositories.records(connection, [repo.id for repo in repos])


def _last_run(context: RequestContext, run_id: str) -> LastRun:
    run = context.run(run_id)
    status, _, merged = standing(context, run)
    return LastRun(
        id=run.id, status=status, merged=merged, active=not run.ending, started_at=run.spec.started_at
    )


def _view(context: RequestContext, repo: WritableRepo, record: RepositoryRecord, name: str) -> ScheduleView:
    schedule, timer, pause = record.config.schedules[name], record.timers[name], record.pauses.get(name)
    return ScheduleView(
        repository=repo.name,
        name=name,
        title=redact(schedule.title, context.bot.known_secrets),
        next_firing=None if pause else timer.due,
        paused=pause,
        last_run=_last_run(context, timer.last_run) if timer.last_run else None,
        stalled_issue=timer.stalled,
        **schedule.model_dump(include={"flow", "cron", "once", "timezone"}),
    )


@api.get("/schedules")
def list_schedules(context: SignedIn, repository: str = "") -> Schedules:
    """Lists the schedules, with each one's next firing and last run."""
    repos = context.repos(repository)
    records = _records(context, repos)
    known = ((repo, records[repo.id]) for repo in repos if repo.id in records)
    return Schedules(schedules=[_view(context, *each, name) for each in known for name in each[1].timers])


@pages.get("/schedules")
def schedules_page(context: SignedIn, repository: str = "") -> Response:
    shown = {
        "schedules": list_schedules(context, repository).schedules,
        "key": new_key(),
        "chosen": repository,
    }
    return context.page("steering/schedules.html", repos=context.repos(), **shown)


def _schedule(context: SignedIn, repo: NamedRepo, schedule: str) -> str:
    record = _records(context, [repo]).get(repo.id)
    if record is None or schedule.lower() not in record.timers:
        raise HttpError(404, context.t("This repository has no such schedule."))
    return schedule.lower()


NamedSchedule = Annotated[str, Depends(_schedule)]


@api.post(f"{_ONE}/pause")
def pause_schedule(context: SignedIn, repo: NamedRepo, schedule: NamedSchedule) -> ScheduleView:
    """Keeps a schedule from firing until it is resumed."""
    context.check_writer(repo)
    pauses.pause(context.bot.database, repo.id, schedule, context.viewer.login)
    return _view(context, repo, _records(context, [repo])[repo.id], schedule)


@api.post(f"{_ONE}/resume")
def resume_schedule(context: SignedIn, repo: NamedRepo, schedule: NamedSchedule) -> ScheduleView:
    """Lets a paused schedule fire again. What it missed is not made up for. A personal token can't."""
    if context.viewer.via == "token":
        raise HttpError(
            403, context.t("A personal token can't resume a schedule. A writer can do it in the console.")
        )
    context.check_writer(repo)
    pauses.resume(context.bot.database, repo.id, schedule, context.viewer.login)
    return _view(context, repo, _records(context, [repo])[repo.id], schedule)


@api.post(f"{_ONE}/run")
def run_schedule_now(
    context: SignedIn,
    repo: NamedRepo,
    schedule: NamedSchedule,
    response: Response,
    asked: Keyed | None = None,
) -> Outcome:
    """Fires a schedule now, unless its last run is active. A token can't fire a paused or `once` one."""
    return send(context, repo, FireRequest(schedule=schedule), (asked or Keyed()).key).for_api(response)


@pages.post(f"{_ONE}/pause")
def press_pause(context: SignedIn, repo: NamedRepo, schedule: NamedSchedule) -> Response:
    pause_schedule(context, repo, schedule)
    return back(context, "/schedules")


@pages.post(f"{_ONE}/resume")
def press_resume(context: SignedIn, repo: NamedRepo, schedule: NamedSchedule) -> Response:
    resume_schedule(context, repo, schedule)
    return back(context, "/schedules")


@pages.post(f"{_ONE}/run")
def press_run(
    context: SignedIn, repo: NamedRepo, schedule: NamedSchedule, asked: Annotated[Keyed, Form()]
) -> Response:
    return send(context, repo, FireRequest(schedule=schedule), asked.key).for_browser()
