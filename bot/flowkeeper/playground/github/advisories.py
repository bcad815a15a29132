"""Repository security advisories. A draft is for administrators and its collaborators alone."""

from __future__ import annotations

import secrets
from typing import TYPE_CHECKING, Literal

from flowkeeper.playground.github.refusal import Refusal
from flowkeeper.playground.github.site import Account, locked

if TYPE_CHECKING:
    from flowkeeper.playground.github.repos import Repo

ID_CHARACTERS = "23456789cfghjmpqrvwx"


class Advisory:
    def __init__(self, repo: Repo, summary: str, description: str, by: str) -> None:
        if repo.private or repo.site.enterprise:
            raise Refusal.not_found()
        self.repo = repo
        self.site = repo.site
        groups = ("".join(secrets.choice(ID_CHARACTERS) for _ in range(4)) for _ in range(3))
        self.ghsa_id = "-".join(["GHSA", *groups])
        self.summary = summary
        self.description = description
        self.user = repo.site.user(by)
        self.state: Literal["draft", "published"] = "draft"
        self.collaborators: list[Account] = []
        self.created_at = repo.site.now()
        repo.advisories.append(self)

    @property
    def path(self) -> str:
        return f"/{self.repo.full_name}/security/advisories/{self.ghsa_id}"

    def is_readable_by(self, login: str) -> bool:
        account = self.site.user(login)
        is_let_in = account in self.collaborators or self.repo.role_of(account) == "admin"
        return self.state == "published" or is_let_in

    @locked
    def publish(self, *, by: str) -> None:
        self.repo.require_role(by, "admin")
        self.state = "published"
