"""Renaming, transferring, archiving and hiding a repository, and the addresses that reach a moved one."""

import re

from starlette.types import ASGIApp, Receive, Scope, Send

from flowkeeper.playground.github.payloads.accounts import user_json
from flowkeeper.playground.github.repos import Repo
from flowkeeper.playground.github.site import MAINTAINER, Site


def rename(repo: Repo, name: str, *, by: str = MAINTAINER) -> None:
    with repo.site.lock:
        changes = {"repository": {"name": {"from": repo.name}}}
        repo.name = name
        _take_new_name(repo)
        repo.emit("repository", "renamed", by, changes=changes)


def transfer(repo: Repo, owner: str, *, by: str = MAINTAINER) -> None:
    """It leaves the old owner's installations, and joins the new owner's as if they covered everything."""
    site = repo.site
    with site.lock:
        changes = {"owner": {"from": {"user": user_json(site, repo.owner)}}}
        repo.owner = site.user(owner, "Organization")
        _take_new_name(repo)
        for installation in site.installations:
            if repo in installation.repos:
                installation.remove(repo, by=by)
            elif installation.account is repo.owner:
                installation.add(repo, by)
        repo.emit("repository", "transferred", by, changes=changes)


def archive(repo: Repo, archived: bool = True, *, by: str = MAINTAINER) -> None:
    with repo.site.lock:
        repo.archived = archived
        repo.emit("repository", "archived" if archived else "unarchived", by)


def make_private(repo: Repo, *, by: str = MAINTAINER) -> None:
    with repo.site.lock:
        repo.private = True
        repo.emit("repository", "privatized", by)


def _take_new_name(repo: Repo) -> None:
    site, old = repo.site, repo.full_name.lower()
    site.former_names[old] = site.repos.pop(old)
    repo.full_name = f"{repo.owner.login}/{repo.name}"
    site.repos[repo.full_name.lower()] = repo


class ByRepositoryId:
    """Serves `/repositories/ID/...`, where the API's redirects lead."""

    def __init__(self, app: ASGIApp, site: Site) -> None:
        self._app, self._site = app, site

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if asked := re.match(rf"{self._site.api_prefix}(/repositories/(\d+))", scope.get("path", "")):
            names = (repo.full_name for repo in list(self._site.repos.values()) if repo.id == int(asked[2]))
            scope["path"] = scope["path"].replace(asked[1], f"/repos/{next(names, 'none/none')}", 1)
        await self._app(scope, receive, send)
