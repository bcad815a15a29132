"""One request for a page: its guards, its form and its template."""

import hashlib
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from flowkeeper.playground.github import Playground, Refusal
from flowkeeper.playground.github.refusal import found
from flowkeeper.playground.github.repos import Repo
from flowkeeper.playground.github.site import MAINTAINER
from flowkeeper.playground.pages.markdown import render_markdown

CONTENT_POLICY = "default-src 'self'; base-uri 'none'; frame-ancestors 'none'"
AVATAR_COLOURS = 6

TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.filters["markdown"] = render_markdown
TEMPLATES.filters["colour"] = lambda login: zlib.crc32(login.encode()) % AVATAR_COLOURS
TEMPLATES.filters["kind"] = lambda record: type(record).__name__
TEMPLATES.globals["viewer"] = MAINTAINER


@dataclass(frozen=True)
class PageCall:
    hub: Playground
    request: Request
    form: FormData

    def __getitem__(self, name: str) -> Any:
        return self.request.path_params[name]

    @property
    def repo(self) -> Repo:
        return found(self.hub.find_repo(self["owner"], self["repo"]))

    def field(self, name: str) -> str:
        return str(self.form.get(name, ""))

    def show(self, template: str, status: int = 200, **context: Any) -> Response:
        html = TEMPLATES.get_template(template).render(hub=self.hub, **context)
        headers = {
            "Content-Security-Policy": CONTENT_POLICY,
            "Cache-Control": "no-store",
            "ETag": f'"{hashlib.sha256(html.encode()).hexdigest()}"',
        }
        if self.request.headers.get("if-none-match") == headers["ETag"]:
            return Response(status_code=304, headers=headers)
        return HTMLResponse(html, status, headers)


@dataclass(frozen=True)
class Page:
    method: str
    path: str
    handler: Callable[[PageCall], Response]
    open_to_other_sites: bool = False
    """Only for a POST that changes nothing."""


def go_to(url: str) -> Response:
    return RedirectResponse(url, 303)


def route(hub: Playground, page: Page) -> Route:
    def answer(call: PageCall) -> Response:
        with hub.lock:
            try:
                if page.method == "POST" and not page.open_to_other_sites:
                    _require_same_origin(call.request)
                return page.handler(call)
            except Refusal as refusal:
                return call.show("refusal.html", refusal.status, refusal=refusal)

    async def endpoint(request: Request) -> Response:
        async with request.form() as form:
            return await run_in_threadpool(answer, PageCall(hub, request, form))

    return Route(page.path, endpoint, methods=[page.method])


def _require_same_origin(request: Request) -> None:
    """A browser names the origin of every POST. A client that names none is not acting for a web page."""
    own = f"{request.url.scheme}://{request.url.netloc}"
    if request.headers.get("origin", own) != own:
        raise Refusal(403, "This form was sent from another site. Use the playground's own page.")
