"""A client of Git LFS's batch API, with its basic transfers."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import httpx
from pydantic import BaseModel, ValidationError

from flowkeeper.git import lfs
from flowkeeper.git.lfs import Pointer
from flowkeeper.git.program import GitError, RemoteDown, SignInRefused
from flowkeeper.git.repository import GitRemote, Repository
from flowkeeper.git.source import Source, web_url

# GitHub takes no more in one request.
BATCH_SIZE = 100
TRANSFERS = 8
_API = "/info/lfs"
_JSON = dict.fromkeys(["Accept", "Content-Type"], "application/vnd.git-lfs+json")


class _Action(BaseModel):
    href: str
    header: dict[str, str] | None = None


class _Error(BaseModel):
    message: str = ""


class _Object(BaseModel):
    oid: str
    actions: dict[str, _Action] | None = None
    error: _Error | None = None


class _Batch(BaseModel):
    objects: list[_Object]


@contextmanager
def lfs_server(
    source: Source, repository: Repository, trusted: str | None, url: str
) -> Iterator["LfsServer"]:
    """That of the repository at `url`, unless its trusted commit names another. Raises GitError."""
    config = repository.config_file(trusted, ".lfsconfig") if trusted else {}
    named = config.get("lfs.url") or config.get("remote.origin.lfsurl")
    endpoint = web_url(named or f"{url.rstrip('/').removesuffix('.git')}.git{_API}", source.site)
    if not endpoint:
        raise GitError("No HTTP address is known for the LFS server.")
    with (
        source.reach(endpoint.removesuffix(_API)) as remote,
        httpx.Client(proxy=remote.proxy, follow_redirects=True, timeout=120) as http,
    ):
        try:
            yield LfsServer(http, endpoint, remote)
        except httpx.HTTPStatusError as error:
            status = error.response.status_code
            refusal = SignInRefused if status in (401, 403) else GitError
            kind = RemoteDown if status >= 500 or status == 429 else refusal
            raise kind(f"The LFS server at {error.request.url.host} answered {status}.") from None
        except (httpx.HTTPError, httpx.InvalidURL):
            raise RemoteDown(f"The LFS server at {endpoint} could not be reached.") from None
        except ValidationError:
            raise GitError(f"The answer from {endpoint} is not that of an LFS server.") from None


class LfsServer:
    def __init__(self, http: httpx.Client, endpoint: str, remote: GitRemote) -> None:
        self._http, self._endpoint, self._remote = http, endpoint, remote

    def download(self, pointers: list[Pointer], git_folder: Path) -> None:
        """Gets all that the server has before it raises GitError for the rest."""

        def get(pointer: Pointer, found: _Object) -> str:
            if not (action := (found.actions or {}).get("download")):
                return _refusal(found)
            with self._http.stream("GET", action.href, headers=self._headers(action)) as answer:
                is_right = lfs.save(git_folder, pointer, answer.raise_for_status().iter_bytes())
            return "" if is_right else "The LFS server sent other content than the pointer names."

        reasons: list[str] = []
        with ThreadPoolExecutor(TRANSFERS) as pool:
            for batch in self._batches("download", pointers):
                reasons += filter(None, pool.map(get, batch, batch.values()))
        if reasons:
            raise GitError(reasons[0])

    def upload(self, contents: Mapping[Pointer, bytes]) -> None:
        for batch in self._batches("upload", list(contents)):
            for pointer, found in batch.items():
                if found.error:
                    raise GitError(_refusal(found))
                # With no actions, the server has it already.
                if action := (found.actions or {}).get("upload"):
                    headers = self._headers(action, {"Content-Type": "application/octet-stream"})
                    self._http.put(action.href, content=contents[pointer], headers=headers).raise_for_status()
                if action := (found.actions or {}).get("verify"):
                    self._post(action, pointer._asdict())

    def _batches(
        self, operation: Literal["download", "upload"], pointers: list[Pointer]
    ) -> Iterator[dict[Pointer, _Object]]:
        for start in range(0, len(pointers), BATCH_SIZE):
            some = pointers[start : start + BATCH_SIZE]
            asked = {
                "operation": operation,
                "transfers": ["basic"],
                "objects": [each._asdict() for each in some],
            }
            answer = self._post(_Action(href=f"{self._endpoint}/objects/batch"), asked)
            found = {each.oid: each for each in _Batch.model_validate_json(answer).objects}
            yield {each: found.get(each.oid) or _Object(oid=each.oid, error=_Error()) for each in some}

    def _post(self, action: _Action, body: Mapping[str, object]) -> bytes:
        return (
            self._http.post(action.href, json=body, headers=self._headers(action, _JSON))
            .raise_for_status()
            .content
        )

    def _headers(self, action: _Action, usual: Mapping[str, str] | None = None) -> httpx.Headers:
        """Our token goes only to the endpoint itself. A redirect to another host drops it."""
        headers = httpx.Headers(usual)
        if self._remote.token and action.href.startswith(f"{self._endpoint}/"):
            headers["Authorization"] = self._remote.authorization
        headers.update(action.header)
        return headers


def _refusal(found: _Object) -> str:
    said = " ".join(found.error.message.split())[:200].rstrip(".") if found.error else ""
    return f"The LFS server says: {said}." if said else "The LFS server does not know the file."
