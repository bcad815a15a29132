"""The schedules of the viewer's repositories."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Response
from pydantic import BaseModel, Field

from flowkeeper.console.context import RequestContext, SignedIn
from flowkeeper.console.errors import HttpError
from flowkeeper.console.steering.access import NamedPlace, back, check_writer
from flowkeeper.console.steering.sending import Keyed, Outcome, new_key, send
from flowkeeper.console.viewer import Place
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
    status: RunStatus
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


def _records(context: RequestContext, places: list[Place]) -> dict[int, RepositoryRecord]:
    with context.bot.database.reading() as connection:
        return repositories.records(connection, [place.id for place in places])


def _view(context: RequestContext, place: Place, record: RepositoryRecord, name: str) -> ScheduleView:
    schedule, timer, pause = record.config.schedules[name], record.timers[name], record.pauses.get(name)
    last = context.run(timer.last_run) if timer.last_run else None
    return ScheduleView(
        repository=place.name,
        name=name,
        title=redact(schedule.title, context.bot.known_secrets),
        next_firing=None if pause else timer.due,
        paused=pause,
        last_run=last
        and LastRun(id=last.id, status=last.status, active=not last.ending, started_at=last.spec.started_at),
        stalled_issue=timer.stalled,
        **schedule.model_dump(include={"flow", "cron", "once", "timezone"}),
    )


@api.get("/schedules")
def list_schedules(context: SignedIn, repository: str = "") -> Schedules:
    """Lists the schedules, with each one's next firing and last run."""
    places = context.places(repository)
    records = _records(context, places)
    known = ((place, records[place.id]) for place in places if place.id in records)
    return Schedules(schedules=[_view(context, *each, name) for each in known for name in each[1].timers])


@pages.get("/schedules")
def schedules_page(context: SignedIn, repository: str = "") -> Response:
    shown = {
        "schedules": list_schedules(context, repository).schedules,
        "key": new_key(),
        "chosen": repository,
    }
    return context.page("steering/schedules.html", places=context.places(), **shown)


def _schedule(context: SignedIn, place: NamedPlace, schedule: str) -> str:
    record = _records(context, [place]).get(place.id)
    if record is None or schedule.lower() not in record.timers:
        raise HttpError(404, context.t("This repository has no such schedule."))
    return schedule.lower()


NamedSchedule = Annotated[str, Depends(_schedule)]


@api.post(f"{_ONE}/pause")
def pause_schedule(context: SignedIn, place: NamedPlace, schedule: NamedSchedule) -> ScheduleView:
    """Keeps a schedule from firing until it is resumed."""
    check_writer(context, place)
    pauses.pause(context.bot.database, place.id, schedule, context.viewer.login)
    return _view(context, place, _records(context, [place])[place.id], schedule)


@api.post(f"{_ONE}/resume")
def resume_schedule(context: SignedIn, place: NamedPlace, schedule: NamedSchedule) -> ScheduleView:
    """Lets a paused schedule fire again. What it missed is not made up for."""
    check_writer(context, place)
    pauses.resume(context.bot.database, place.id, schedule, context.viewer.login)
    return _view(context, place, _records(context, [place])[place.id], schedule)


@api.post(f"{_ONE}/run")
def run_schedule_now(
    context: SignedIn,
    place: NamedPlace,
    schedule: NamedSchedule,
    response: Response,
    asked: Keyed | None = None,
) -> Outcome:
    """Fires a schedule now, paused or not, unless its last run is still active."""
    return send(context, place, FireRequest(schedule=schedule), (asked or Keyed()).key).for_api(response)


@pages.post(f"{_ONE}/pause")
def press_pause(context: SignedIn, place: NamedPlace, schedule: NamedSchedule) -> Response:
    pause_schedule(context, place, schedule)
    return back(context, "/schedules")


@pages.post(f"{_ONE}/resume")
def press_resume(context: SignedIn, place: NamedPlace, schedule: NamedSchedule) -> Response:
    resume_schedule(context, place, schedule)
    return back(context, "/schedules")


@pages.post(f"{_ONE}/run")
def press_run(
    context: SignedIn, place: NamedPlace, schedule: NamedSchedule, asked: Annotated[Keyed, Form()]
) -> Response:
    return send(context, place, FireRequest(schedule=schedule), asked.key).for_browser()
