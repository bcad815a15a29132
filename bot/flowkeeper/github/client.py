"""The one client: App and installation auth, requests, and what their failures mean."""

import json
import re
import threading
import time
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from functools import cached_property, partial
from typing import Any, NamedTuple
from urllib.parse import quote, urlsplit

import jwt
import requests
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from github import Github
from github.Requester import Requester
from urllib3.exceptions import NewConnectionError

from flowkeeper.engine.events import AccessLoss
from flowkeeper.github.credentials import Credentials
from flowkeeper.github.denials import Denials
from flowkeeper.github.models import Grant, User
from flowkeeper.github.outsiders import Outsiders
from flowkeeper.github.rate_limits import FIRST_BACKOFF, HOUR
from flowkeeper.github.throttle import Throttle
from flowkeeper.settings import Settings
from flowkeeper.telemetry import meters

API_VERSION = "2022-11-28"
PAGE_SIZE = 100
# Long enough for a slow clone or push that starts with the token.
TOKEN_MARGIN = 600
DENIED = 401, 403
# A new token may be refused at first, and another would start that anew. The usual lag is slept through.
USUAL_LAG, LONGEST_LAG = 5, 120
RATE_LIMITED = "GitHub's rate limit was reached."
# These end a failure's text, and unlike the rest of it anyone may read them.
KEY_REFUSED = "GitHub does not accept the App. Check its id and private key, and this machine's clock."
TOKEN_REFUSED = "GitHub does not accept the App's token for a repository."
_BARRIERS: dict[AccessLoss, str] = {
    "suspended": "The App's installation is suspended.",
    "archived": "The repository is archived.",
    "removed": "The App is no longer installed on the repository.",
}
# GraphQL's errors come with the status 200. By their type, this is what REST would have answered.
_GRAPHQL_STATUSES = {None: 500, "INTERNAL": 500, "SERVICE_UNAVAILABLE": 503, "FORBIDDEN": 403}
_SLOW_DOWN = re.compile("rate limit|submitted too quickly", re.I)
Fields = Mapping[str, object]


class GitHubError(Exception):
    pass


class Unavailable(GitHubError):
    """Worth trying again later. Unless `unsent`, a write may have landed all the same."""

    def __init__(self, message: str, *, unsent: bool = False, wait: float = 0) -> None:
        super().__init__(message)
        self.unsent, self.wait = unsent, wait


class Throttled(Unavailable):
    """By GitHub, or by our own throttle."""

    def __init__(self, wait: float) -> None:
        super().__init__(RATE_LIMITED, unsent=True, wait=wait)


class Redirected(Unavailable):
    """Expected of a download. Anything else was stopped on its way, as by a page for maintenance."""

    def __init__(self, location: str) -> None:
        super().__init__(f"GitHub answered with a redirect to {urlsplit(location).hostname}.")
        self.location = location


class Refused(GitHubError):
    def __init__(self, status: int, message: str, date: str = "") -> None:
        super().__init__(f"GitHub answered {status}: {message}")
        self.status, self.date = status, date


