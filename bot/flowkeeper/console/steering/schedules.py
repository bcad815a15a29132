"""The schedules of the viewer's repositories."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Response
from pydantic import BaseModel, Field

from flowkeeper.console.steering.access import NamedPlace, back, check_writer
from flowkeeper.console.steering.sending import Keyed, Outcome, new_key, send
from flowkeeper.console.trouble import Trouble
from flowkeeper.console.viewer import Place
from flowkeeper.console.visit import Visit, Visitor
from flowkeeper.engine.run import RunStatus
from flowkeeper.intake.orders import FireOrder
from flowkeeper.service import pausing
from flowkeeper.store import repositories
from flowkeeper.store.repositories import Pause, Record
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


def _records(visit: Visit, places: list[Place]) -> dict[int, Record]:
    with visit.bot.database.reading() as connection:
        return repositories.records(connection, [place.id for place in places])


def _view(visit: Visit, place: Place, record: Record, name: str) -> ScheduleView:
    schedule, timer, pause = record.config.schedules[name], record.timers[name], record.pauses.get(name)
    last = visit.run(timer.last_run) if timer.last_run else None
    return ScheduleView(
        repository=place.name,
        name=name,
        title=redact(schedule.title, visit.bot.known_secrets),
        next_firing=None if pause else timer.due,
        paused=pause,
        last_run=last
        and LastRun(
            id=last.id, status=last.status, active=not last.ending, started_at=last.charter.started_at
        ),
        stalled_issue=timer.stalled,
        **schedule.model_dump(include={"flow", "cron", "once", "timezone"}),
    )


@api.get("/schedules")
def list_schedules(visit: Visitor, repository: str = "") -> Schedules:
    """Lists the schedules, with each one's next firing and last run."""
    places = visit.places(repository)
    records = _records(visit, places)
    known = ((place, records[place.id]) for place in places if place.id in records)
    return Schedules(schedules=[_view(visit, *each, name) for each in known for name in each[1].timers])


@pages.get("/schedules")
def schedules_page(visit: Visitor, repository: str = "") -> Response:
    shown = {"schedules": list_schedules(visit, repository).schedules, "key": new_key(), "chosen": repository}
    return visit.page("steering/schedules.html", places=visit.places(), **shown)


def _schedule(visit: Visitor, place: NamedPlace, schedule: str) -> str:
    record = _records(visit, [place]).get(place.id)
    if record is None or schedule.lower() not in record.timers:
        raise Trouble(404, visit.t("This repository has no such schedule."))
    return schedule.lower()


NamedSchedule = Annotated[str, Depends(_schedule)]


@api.post(f"{_ONE}/pause")
def pause_schedule(visit: Visitor, place: NamedPlace, schedule: NamedSchedule) -> ScheduleView:
    """Keeps a schedule from firing until it is resumed."""
    check_writer(visit, place)
    pausing.pause(visit.bot.database, place.id, schedule, visit.viewer.login)
    return _view(visit, place, _records(visit, [place])[place.id], schedule)


@api.post(f"{_ONE}/resume")
def resume_schedule(visit: Visitor, place: NamedPlace, schedule: NamedSchedule) -> ScheduleView:
    """Lets a paused schedule fire again. What it missed is not made up for."""
    check_writer(visit, place)
    pausing.resume(visit.bot.database, place.id, schedule, visit.viewer.login)
    return _view(visit, place, _records(visit, [place])[place.id], schedule)


@api.post(f"{_ONE}/run")
def run_schedule_now(
    visit: Visitor, place: NamedPlace, schedule: NamedSchedule, response: Response, asked: Keyed | None = None
) -> Outcome:
    """Fires a schedule now, paused or not, unless its last run is still active."""
    return send(visit, place, FireOrder(schedule=schedule), (asked or Keyed()).key).for_api(response)


@pages.post(f"{_ONE}/pause")
def press_pause(visit: Visitor, place: NamedPlace, schedule: NamedSchedule) -> Response:
    pause_schedule(visit, place, schedule)
    return back(visit, "/schedules")


@pages.post(f"{_ONE}/resume")
def press_resume(visit: Visitor, place: NamedPlace, schedule: NamedSchedule) -> Response:
    resume_schedule(visit, place, schedule)
    return back(visit, "/schedules")


@pages.post(f"{_ONE}/run")
def press_run(
    visit: Visitor, place: NamedPlace, schedule: NamedSchedule, asked: Annotated[Keyed, Form()]
) -> Response:
    return send(visit, place, FireOrder(schedule=schedule), asked.key).for_browser()
