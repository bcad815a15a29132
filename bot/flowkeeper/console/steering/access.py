"""Addresses: what one names, which is looked up before the rest of a request is judged, and the way back."""

from typing import Annotated
from urllib.parse import urlsplit

from fastapi import Depends, Response
from fastapi.responses import RedirectResponse

from flowkeeper.console.context import RequestContext, SignedIn
from flowkeeper.console.errors import HttpError
from flowkeeper.console.preferences import own_path
from flowkeeper.console.viewer import Place
from flowkeeper.engine.run import Run
from flowkeeper.github.models import User


def _run(context: SignedIn, run_id: str) -> Run:
    return context.run(run_id)


def _place(context: SignedIn, owner: str, name: str) -> Place:
    return context.place(f"{owner}/{name}")


NamedRun = Annotated[Run, Depends(_run)]
NamedPlace = Annotated[Place, Depends(_place)]


def place_of(context: RequestContext, run: Run) -> Place:
    return context.viewer.places[run.spec.subject.repository_id]


def check_writer(context: RequestContext, place: Place) -> None:
    """For a change that is no request. What the viewer may see was learnt a while ago."""
    if not context.repo(place).can_write(User(login=context.viewer.login)):
        raise HttpError(403, context.t("GitHub says that you have no write access to this repository."))


def back(context: RequestContext, otherwise: str) -> Response:
    """To the page that the button was on, with its filters."""
    came_from = urlsplit(context.request.headers.get("referer", otherwise))
    return RedirectResponse(own_path(came_from._replace(scheme="", netloc="").geturl()), 303)
