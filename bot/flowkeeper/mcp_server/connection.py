"""The server's address and the person's token, and the JSON API behind them."""

import re
from collections.abc import Mapping
from ipaddress import ip_address
from typing import Any
from urllib.parse import quote

import httpx
from mcp.server.mcpserver.exceptions import ToolError

TIMEOUT_SECONDS = 300
CONNECT_SECONDS = 10
_EXAMPLE = "such as https://flowkeeper.example.com"


class Misconfigured(Exception):
    """The message names the variable and the remedy, and quotes no value."""


def _given(environ: Mapping[str, str], name: str) -> str:
    return environ.get(name, "").strip().strip("\"'")


def server_address(environ: Mapping[str, str]) -> httpx.URL:
    if not (given := _given(environ, "FLOWKEEPER_URL")):
        raise Misconfigured(f"Set FLOWKEEPER_URL to the console's address, {_EXAMPLE}.")
    try:
        url = httpx.URL(given.rstrip("/").removesuffix("/api"))
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or url.userinfo or url.query or url.fragment:
        raise Misconfigured(f"FLOWKEEPER_URL must be the console's address and nothing more, {_EXAMPLE}.")
    if url.scheme == "http" and not _is_loopback(url.host):
        raise Misconfigured(
            "FLOWKEEPER_URL would send your token to another machine unencrypted. Use its https address."
        )
    return url


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class ApiClient:
    def __init__(self, environ: Mapping[str, str]) -> None:
        """Raises Misconfigured."""
        url = server_address(environ)
        self._token = re.sub(r"(?i)^bearer +", "", _given(environ, "FLOWKEEPER_TOKEN"))
        self._tokens_page = f"{str(url).rstrip('/')}/tokens"
        if not re.fullmatch(r"fkp_[\w-]+", self._token, re.ASCII):
            # Anything else may be a token for GitHub or a model, which the server should never see.
            raise Misconfigured(
                f"Set FLOWKEEPER_TOKEN to a personal token from {self._tokens_page}. It starts with fkp_."
            )
        self.http = httpx.Client(
            base_url=url,
            timeout=httpx.Timeout(TIMEOUT_SECONDS, connect=CONNECT_SECONDS),
            follow_redirects=False,
            # A proxy could read a plain request.
            trust_env=url.scheme == "https",
        )

    def ask(self, method: str, *segments: str, **query: str | int) -> Any:
        """What the API answers at /api/SEGMENT/…. Raises ToolError."""
        if any(not each.strip(". ") for each in segments):
            raise ToolError("An id is empty. Take ids from list_runs, get_run or list_open_stages.")
        path = "/".join(quote(each.strip(), safe="") for each in segments)
        try:
            answer = self.http.request(
                method,
                f"/api/{path}",
                params={name: value for name, value in query.items() if value},
                headers={"Authorization": f"Bearer {self._token}"},
            )
        except httpx.HTTPError as error:
            raise ToolError(
                f"{self.http.base_url} could not be reached: {error}. Check FLOWKEEPER_URL."
            ) from None
        return self._read(answer)

    def _read(self, answer: httpx.Response) -> Any:
        if answer.has_redirect_location:
            raise ToolError(
                f"The server redirects to {answer.headers['location'][:200]}, and the token is not sent on."
                " Set FLOWKEEPER_URL to the console's own address."
            )
        if answer.status_code == httpx.codes.UNAUTHORIZED:
            raise ToolError(
                f"FLOWKEEPER_TOKEN is wrong, expired or revoked. Make a new one at {self._tokens_page}."
            )
        try:
            content = answer.json()
        except ValueError:
            content = None
        if answer.is_success and content is not None:
            return content
        if isinstance(content, dict) and "error" in content:
            raise ToolError(str(content["error"]))
        raise ToolError(
            f"{self.http.base_url} answered {answer.status_code}, and not as Flowkeeper's API does."
            " Check FLOWKEEPER_URL, and that the server is up."
        )