class Denied(Unavailable):
    """A 401 or 403 that may pass. `status` is None when the App or its token is refused, not one request."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message, unsent=True)
        self.status = status


class NoAccess(Unavailable):
    """Lasts until a person undoes it, so it is not to be waited out as an outage is."""

    def __init__(self, access_loss: AccessLoss) -> None:
        super().__init__(_BARRIERS[access_loss], unsent=True)
        self.access_loss = access_loss


class Scope(NamedTuple):
    installation: int
    repository_id: int
    # The name last heard of. A new one gets a token of its own, which says which is right.
    name: str


class Answer(NamedTuple):
    headers: Mapping[str, str]
    # None when it is unchanged since the ETag that was given.
    body: Any


class Client:
    def __init__(self, settings: Settings, throttle: Throttle | None = None) -> None:
        self.settings, self._throttle = settings, throttle
        self._threads = threading.local()

    @property
    def graphql_url(self) -> str:
        return self._requester.graphql_url

    @property
    def _requester(self) -> Requester:
        # PyGithub's connection is not thread-safe. Its own retries would repeat a POST, so they are off.
        if not hasattr(self._threads, "requester"):
            self._threads.requester = Github(
                base_url=self.settings.github_api_url,
                timeout=self.settings.github_timeout,
                user_agent="flowkeeper",
                api_version=API_VERSION,
                retry=None,
                seconds_between_requests=None,
                seconds_between_writes=None,
            ).requester
        requester: Requester = self._threads.requester
        return requester

    def send(self, method: str, path: str, bearer: str | None, body: Fields | None = None) -> Any:
        """`body` is the query of a GET."""
        return self.request(method, path, bearer, body).body

    def request(
        self,
        method: str,
        path: str,
        bearer: str | None,
        body: Fields | None = None,
        installation: int | None = None,
        etag: str | None = None,
    ) -> Answer:
        headers = {"Accept": "application/vnd.github+json"} | ({"If-None-Match": etag} if etag else {})
        if bearer:
            headers["Authorization"] = f"Bearer {bearer}"
        query, content = (dict(body or {}), None) if method == "GET" else (None, body)
        if self._throttle and (wait := self._throttle.admit(installation or 0, method, path)):
            raise Throttled(wait)
        began, outcome, answer_headers = time.time(), "unreachable", dict[str, Any]()
        try:
            # Only this call of PyGithub's gives the status, and nothing else tells a redirect from a 201.
            status, answer_headers, text = self._requester.requestJson(method, path, query, headers, content)
            status, answer = _read(status, text, is_graphql=path == self.graphql_url)
            outcome = "ok" if status < 400 else str(status)
            if status >= 300 and status != 304:
                raise self._meaning(status, answer_headers, answer, method, installation or 0)
        except RuntimeError as error:
            # PyGithub follows a 301, unless it leads to another scheme or host.
            raise Refused(301, f"{error}. Flowkeeper's base_url is FLOWKEEPER_GITHUB_API_URL.") from None
        except requests.RequestException as error:
            unsent = isinstance(getattr(next(iter(error.args), None), "reason", None), NewConnectionError)
            raise Unavailable(
                f"GitHub could not be reached at {self.settings.github_api_url}.", unsent=unsent
            ) from None
        finally:
            meters.github_answered(method, began, installation, outcome, answer_headers)
            if self._throttle:
                self._throttle.finish(installation or 0, answer_headers)
        return Answer(answer_headers, answer)

    def check_room(self, installation: int, method: str, path: str) -> None:
        """Raises Throttled if such a request could not go now."""
        if self._throttle and (wait := self._throttle.wait(installation, method, path)):
            raise Throttled(wait)

    def _meaning(
        self, status: int, headers: Mapping[str, str], answer: Any, method: str, installation: int
    ) -> GitHubError:
        data = answer if isinstance(answer, dict) else {}
        details = [
            each.get("message") if isinstance(each, dict) else each for each in data.get("errors") or []
        ]
        message = " ".join(str(part) for part in (data.get("message"), *details) if part)
        if status in (302, 303):
            return Redirected(headers.get("location", ""))
        if status == 429 or _SLOW_DOWN.search(message) or (status < 500 and "retry-after" in headers):
            wait = _asked_wait(headers)
            # GraphQL has an hourly limit of its own, and REST goes on when that is used up.
            used_up = (
                headers.get("x-ratelimit-resource") if headers.get("x-ratelimit-remaining") == "0" else None
            )
            if self._throttle and used_up != "graphql":
                wait = self._throttle.hold(installation, method, wait)
            return Throttled(wait or FIRST_BACKOFF)
        if status >= 500:
            return Unavailable(f"GitHub answered {status}.", wait=_asked_wait(headers) or 0)
        if status == 403 and "suspended" in message.lower():
            return NoAccess("suspended")
        if status == 403 and "archived" in message.lower():
            return NoAccess("archived")
        return Refused(status, message, headers.get("date", ""))


def _read(status: int, text: str, *, is_graphql: bool) -> tuple[int, Any]:
    """The answer's true status, and its body."""
    try:
        answer = json.loads(text) if text else None
    except ValueError:
        if status < 300:
            raise Unavailable("GitHub's answer was cut short, or is not JSON.") from None
        return status, None
    if is_graphql and status == 200 and answer and answer.get("errors"):
        status = _GRAPHQL_STATUSES.get(answer["errors"][0].get("type"), 422)
    return status, answer


def _asked_wait(headers: Mapping[str, object]) -> float | None:
    after, reset = str(headers.get("retry-after")), str(headers.get("x-ratelimit-reset"))
    if after.isdecimal():
        return max(int(after), 1)
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        # The two clocks may differ.
        return min(max(int(reset) - time.time(), 1), HOUR)
    return None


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
        # PyGithub's would go by this machine's clock. GitHub allows ten minutes.
        claims = {"iat": self._now() - 60, "exp": self._now() + 540, "iss": str(self._credentials.app_id)}
        return jwt.encode(claims, self._key, "RS256")

    @cached_property
    def _key(self) -> Any:
        # Reading it for each token would hold up every other thread.
        return load_pem_private_key(self._credentials.private_key.encode(), None)


def paged(get: Callable[[Fields], Any], field: str = "") -> Iterator[Any]:
    """`get` takes a page's query. PyGithub's lists would fetch pages unseen by our throttle and metrics."""
    page = 1
    while True:
        answer = get({"per_page": PAGE_SIZE, "page": page})
        items = answer[field] if field else answer or []
        yield from items
        if len(items) < PAGE_SIZE:
            return
        page += 1


def segment(text: str) -> str:
    return quote(text, safe="")
