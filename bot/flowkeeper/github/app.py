"""The client as an App: its own token, and those of its installations."""

import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from cryptography.hazmat.primitives.serialization import load_pem_private_key

from flowkeeper.caching import cached_property
from flowkeeper.github.client import DENIED, Answer, Client, Denied, Fields, NoAccess, Refused, Unavailable
from flowkeeper.github.credentials import Credentials
from flowkeeper.github.denials import Denials
from flowkeeper.github.models import Grant, User
from flowkeeper.github.outsiders import Outsiders
from flowkeeper.github.throttle import Throttle
from flowkeeper.settings import Settings

# Long enough for a slow clone or push that starts with the token.
TOKEN_MARGIN = 600
# A new token may be refused at first, and another would start that anew. The usual lag is slept through.
USUAL_LAG, LONGEST_LAG = 5, 120
# These end a failure's text, and unlike the rest of it anyone may read them.
KEY_REFUSED = "GitHub does not accept the App. Check its id and private key, and this machine's clock."
TOKEN_REFUSED = "GitHub does not accept the App's token for a repository."


class Scope(NamedTuple):
    installation: int
    repository_id: int
    # The name last heard of. A new one gets a token of its own, which says which is right.
    name: str


@dataclass
class _Token:
    grant: Grant
    minted_at: float
    is_accepted: bool = False


