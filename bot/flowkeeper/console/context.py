"""One request by someone who is signed in. Runs and repositories are looked up through it, and only so."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request
from fastapi.responses import Response

from flowkeeper.console.errors import HttpError
from flowkeeper.console.rendering import Renderer, renderer_for
from flowkeeper.console.signing_in.cookies import SESSION
from flowkeeper.console.viewer import Viewer, WritableRepo, identify
from flowkeeper.definitions.format import Language
from flowkeeper.engine.run import Run
from flowkeeper.github.models import User
from flowkeeper.github.oauth import UserTokens
from flowkeeper.github.repo import Repo
from flowkeeper.server.wiring import Bot
from flowkeeper.store import sessions
from flowkeeper.store.encryption import unseal


@dataclass(frozen=True)
class RequestContext:
    request: Request
    bot: Bot
    viewer: Viewer
    renderer: Renderer

    @property
    def language(self) -> Language:
        return self.renderer.language

    def t(self, english: str, /, **values: object) -> str:
        return self.renderer.t(english, **values)

    def run(self, run_id: str) -> Run:
        """Another repository's run gets the same answer as one that doesn't exist."""
        stored = self.bot.runs.get(run_id)
        if stored is None or stored.run.spec.subject.repository_id not in self.viewer.repos:
            raise HttpError(404, self.t("There is no such run in a repository that you can write to."))
        return stored.run

    def repo(self, name: str) -> WritableRepo:
        """By `owner/name`, in any letter case."""
        for repo in self.viewer.repos.values():
            if repo.name.lower() == name.strip().lower():
                return repo
        raise HttpError(404, self.t("There is no such repository among those that you can write to."))

    def repos(self, name: str = "") -> list[WritableRepo]:
        """For a filter: the one that it names, or else all."""
        if name:
            return [self.repo(name)]
        return sorted(self.viewer.repos.values(), key=lambda repo: repo.name.lower())

    def repo_of(self, run: Run) -> WritableRepo:
        """The run's spec has the name from before any renaming."""
        return self.viewer.repos[run.spec.subject.repository_id]

    def github(self, repo: WritableRepo) -> Repo:
        return Repo(self.bot.app, repo.installation, repo.id, repo.name)

    def github_token(self) -> str:
        """The viewer's own, which only a browser's session has."""
        with self.bot.database.reading() as connection:
            session = sessions.find(connection, SESSION.read(self.request), "session")
        if session is None:
            raise HttpError(401, self.t("Sign in, or send a personal token."))
        return UserTokens.model_validate_json(unseal(session.key, session.sign_in.sealed_tokens)).access_token

    def check_writer(self, repo: WritableRepo) -> None:
        """For a change that skips the inbox. What the viewer may see was learnt a while ago."""
        if not self.github(repo).can_write(User(login=self.viewer.login)):
            raise HttpError(403, self.t("GitHub says that you have no write access to this repository."))

    def page(self, template: str, status: int = 200, /, **values: object) -> Response:
        return self.renderer.page(template, status, viewer=self.viewer, **values)

    def again(self) -> "RequestContext":
        """For a request that waits, since a session or someone's access may end meanwhile."""
        return request_context(self.request)


def request_context(request: Request) -> RequestContext:
    # For the page that explains an error.
    viewer = request.state.viewer = identify(request)
    return RequestContext(request, request.app.state.bot, viewer, renderer_for(request))


SignedIn = Annotated[RequestContext, Depends(request_context)]


def _run(context: SignedIn, run_id: str) -> Run:
    return context.run(run_id)


def _repo(context: SignedIn, owner: str, name: str) -> WritableRepo:
    return context.repo(f"{owner}/{name}")


# What an address names is looked up before the rest of the request is judged.
NamedRun = Annotated[Run, Depends(_run)]
NamedRepo = Annotated[WritableRepo, Depends(_repo)]
