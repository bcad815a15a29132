"""What holds for every request: no form from another site, a bounded body, and a strict content policy."""

from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from flowkeeper.console.errors import HttpError, answer
from flowkeeper.console.rendering import renderer_for
from flowkeeper.console.viewer import token_in
from flowkeeper.settings import Settings

MAX_BODY_BYTES = 2_000_000


def _origin(url: str) -> str:
    parts = urlsplit(url)
    default_port = ":443" if parts.scheme == "https" else ":80"
    return f"{parts.scheme}://{parts.netloc.lower().removesuffix(default_port)}"


class SecurityMiddleware:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings
        policy = [
            "default-src 'none'",
            *(f"{kind}-src 'self'" for kind in ("script", "style", "img", "connect")),
            # A browser holds a form's redirects to this too.
            f"form-action 'self' {_origin(settings.github_url)}",
            "base-uri 'none'",
            "frame-ancestors 'none'",
        ]
        self._headers = {
            "content-security-policy": "; ".join(policy),
            "x-content-type-options": "nosniff",
            "referrer-policy": "same-origin",
            "cross-origin-opener-policy": "same-origin",
            "cross-origin-resource-policy": "same-origin",
            "x-robots-tag": "noindex",
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = Request(scope)
        caching = "no-store"
        if request.url.path.startswith("/static/"):
            # One script imports another by an address that has no version.
            caching = "max-age=31536000" if "v" in request.query_params else "no-cache"

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in (self._headers | {"cache-control": caching}).items():
                    headers.setdefault(name, value)
            await send(message)

        error = self._refusal(request)
        return await (answer(request, error) if error else self._app)(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> HttpError | None:
        headers, t = request.headers, renderer_for(request).t
        # PostgreSQL raises an error when it is asked for text with this character.
        if "\0" in request.scope["path"] or b"%00" in request.scope["query_string"]:
            return HttpError(404, t("There is nothing at this address."))
        if request.method in ("GET", "HEAD"):
            return None
        own_origin = _origin(self._settings.base_url)
        is_own = headers.get("sec-fetch-site") == "same-origin" or headers.get("origin") == own_origin
        # A program with a token may well send back a load balancer's cookie.
        may_be_browser = "origin" in headers or ("cookie" in headers and token_in(request) is None)
        if may_be_browser and not is_own:
            return HttpError(403, t("This was sent from another site. Use the console's own page."))
        if "transfer-encoding" in headers:
            return HttpError(411, t("Send the request with its Content-Length."))
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return HttpError(413, t("A request is at most {limit} bytes.", limit=format(MAX_BODY_BYTES, ",")))
        return None
