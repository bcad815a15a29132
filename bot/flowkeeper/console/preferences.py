"""The theme and the language, which the browser keeps."""

from typing import Annotated

from fastapi import APIRouter, Form
from fastapi.responses import RedirectResponse, Response

from flowkeeper.console.rendering import Theme, own_path
from flowkeeper.definitions.format import Language

YEAR = 365 * 86_400
public = APIRouter()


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
