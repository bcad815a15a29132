"""The playground as its users drive it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware

from flowkeeper.playground.github.actions.services import service_routes
from flowkeeper.playground.github.api import api_routes
from flowkeeper.playground.github.apps import App, Installation
from flowkeeper.playground.github.bare import Files
from flowkeeper.playground.github.git_http import git_routes
from flowkeeper.playground.github.issues import Issue
from flowkeeper.playground.github.lfs import lfs_routes
from flowkeeper.playground.github.moving import ByRepositoryId
from flowkeeper.playground.github.refusal import Refusal
from flowkeeper.playground.github.repos import Repo
from flowkeeper.playground.github.site import MAINTAINER, Site
from flowkeeper.playground.github.traffic import ApiCall, Fault
from flowkeeper.playground.github.webhooks import LOOPBACK_HOSTS
from flowkeeper.playground.server import serve_in_thread


class Playground(Site):
    """GitHub's API, git server, webhooks and pages on loopback. Any thread may call any method.

    `enterprise` puts the API where Enterprise Server has it. `banner` is shown on every page.
    """

    def __init__(self, folder: Path, *, enterprise: bool = False, banner: str | None = None) -> None:
        super().__init__(folder, enterprise=enterprise)
        self.banner = banner
        # Every page links to it.
        self.console_url: str | None = None
        # With it, a repository's pages offer to start afresh. It returns the issue to begin with.
        self.start_afresh: Callable[[Repo], Issue] | None = None
        self.actions_app = self._built_in_app("GitHub Actions")
        self.other_app = self._built_in_app("Other CI")

    def _built_in_app(self, name: str) -> App:
        app = App(self, name, self.user("github", "Organization"), "", {"checks": "write"}, [])
        self.user(app.login)
        return app

    @contextmanager
    def running(self, port: int = 0, middleware: Iterable[Middleware] = ()) -> Iterator[Self]:
        # The pages are built on this package, so importing them at the top would be circular.
        from flowkeeper.playground.pages import page_routes

        app = Starlette(
            routes=[
                *api_routes(self),
                *service_routes(self),
                *self.uploads.routes(),
                *lfs_routes(self),
                *git_routes(self),
                *page_routes(self),
            ],
            middleware=[
                Middleware(TrustedHostMiddleware, allowed_hosts=LOOPBACK_HOSTS),
                *middleware,
                Middleware(ByRepositoryId, self),
            ],
        )
        with serve_in_thread(app, port) as self._url, self.webhooks.running():
            yield self

    def create_repo(
        self,
        full_name: str,
        files: Files,
        *,
        default_branch: str = "main",
        private: bool = False,
        roles: Mapping[str, str] | None = None,
    ) -> Repo:
        """`maintainer` can write unless `roles` says otherwise."""
        owner, name = full_name.split("/")
        with self.lock:
            all_roles = {MAINTAINER: "write", **(roles or {})}
            repo = Repo(self, self.user(owner, "Organization"), name, default_branch, private, all_roles)
            repo.git.commit(
                default_branch, None, files, message="Initial commit", author=MAINTAINER, at=self.now()
            )
            repo.notice_push(MAINTAINER)
            return repo

    def register_app(
        self,
        webhook_url: str,
        permissions: Mapping[str, str],
        events: Iterable[str],
        *,
        name: str = "Flowkeeper",
        owner: str = MAINTAINER,
    ) -> App:
        with self.lock:
            app = App(self, name, self.user(owner), webhook_url, permissions, events)
            self.apps.append(app)
            self.user(app.login)
            app.notify("ping", {"zen": "Nothing here is real but the git.", "hook_id": app.id})
            return app

    def install(self, app: App, repo: Repo, *, by: str = MAINTAINER) -> Installation:
        """An account has one installation of an App; its further repositories join that one."""
        if not app.public and repo.owner is not app.owner:
            raise Refusal(422, "A private App can be installed only on the account that owns it.")
        with self.lock:
            for installation in self.installations:
                if (installation.app, installation.account) == (app, repo.owner):
                    if repo not in installation.repos:
                        installation.add(repo, by)
                    return installation
            installation = Installation(self, self.next_id(), app, repo.owner, self.now(), [repo])
            self.installations.append(installation)
            installation.announce("created", by)
            return installation

    @property
    def requests(self) -> list[ApiCall]:
        return self.traffic.calls

    def fail(
        self,
        method: str,
        path_regex: str,
        status: int = 502,
        *,
        times: int = 1,
        after_applying: bool = False,
        headers: Mapping[str, str] | None = None,
        message: str = "Server Error",
        type: str | None = None,
    ) -> Fault:
        """Fail the next API or git requests that match. With `after_applying` only the reply is lost."""
        fault = Fault(method.upper(), path_regex, status, times, after_applying, headers or {}, message, type)
        self.traffic.faults.append(fault)
        return fault
