"""Addresses: what one names, which is looked up before the rest of a request is judged, and the way back."""

from typing import Annotated
from urllib.parse import urlsplit

from fastapi import Depends, Response
from fastapi.responses import RedirectResponse

from flowkeeper.console.preferences import own_path
from flowkeeper.console.trouble import Trouble
from flowkeeper.console.viewer import Place
from flowkeeper.console.visit import Visit, Visitor
from flowkeeper.engine.run import Run
from flowkeeper.github.models import User


def _run(visit: Visitor, run_id: str) -> Run:
    return visit.run(run_id)


def _place(visit: Visitor, owner: str, name: str) -> Place:
    return visit.place(f"{owner}/{name}")


NamedRun = Annotated[Run, Depends(_run)]
NamedPlace = Annotated[Place, Depends(_place)]


def place_of(visit: Visit, run: Run) -> Place:
    return visit.viewer.places[run.charter.subject.repository_id]


def check_writer(visit: Visit, place: Place) -> None:
    """For a change that is no order. What the viewer may see was learnt a while ago."""
    if not visit.repo(place).can_write(User(login=visit.viewer.login)):
        raise Trouble(403, visit.t("GitHub says that you have no write access to this repository."))


def back(visit: Visit, otherwise: str) -> Response:
    """To the page that the button was on, with its filters."""
    came_from = urlsplit(visit.request.headers.get("referer", otherwise))
    return RedirectResponse(own_path(came_from._replace(scheme="", netloc="").geturl()), 303)
