"""Downloads what people attach to issues and comments. No request here has a token but those to the API.

GitHub has no API for attachments. A public repository's address redirects anyone to signed storage. A private
one's answers 404 to an App's token, but the API's `body_html` has a signed address for each image, good for
five minutes. It has none for other files.
"""

import re
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from html import unescape
from typing import Any
from urllib.parse import unquote, urljoin, urlsplit

import httpx

from flowkeeper.engine.attachments import UUID, Problem
from flowkeeper.github.client import paged
from flowkeeper.github.repo import Repo, ignoring

WITH_HTML = "application/vnd.github.full+json"
MAX_REDIRECTS = 4
RETRY_PAUSES = (0.2, 1)
# One segment of a path, which can't lead out of it.
_NAME = r"(?!(?:\.|%2[eE]){1,2}(?:[/?]|$))(?:[\w.~+,=@!()-]|%(?!2[fF]|5[cC])[0-9A-Fa-f]{2}){1,600}"
_QUERY = r"(?:\?[!-\"$-~]*)?"
# Today's forms, and those from before 2024.
_ON_SITE = (
    rf"(?:user-attachments/assets|{_NAME}/{_NAME}/assets/\d+)/{UUID}",
    rf"(?:user-attachments|{_NAME}/{_NAME})/files/\d+/{_NAME}",
)
_GITHUB_STORAGE = (
    rf"(?:private-)?user-images\.githubusercontent\.com/\d+/{_NAME}",
    rf"github-production-user-asset-6210df\.s3\.amazonaws\.com/\d+/{_NAME}",
    r"objects\.githubusercontent\.com/github-production-repository-file-5c1aeb/\d+/\d+",
)
_SERVER_STORAGE = rf"user/\d+/(?:repository/\d+/)?files/{_NAME}"
_IMAGE_SOURCE = re.compile(r'<img\b[^<>]*?\ssrc="([^"]*)"')


class NotDownloaded(Exception):
    def __init__(self, problem: Problem) -> None:
        self.problem = problem


def is_attachment(address: str, github_url: str) -> bool:
    """Whether it is one of GitHub's own addresses for an attachment, or for its storage."""
    site, (scheme, _, host) = re.escape(github_url), github_url.partition("://")
    forms = [f"{site}/{path}" for path in _ON_SITE]
    if github_url == "https://github.com":
        forms += [f"https://{place}" for place in _GITHUB_STORAGE]
    else:
        # Enterprise Server, without and with subdomain isolation.
        forms += [
            f"{site}/storage/{_SERVER_STORAGE}",
            rf"{scheme}://media\.{re.escape(host)}/{_SERVER_STORAGE}",
        ]
    return any(re.fullmatch(form + _QUERY, address, re.ASCII) for form in forms)


def upload_id(address: str) -> str:
    """What an image's address has in common with its signed one. Empty for other files."""
    found = re.search(rf"({UUID})(?:\.\w+)?$", urlsplit(address).path)
    return found[1] if found else ""


def lasting_address(address: str) -> str:
    """Quoting an image, or copying its address, gives a signed one, which soon expires."""
    if address.startswith("https://private-user-images.") and (uuid := upload_id(address)):
        return f"https://github.com/user-attachments/assets/{uuid}"
    return address.partition("?")[0]


def file_name(address: str) -> str:
    """It is safe in a path, a prompt and a comment. An image's has no extension."""
    if uuid := upload_id(address):
        return f"image-{uuid[:8]}"
    name = unquote(urlsplit(address).path.rpartition("/")[2])
    return re.sub(r"[^\w.-]|^[.-]", "_", name[-50:])


def signed_addresses(repo: Repo, threads: Collection[int], wanted: Collection[str]) -> dict[str, str]:
    """By `upload_id`, for those of the wanted images that these issues or pull requests show."""
    signed: dict[str, str] = {}
    for post in (post for number in threads for post in _posts(repo, number)):
        for address in map(unescape, _IMAGE_SOURCE.findall(post.get("body_html") or "")):
            if upload_id(address) in wanted and is_attachment(address, repo.app.settings.github_url):
                signed.setdefault(upload_id(address), address)
        if len(signed) == len(wanted):
            break
    return signed


def _with_html(repo: Repo, path: str) -> Iterator[dict[str, Any]]:
    return paged(lambda page: repo.request("GET", f"/repos/{{repo}}{path}", page, accept=WITH_HTML).body)


def _posts(repo: Repo, number: int) -> Iterator[dict[str, Any]]:
    with ignoring(403, 404, 410):
        yield (issue := repo.request("GET", f"/repos/{{repo}}/issues/{number}", accept=WITH_HTML).body)
        yield from _with_html(repo, f"/issues/{number}/comments")
        if issue.get("pull_request"):
            yield from _with_html(repo, f"/pulls/{number}/reviews")
            yield from _with_html(repo, f"/pulls/{number}/comments")


@dataclass(frozen=True)
class Downloader:
    http: httpx.Client
    github_url: str
    # By `time.monotonic`, for all of its downloads.
    deadline: float

    def download(self, address: str, limit: int) -> bytes:
        """Raises NotDownloaded."""
        for pause in (0, *RETRY_PAUSES):
            self._check_time()
            time.sleep(pause)
            with suppress(httpx.HTTPError, httpx.InvalidURL):
                return self._follow(address, limit)
        raise NotDownloaded("failed")

    def _follow(self, address: str, limit: int) -> bytes:
        for _ in range(MAX_REDIRECTS + 1):
            if not is_attachment(address, self.github_url):
                # Enterprise Server in private mode sends whoever has no session to sign in.
                raise NotDownloaded("private" if address.startswith(f"{self.github_url}/login") else "failed")
            # Compressed, a few bytes could stand for any number.
            headers = {"Accept-Encoding": "identity"}
            with self.http.stream("GET", address, headers=headers, follow_redirects=False) as answer:
                if not answer.has_redirect_location:
                    return self._content(answer, limit)
                address = urljoin(address, answer.headers["location"])
        raise NotDownloaded("failed")

    def _content(self, answer: httpx.Response, limit: int) -> bytes:
        if answer.is_client_error and answer.status_code != 429:
            raise NotDownloaded("missing")
        content = bytearray()
        for chunk in answer.raise_for_status().iter_raw():
            content += chunk
            self._check_time()
            if len(content) > limit:
                raise NotDownloaded("too-large")
        return bytes(content)

    def _check_time(self) -> None:
        if time.monotonic() > self.deadline:
            raise NotDownloaded("failed")
