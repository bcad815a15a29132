"""Files that people attach to issues and comments, and who can download them.

Anyone is redirected from a public repository's address to signed storage. A private repository's answers 404,
to an App's token too. Only its images have signed addresses, in the API's `body_html`.
"""

from __future__ import annotations

import re
import secrets
import uuid
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TYPE_CHECKING
from urllib.parse import quote

import nh3
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from flowkeeper.text.cmark import to_html
from flowkeeper.text.structure import normalize

if TYPE_CHECKING:
    from flowkeeper.playground.github.repos import Repo
    from flowkeeper.playground.github.site import Site

LINK_LIFETIME = timedelta(minutes=5)
IMAGE_ENDINGS = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg")
_IMAGE_SOURCE = re.compile(r'(<img\b[^<>]*? src=")([^"]*)')


@dataclass(eq=False)
class Upload:
    repo: Repo
    name: str
    content: bytes
    id: str
    url: str

    @property
    def markdown(self) -> str:
        """What GitHub puts in the comment box."""
        if self.name.endswith(IMAGE_ENDINGS):
            return f'<img width="640" height="480" alt="Image" src="{self.url}" />'
        return f"[{self.name}]({self.url})"


class Uploads:
    def __init__(self, site: Site) -> None:
        self._site = site
        self.by_url: dict[str, Upload] = {}
        self._links: dict[str, tuple[Upload, datetime]] = {}
        # Each request's path, and its Authorization header if it had one.
        self.requests: list[tuple[str, str | None]] = []

    def add(self, repo: Repo, name: str, content: bytes) -> Upload:
        is_image = name.endswith(IMAGE_ENDINGS)
        id = str(uuid.uuid4() if is_image else self._site.next_id())
        path = f"assets/{id}" if is_image else f"files/{id}/{quote(name)}"
        upload = Upload(repo, name, content, id, f"{self._site.url}/user-attachments/{path}")
        self.by_url[upload.url] = upload
        return upload

    def body_html(self, repo: Repo, body: str) -> str:
        def sign(image: re.Match[str]) -> str:
            upload = self.by_url.get(image[2])
            is_signed = upload and upload.name.endswith(IMAGE_ENDINGS) and upload.repo is repo
            return image[1] + self._signed(upload) if upload and is_signed else image[0]

        return _IMAGE_SOURCE.sub(sign, nh3.clean(to_html(normalize(body), hard_breaks=True)))

    def routes(self) -> list[Route]:
        return [Route(f"/{area}/{{rest:path}}", self._answer) for area in ("user-attachments", "storage")]

    def _signed(self, upload: Upload) -> str:
        """The storage is where Enterprise Server has it. github.com's is on other hosts."""
        signature = secrets.token_urlsafe()
        self._links[signature] = upload, self._site.now() + LINK_LIFETIME
        return f"{self._site.url}/storage/user/1/files/{upload.id}?jwt={signature}"

    def _answer(self, request: Request) -> Response:
        site, path = self._site, request.scope["raw_path"].decode()
        with site.lock:
            self.requests.append((path, request.headers.get("authorization")))
            if fault := site.traffic.take_fault(request.method, path):
                return PlainTextResponse(fault.message, fault.status, fault.headers)
            link, upload = (
                self._links.get(request.query_params.get("jwt", "")),
                self.by_url.get(site.url + path),
            )
            if link and site.now() < link[1]:
                return Response(link[0].content)
            if upload and not upload.repo.private:
                return RedirectResponse(self._signed(upload), 302)
            if upload and site.enterprise:
                return RedirectResponse(f"{site.url}/login?return_to={quote(upload.url, safe='')}", 302)
            return PlainTextResponse("Not Found", 404)
