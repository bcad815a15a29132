"""GitHub Apps, their installations and the tokens that those mint."""

from __future__ import annotations

import re
import secrets
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from flowkeeper.playground.github.keys import signing_key
from flowkeeper.playground.github.payloads.accounts import installation_json, user_json
from flowkeeper.playground.github.payloads.repos import repo_summary_json
from flowkeeper.playground.github.refusal import Refusal, check_length
from flowkeeper.playground.github.site import MAINTAINER, Account, Site, locked
from flowkeeper.playground.github.webhooks import Delivery

if TYPE_CHECKING:
    from flowkeeper.playground.github.repos import Repo

LEVELS = {"read": 1, "write": 2, "admin": 3}
TOKEN_LIFETIME = timedelta(hours=1)
MAX_NAME = 34
EVENT_PERMISSIONS = {
    "check_run": "checks",
    "check_suite": "checks",
    "issue_comment": "issues",
    "issues": "issues",
    "pull_request": "pull_requests",
    "pull_request_review": "pull_requests",
    "pull_request_review_comment": "pull_requests",
    "push": "contents",
    "repository": "metadata",
    "status": "statuses",
    "workflow_run": "actions",
}


def grants(permissions: Mapping[str, str], name: str, level: str) -> bool:
    return LEVELS.get(permissions.get(name, ""), 0) >= LEVELS[level]


class App:
    def __init__(
        self,
        site: Site,
        name: str,
        owner: Account,
        webhook_url: str,
        permissions: Mapping[str, str],
        events: Iterable[str],
    ) -> None:
        self.site = site
        self.id = site.next_id()
        self.client_id = f"Iv23{secrets.token_hex(8)}"
        self.client_secret = secrets.token_hex(20)
        self.callback_urls: list[str] = []
        self.name = name
        self.slug = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")
        self.login = f"{self.slug}[bot]"
        self.owner = owner
        self.webhook_url = webhook_url
        self.webhook_secret = secrets.token_hex(20)
        self.public = True
        self.setup_url: str | None = None
        self.permissions = {"metadata": "read", **permissions}
        self.events = list(events)
        self.created_at = site.now()
        self._validate()

    @property
    def key(self) -> rsa.RSAPrivateKey:
        return signing_key(f"app {self.site.apps.index(self)}")

    def _validate(self) -> None:
        check_length("Name", self.name, MAX_NAME)
        if not self.slug or any(app.slug == self.slug for app in self.site.apps):
            raise Refusal.invalid("Name is blank or already taken")
        for name, level in self.permissions.items():
            if level not in LEVELS:
                raise Refusal.invalid(f"The permission {name} must be read, write or admin")
        for event in self.events:
            if EVENT_PERMISSIONS.get(event) not in self.permissions:
                raise Refusal.invalid(f"Default events are not supported by permissions: {event}")

    @property
    def pem(self) -> str:
        return self.key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.TraditionalOpenSSL,
            serialization.NoEncryption(),
        ).decode()

    def admits(self, account: Account) -> bool:
        """Whether someone may sign in to it."""
        return self.public or account is self.owner or account.login in self.owner.members

    def listens_to(self, event: str) -> bool:
        automatic = EVENT_PERMISSIONS[event] == "checks" and grants(self.permissions, "checks", "write")
        return automatic or event in self.events

    def notify(self, event: str, payload: dict[str, Any]) -> None:
        delivery = Delivery(self, event, payload)
        self.site.observe(delivery)
        self.site.webhooks.send(delivery)


