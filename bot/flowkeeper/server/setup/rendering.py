"""The setup page's answers, and those for someone who comes without its link."""

import secrets

from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response
from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.types import Receive, Scope, Send

from flowkeeper.server.setup.address import OWN_HEADER
from flowkeeper.server.setup.choices import MAX_NAME

_TEMPLATES = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)
# The page's address is its key, so it must reach no other site and no cache.
_HEADERS = {"Referrer-Policy": "same-origin", "Cache-Control": "no-store", OWN_HEADER: "1"}
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; connect-src 'self'; frame-ancestors 'none'"


class WrongLink(Exception):
    pass


def page(name: str, status: int, **values: object) -> Response:
    nonce = secrets.token_hex(16)
    text = _TEMPLATES.get_template(f"{name}.html").render(
        values, nonce=nonce, max_name=MAX_NAME, own_header=OWN_HEADER
    )
    policy = {"Content-Security-Policy": f"{_POLICY}; script-src 'nonce-{nonce}'"}
    return HTMLResponse(text, status, _HEADERS | policy)


def go_to(address: str) -> Response:
    return RedirectResponse(address, 303, _HEADERS)


def explain_wrong_link(request: Request, _error: Exception) -> Response:
    return page("no_link", 404, had_link=True, from_github="code" in request.query_params)


async def not_set_up(scope: Scope, receive: Receive, send: Send) -> None:
    """Stands in for the console until there is an App."""
    status = 200 if scope["path"] == "/" else 404
    await page("no_link", status, had_link=False, from_github=False)(scope, receive, send)
