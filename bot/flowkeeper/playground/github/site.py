"""What every part of the stand-in shares: its records, its clock and its one lock."""

from __future__ import annotations

import functools
import itertools
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Concatenate, Literal, ParamSpec, Protocol, TypeVar

from flowkeeper.playground.github.actions.oidc import Issuer
from flowkeeper.playground.github.attachments import Uploads
from flowkeeper.playground.github.callbacks import Callbacks
from flowkeeper.playground.github.oauth import Authorizations
from flowkeeper.playground.github.traffic import ApiCall, Traffic
from flowkeeper.playground.github.webhooks import Delivery, Webhooks

if TYPE_CHECKING:
    from pathlib import Path

    from flowkeeper.playground.github.actions.jobs import Job
    from flowkeeper.playground.github.apps import App, Installation, Token
    from flowkeeper.playground.github.repos import Repo

MAINTAINER = "maintainer"
# GitHub's ids have outgrown 32 bits.
FIRST_ID = 3_000_000_000

AccountType = Literal["User", "Bot", "Organization"]


@dataclass(eq=False)
class Account:
    id: int
    login: str
    type: AccountType
    created_at: datetime
    known: bool = True
    """False for an actor, such as Copilot, that acts but cannot be looked up."""
    deleted: bool = False
    members: set[str] = field(default_factory=set)
    """An organisation's, by login. Someone can write to its repositories without being one."""


class Site:
    actions_app: App
    """Owns the check runs and the tokens of jobs."""
    other_app: App
    """A CI service that reports with check runs."""

    def __init__(self, folder: Path, *, enterprise: bool) -> None:
        self.folder = folder.absolute()
        self.enterprise = enterprise
        self.api_prefix = "/api/v3" if enterprise else ""
        self.graphql_path = "/api/graphql" if enterprise else "/graphql"
        self.lock = threading.RLock()
        self.accounts: dict[str, Account] = {}
        self.repos: dict[str, Repo] = {}
        # By `org/team`: each member's state, `active` or `pending`.
        self.teams: dict[str, dict[str, str]] = {}
        self.former_names: dict[str, Repo] = {}
        # Enterprise Server signs commits only once it has been given a key.
        self.signs_commits = not enterprise
        self.apps: list[App] = []
        self.installations: list[Installation] = []
        self.tokens: dict[str, Token] = {}
        self.observers: list[Callable[[ApiCall | Delivery], None]] = []
        # The Apps that were made from a manifest, by the code that the API redeems.
        self.manifest_codes: dict[str, App] = {}
        self.authorizations = Authorizations(self)
        self.traffic = Traffic()
        self.webhooks = Webhooks()
        self.callbacks = Callbacks()
        self.oidc = Issuer(self)
        self.uploads = Uploads(self)
        self.log_links: dict[str, tuple[Job, datetime]] = {}
        self._url: str | None = None
        self._ids = itertools.count(FIRST_ID)
        self._clock_lead = timedelta()

    @property
    def url(self) -> str:
        if self._url is None:
            raise RuntimeError("The playground has no address yet: enter `running()` first.")
        return self._url

    @property
    def api_url(self) -> str:
        return self.url + self.api_prefix

    def next_id(self) -> int:
        """Ids rise across all kinds of record, so they order what one second cannot."""
        return next(self._ids)

    def now(self) -> datetime:
        return (datetime.now(UTC) + self._clock_lead).replace(microsecond=0)

    def advance_clock(self, seconds: float) -> None:
        """Move timestamps and expiry on. JWTs keep to real time, as their signer's clock does."""
        with self.lock:
            self._clock_lead += timedelta(seconds=seconds)

    def user(self, login: str, type: AccountType = "User") -> Account:
        """The account of that name, created at its first mention. `NAME[bot]` is a bot."""
        with self.lock:
            if login.lower() not in self.accounts:
                type = "Bot" if login.endswith("[bot]") else type
                self.accounts[login.lower()] = Account(self.next_id(), login, type, self.now())
            return self.accounts[login.lower()]

    def find_user(self, login: str) -> Account | None:
        account = self.accounts.get(login.lower())
        return account if account and account.known and not account.deleted else None

    def find_repo(self, owner: str, name: str) -> Repo | None:
        return self.repos.get(f"{owner}/{name}".lower())

    def find_moved(self, owner: str, name: str) -> Repo | None:
        return self.former_names.get(f"{owner}/{name}".lower())

    def observe(self, message: ApiCall | Delivery) -> None:
        for observer in self.observers:
            observer(message)


class _OnSite(Protocol):
    @property
    def site(self) -> Site: ...


Record = TypeVar("Record", bound=_OnSite)
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def locked(
    method: Callable[Concatenate[Record, Arguments], Result],
) -> Callable[Concatenate[Record, Arguments], Result]:
    """Make a change and its webhooks one step, as other threads see it."""

    @functools.wraps(method)
    def under_lock(record: Record, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        with record.site.lock:
            return method(record, *args, **kwargs)

    return under_lock
