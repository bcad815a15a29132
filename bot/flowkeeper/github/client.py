"""Requests to GitHub, and what their failures mean."""

import json
import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote, urlsplit

from flowkeeper.engine.events import AccessLoss
from flowkeeper.github.rate_limits import FIRST_BACKOFF, HOUR
from flowkeeper.github.throttle import Throttle
from flowkeeper.settings import Settings
from flowkeeper.telemetry import meters

# A local command needs only this module's errors, and PyGithub is slow to import.
if TYPE_CHECKING:
    from github.Requester import Requester

API_VERSION = "2022-11-28"
JSON = "application/vnd.github+json"
PAGE_SIZE = 100
DENIED = 401, 403
RATE_LIMITED = "GitHub's rate limit was reached."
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
    def _requester(self) -> "Requester":
        # PyGithub's connection is not thread-safe. Its own retries would repeat a POST.
        if not hasattr(self._threads, "requester"):
            from github import Github
            from urllib3 import Retry

            # A server may close an idle connection just as it is used again.
            again = Retry(
                total=1, connect=0, other=0, allowed_methods=["GET"], respect_retry_after_header=False
            )
            self._threads.requester = Github(
                base_url=self.settings.github_api_url,
                timeout=self.settings.github_timeout,
                user_agent="flowkeeper",
                api_version=API_VERSION,
                retry=again,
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
        accept: str = JSON,
    ) -> Answer:
        import requests
        from urllib3.exceptions import NewConnectionError

        headers = {"Accept": accept} | ({"If-None-Match": etag} if etag else {})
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
