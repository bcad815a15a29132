"""The one client: App and installation auth, requests, and what their failures mean."""

import threading
import time
from collections.abc import Iterator, Mapping
from datetime import datetime
from functools import cached_property
from typing import Any
from urllib.parse import quote, urlsplit

import jwt
import requests
from github import Github, GithubException
from github.Requester import Requester
from urllib3.exceptions import NewConnectionError

from flowkeeper.github.credentials import Credentials
from flowkeeper.github.models import User
from flowkeeper.settings import Settings

API_VERSION = "2022-11-28"
PAGE_SIZE = 100
# Long enough for a slow clone or push that starts with the token.
TOKEN_MARGIN = 600


class GitHubError(Exception):
    pass


class Unavailable(GitHubError):
    """Worth trying again later. Unless `unsent`, a write may have landed all the same."""

    def __init__(self, message: str, *, unsent: bool = False, wait: float = 0) -> None:
        super().__init__(message)
        self.unsent, self.wait = unsent, wait


class Refused(GitHubError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"GitHub answered {status}: {message}")
        self.status = status


class Client:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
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

    def send(
        self, method: str, path: str, bearer: str | None, body: Mapping[str, object] | None = None
    ) -> Any:
        """`body` is the query of a GET."""
        headers = {"Accept": "application/vnd.github+json"}
        if bearer:
            headers["Authorization"] = f"Bearer {bearer}"
        query, content = (dict(body or {}), None) if method == "GET" else (None, body)
        try:
            answer_headers, answer = self._requester.requestJsonAndCheck(
                method, path, query, headers, content
            )
        except GithubException as error:
            raise _meaning(error) from None
        except requests.RequestException as error:
            unsent = isinstance(getattr(next(iter(error.args), None), "reason", None), NewConnectionError)
            raise Unavailable(
                f"GitHub could not be reached at {self.settings.github_api_url}.", unsent=unsent
            ) from None
        # PyGithub takes a redirected write for a success.
        if isinstance(answer, dict) and "location" in answer_headers and answer.get("message"):
            raise Refused(307, "The repository has moved.")
        return answer


def _meaning(error: GithubException) -> GitHubError:
    data = error.data if isinstance(error.data, dict) else {}
    details = [each.get("message") if isinstance(each, dict) else each for each in data.get("errors") or []]
    message = " ".join(str(part) for part in (data.get("message"), *details) if part)
    headers = error.headers or {}
    if error.status >= 500:
        return Unavailable(f"GitHub answered {error.status}.")
    if error.status == 429 or "retry-after" in headers or "rate limit" in message.lower():
        until_reset = float(headers.get("x-ratelimit-reset", 0)) - time.time()
        spent = headers.get("x-ratelimit-remaining") == "0"
        wait = float(headers.get("retry-after", until_reset if spent else 60))
        return Unavailable("GitHub's rate limit was reached.", unsent=True, wait=wait)
    return Refused(error.status, message)


class App(Client):
    def __init__(self, settings: Settings, credentials: Credentials) -> None:
        super().__init__(settings)
        self._credentials = credentials
        self._tokens: dict[tuple[int, int], tuple[str, float]] = {}

    @cached_property
    def login(self) -> str:
        return f"{self.send_as_app('GET', '/app')['slug']}[bot]"

    @cached_property
    def _web_host(self) -> str:
        return urlsplit(self.settings.github_url).hostname or ""

    def email(self, user: User) -> str:
        """The address by which GitHub credits a commit to the user."""
        return f"{user.id}+{user.login}@users.noreply.{self._web_host}"

    def token(self, installation: int, repository_id: int, *, fresh: bool = False) -> str:
        """For one repository, minted when it is used: a run can wait for days."""
        token, expires = self._tokens.get((installation, repository_id), ("", 0))
        if fresh or expires < time.time() + TOKEN_MARGIN:
            path = f"/app/installations/{installation}/access_tokens"
            try:
                minted = self.send_as_app("POST", path, {"repository_ids": [repository_id]})
            except Unavailable as error:
                raise Unavailable(str(error), unsent=True, wait=error.wait) from None
            token, expires = minted["token"], datetime.fromisoformat(minted["expires_at"]).timestamp()
            self._tokens[installation, repository_id] = token, expires
        return token

    def send_as_app(self, method: str, path: str, body: Mapping[str, object] | None = None) -> Any:
        now = int(time.time())
        claims = {"iat": now - 60, "exp": now + 540, "iss": str(self._credentials.app_id)}
        return self.send(method, path, jwt.encode(claims, self._credentials.private_key, "RS256"), body)


class Installation:
    """Requests made for one repository."""

    def __init__(self, app: App, installation: int, repository_id: int) -> None:
        self.app, self._scope = app, (installation, repository_id)

    def token(self, *, fresh: bool = False) -> str:
        return self.app.token(*self._scope, fresh=fresh)

    def send(self, method: str, path: str, body: Mapping[str, object] | None = None) -> Any:
        token = self.token()
        try:
            return self.app.send(method, path, token, body)
        except Refused as refused:
            if refused.status != 401:
                raise
        return self.app.send(method, path, self.token(fresh=True), body)

    def pages(self, path: str, query: Mapping[str, object] | None = None, field: str = "") -> Iterator[Any]:
        page = 1
        while True:
            answer = self.send("GET", path, {**(query or {}), "per_page": PAGE_SIZE, "page": page})
            items = answer[field] if field else answer
            yield from items
            if len(items) < PAGE_SIZE:
                return
            page += 1


def segment(text: str) -> str:
    return quote(text, safe="")