class App(Client):
    """For `patience` seconds, a request that gets a 401 or 403 raises Denied, and only then Refused."""

    def __init__(
        self,
        settings: Settings,
        credentials: Credentials,
        throttle: Throttle | None = None,
        patience: float = 0,
    ) -> None:
        super().__init__(settings, throttle)
        self._credentials = credentials
        self._tokens: dict[Hashable, _Token] = {}
        self.denials, self.outsiders = Denials(patience), Outsiders()
        # The seconds by which this machine is ahead of GitHub, once that has had the App refused.
        self.clock_error = 0.0

    @cached_property
    def _itself(self) -> Any:
        return self.send_as_app("GET", "/app")

    @cached_property
    def login(self) -> str:
        return f"{self._itself['slug']}[bot]"

    @property
    def listed_owners(self) -> list[str]:
        return self.settings.allowed_owners.lower().replace(",", " ").replace("@", "").split()

    def serves(self, owner: str) -> bool:
        """Whether the operator lets this account's repositories spend its keys."""
        if listed := self.listed_owners:
            return "*" in listed or owner.lower() in listed
        # The account may have been renamed.
        return owner.lower() == self._owner.login.lower() or owner.lower() == self.read_owner().login.lower()

    def read_owner(self) -> User:
        self._itself = self.send_as_app("GET", "/app")
        return self._owner

    @property
    def _owner(self) -> User:
        """An enterprise has no login, and owns no repository."""
        owner = self._itself["owner"] or {}
        return User.model_validate(owner) if "login" in owner else User(login="")

    def email(self, user: User) -> str:
        """The address by which GitHub credits a commit to the user."""
        return f"{user.id}+{user.login}@users.noreply.{urlsplit(self.settings.github_url).hostname}"

    def grant(self, scope: Scope, *, fresh: bool = False) -> Grant:
        """Minted when it is used: a run can wait for days. With `fresh`, what it says is up to date."""
        held, token = self._tokens.get(scope), self._token(scope, partial(self._mint_for, scope))
        if fresh and token is held:
            new = self._mint_for(scope)
            if new.permissions != token.grant.permissions:
                token = self._tokens[scope] = _Token(new, time.monotonic())
            # Otherwise the old token is as good, and has its lag behind it.
            token.grant = token.grant.model_copy(update={"repositories": new.repositories})
        return token.grant

    def note_accepted(self, scope: Scope, grant: Grant) -> None:
        if (token := self._tokens.get(scope)) and token.grant.token == grant.token:
            token.is_accepted = True

    def check_token(self, scope: Scope, path: str, *, again: bool) -> None:
        """Returns once the scope has a token that can read `path`. Without `again`, it is asked only once."""
        if again or not (scope in self._tokens and self._tokens[scope].is_accepted):
            self._accepted(scope, partial(self._mint_for, scope), scope.installation, path)

    def token_to_read(self, scope: Scope, owner: str, name: str) -> str | None:
        """For the contents of another repository. An installation has those of one owner only."""
        if owner.lower() != scope.name.partition("/")[0].lower():
            return None
        limits = {"repositories": [name], "permissions": {"contents": "read"}}
        return self.limited_token(scope.installation, f"/repos/{owner}/{name}", limits)

    def limited_token(self, installation: int, path: str, limits: Fields) -> str:
        """A new one that can read `path`. It is kept only until then."""
        key = installation, path
        token = self._accepted(key, partial(self.mint, installation, **limits), installation, path)
        self._tokens.pop(key, None)
        return token

    def _token(self, key: Hashable, mint: Callable[[], Grant]) -> _Token:
        token = self._tokens.get(key)
        if token is None or token.grant.expires_at.timestamp() < self._now() + TOKEN_MARGIN:
            token = self._tokens[key] = _Token(mint(), time.monotonic())
        return token

    def _accepted(self, key: Hashable, mint: Callable[[], Grant], installation: int, path: str) -> str:
        """Waits for a token that has yet to work, and replaces one that has stopped. Raises Denied."""
        while True:
            token = self._token(key, mint)
            try:
                self.request("GET", path, token.grant.token, installation=installation)
            except Refused as refused:
                age = time.monotonic() - token.minted_at
                if refused.status in DENIED:
                    if token.is_accepted or age > LONGEST_LAG:
                        if self._tokens.get(key) is token:
                            self._tokens.pop(key, None)
                    elif age < USUAL_LAG:
                        time.sleep(0.2 + age / 2)
                    else:
                        raise Denied(f"{str(refused)[:200]}\n{TOKEN_REFUSED}") from None
                    continue
            except Unavailable as error:
                # Whatever needed the token has not been sent.
                error.unsent = True
                raise
            token.is_accepted = True
            return token.grant.token

    def mint(self, installation: int, **limits: object) -> Grant:
        # PyGithub's installation tokens can't be limited to one repository.
        path = f"/app/installations/{installation}/access_tokens"
        return Grant.model_validate(self.send_as_app("POST", path, limits))

    def _mint_for(self, scope: Scope) -> Grant:
        try:
            return self.mint(scope.installation, repository_ids=[scope.repository_id])
        except (Refused, Denied) as refused:
            if refused.status in (404, 422):
                self._tokens.pop(scope, None)
                raise NoAccess("removed") from None
            if refused.status == 403:
                # It must not be taken for the answer to the request that needed the token.
                raise Denied(f"{str(refused)[:200]}\n{TOKEN_REFUSED}") from None
            raise
        except Unavailable as error:
            # Whatever needed the token has not been sent.
            error.unsent = True
            raise

    def send_as_app(self, method: str, path: str, body: Fields | None = None) -> Any:
        return self.request_as_app(method, path, body).body

    def request_as_app(self, method: str, path: str, body: Fields | None = None) -> Answer:
        try:
            return self._request_signed(method, path, body)
        except Refused as refused:
            if refused.status not in DENIED:
                raise
            if date := parsedate_tz(refused.date):
                self.clock_error = time.time() - mktime_tz(date)
        try:
            return self._request_signed(method, path, body)
        except Refused as refused:
            if refused.status == 401:
                raise Denied(f"{str(refused)[:200]}\n{KEY_REFUSED}") from None
            # The key is good, and something else is in the way, such as an IP allow list.
            if refused.status == 403 and self.denials.may_pass((method, path), body):
                raise Denied(str(refused), 403) from None
            raise

    def _request_signed(self, method: str, path: str, body: Fields | None) -> Answer:
        answer = self.request(method, path, self._own_token(), body)
        self.denials.note_success((method, path), body)
        return answer

    def _now(self) -> int:
        return int(time.time() - self.clock_error)

    def _own_token(self) -> str:
        # It is slow to import, and a local command never signs.
        import jwt

        # PyGithub's would go by this machine's clock. GitHub allows ten minutes.
        claims = {"iat": self._now() - 60, "exp": self._now() + 540, "iss": str(self._credentials.app_id)}
        return jwt.encode(claims, self._key, "RS256")

    @cached_property
    def _key(self) -> Any:
        # Reading it for each token would hold up every other thread.
        return load_pem_private_key(self._credentials.private_key.encode(), None)