@dataclass(eq=False)
class Installation:
    site: Site = field(repr=False)
    id: int
    app: App
    account: Account
    created_at: datetime
    repos: list[Repo]
    suspended_at: datetime | None = None
    uninstalled: bool = False
    # Permissions that the App has asked for since, and the account has yet to accept.
    unaccepted: set[str] = field(default_factory=set)

    @property
    def permissions(self) -> dict[str, str]:
        return {name: level for name, level in self.app.permissions.items() if name not in self.unaccepted}

    def announce(self, action: str, by: str) -> None:
        repos = [repo_summary_json(repo) for repo in self.repos]
        self._notify("installation", by, action=action, repositories=repos)

    def add(self, repo: Repo, by: str) -> None:
        self.repos.append(repo)
        self._announce_selection("added", repo, by)

    @locked
    def remove(self, repo: Repo, *, by: str = MAINTAINER) -> None:
        self.repos.remove(repo)
        self._announce_selection("removed", repo, by)

    def _announce_selection(self, action: str, repo: Repo, by: str) -> None:
        self._notify(
            "installation_repositories",
            by,
            action=action,
            repository_selection="selected",
            repositories_added=[repo_summary_json(repo)] if action == "added" else [],
            repositories_removed=[repo_summary_json(repo)] if action == "removed" else [],
            requester=None,
        )

    @locked
    def suspend(self, *, by: str = MAINTAINER) -> None:
        self.suspended_at = self.site.now()
        self.announce("suspend", by)

    @locked
    def unsuspend(self, *, by: str = MAINTAINER) -> None:
        self.suspended_at = None
        self.announce("unsuspend", by)

    @locked
    def uninstall(self, *, by: str = MAINTAINER) -> None:
        self.site.installations.remove(self)
        self.uninstalled = True
        self.announce("deleted", by)

    def require_active(self) -> None:
        if self.suspended_at:
            raise Refusal(403, "This installation has been suspended")

    @locked
    def mint(self, repos: list[Repo] | None = None, permissions: Mapping[str, str] | None = None) -> Token:
        self.require_active()
        permissions = permissions or self.permissions
        if not all(grants(self.permissions, name, level) for name, level in permissions.items()):
            raise Refusal(422, "The permissions requested are not granted to this installation.")
        return self.issue(repos, permissions, TOKEN_LIFETIME)

    def issue(self, repos: list[Repo] | None, permissions: Mapping[str, str], lifetime: timedelta) -> Token:
        # The long format, with dots, that replaced 40-character tokens.
        text = f"ghs_{self.app.id}_" + ".".join(secrets.token_urlsafe(size) for size in (27, 285, 64))
        expires_at = self.site.now() + lifetime
        self.site.tokens[text] = Token(text, self, repos, {"metadata": "read", **permissions}, expires_at)
        return self.site.tokens[text]

    def _notify(self, event: str, by: str, **fields: Any) -> None:
        sender = user_json(self.site, self.site.user(by))
        self.app.notify(event, {**fields, "installation": installation_json(self), "sender": sender})


@dataclass(frozen=True)
class Token:
    text: str = field(repr=False)
    installation: Installation
    repos: list[Repo] | None
    """None stands for all of the installation's."""
    permissions: Mapping[str, str]
    expires_at: datetime
    issued: float = field(default_factory=time.monotonic)

    def require(self, repo: Repo, permission: str, level: str) -> None:
        # A token for one repository still sees what anyone can see of a public one.
        is_open = not repo.private and (permission, level) == ("metadata", "read")
        if repo not in self.installation.repos or not (is_open or repo in (self.repos or [repo])):
            raise Refusal.not_found() if repo.private else Refusal.not_accessible()
        if not grants(self.permissions, permission, level):
            raise Refusal.not_accessible()
        if repo.archived and level != "read":
            raise Refusal(403, "Repository was archived so is read-only.")


def live_token(site: Site, text: str) -> Token:
    token = site.tokens.get(text)
    if token is None or token.expires_at <= site.now() or token.installation.uninstalled:
        raise Refusal(401, "Bad credentials")
    if time.monotonic() < token.issued + site.traffic.token_lag:
        raise Refusal.not_accessible() if site.traffic.lag_status == 403 else Refusal(401, "Bad credentials")
    token.installation.require_active()
    return token
