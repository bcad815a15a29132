"""The theme and the language, which the browser keeps."""

from typing import Annotated

from fastapi import APIRouter, Form
from fastapi.responses import RedirectResponse, Response

from flowkeeper.console.rendering import Theme
from flowkeeper.definitions.format import Language

YEAR = 365 * 86_400
public = APIRouter()


def own_path(wanted: str) -> str:
    """Where to go next, unless a browser would take that for another site."""
    is_own = wanted.startswith("/") and wanted[1:2] not in ("/", "\\") and wanted.isprintable()
    return wanted if is_own else "/"


@public.post("/preferences")
def choose(
    back: Annotated[str, Form()] = "/",
    theme: Annotated[Theme | None, Form()] = None,
    language: Annotated[Language | None, Form()] = None,
) -> Response:
    response = RedirectResponse(own_path(back), 303)
    for name, value in (("theme", theme), ("language", language)):
        if value:
            response.set_cookie(name, value, max_age=YEAR, httponly=True)
    return response
