"""One request by someone who is signed in. Runs and repositories are looked up through it, and only so."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request
from fastapi.responses import Response

from flowkeeper.console.errors import HttpError
from flowkeeper.console.rendering import Look, look_of
from flowkeeper.console.signing_in.identifying import identify
from flowkeeper.console.viewer import Place, Viewer
from flowkeeper.engine.run import Run
from flowkeeper.github.repo import Repo
from flowkeeper.server.wiring import Bot


@dataclass(frozen=True)
class RequestContext:
    request: Request
    bot: Bot
    viewer: Viewer
    look: Look

    def t(self, english: str, /, **values: object) -> str:
        return self.look.t(english, **values)

    def run(self, run_id: str) -> Run:
        """Another repository's run gets the same answer as one that doesn't exist."""
        stored = self.bot.runs.get(run_id)
        if stored is None or stored.run.spec.subject.repository_id not in self.viewer.places:
            raise HttpError(404, self.t("There is no such run in a repository that you can write to."))
        return stored.run

    def place(self, name: str) -> Place:
        """By `owner/name`, in any letter case."""
        for place in self.viewer.places.values():
            if place.name.lower() == name.strip().lower():
                return place
        raise HttpError(404, self.t("There is no such repository among those that you can write to."))

    def places(self, name: str = "") -> list[Place]:
        """For a filter: the one that it names, or else all."""
        if name:
            return [self.place(name)]
        return sorted(self.viewer.places.values(), key=lambda place: place.name.lower())

    def repo(self, place: Place) -> Repo:
        return Repo(self.bot.app, place.installation, place.id, place.name)

    def page(self, template: str, status: int = 200, /, **values: object) -> Response:
        return self.look.page(template, status, viewer=self.viewer, **values)

    def again(self) -> "RequestContext":
        """A stream asks as it goes, since a session or someone's access may end while it is open."""
        return request_context(self.request)


def request_context(request: Request) -> RequestContext:
    # For the page that explains an error.
    viewer = request.state.viewer = identify(request)
    return RequestContext(request, request.app.state.bot, viewer, look_of(request))


SignedIn = Annotated[RequestContext, Depends(request_context)]
