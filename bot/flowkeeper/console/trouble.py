"""Why a request is not answered: a page for a person, and `{"error": …}` under /api."""

from urllib.parse import quote

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse, Response
from starlette.exceptions import HTTPException

from flowkeeper.console.rendering import look_of
from flowkeeper.git.program import GitError
from flowkeeper.github.client import GitHubError, Unavailable


class Trouble(Exception):
    """The message is plain text in the viewer's language. It names the cause and the remedy."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def explain_troubles(app: FastAPI) -> None:
    for kind in (Trouble, HTTPException, RequestValidationError, GitHubError, GitError):
        app.add_exception_handler(kind, answer)


def answer(request: Request, error: Exception) -> Response:
    trouble = _as_trouble(request, error)
    if request.url.path.split("/")[1] == "api":
        headers = {"www-authenticate": "Bearer"} if trouble.status == 401 else {}
        return JSONResponse({"error": str(trouble)}, trouble.status, headers)
    if trouble.status == 401 and request.method == "GET":
        wanted = request.url.path + (f"?{request.url.query}" if request.url.query else "")
        return RedirectResponse(f"/sign-in?next={quote(wanted, safe='')}", 303)
    viewer = getattr(request.state, "viewer", None)
    return look_of(request).page("trouble.html", trouble.status, trouble=trouble, viewer=viewer)


def _as_trouble(request: Request, error: Exception) -> Trouble:
    t = look_of(request).t
    match error:
        case Trouble():
            return error
        case RequestValidationError():
            fault = error.errors()[0]
            field = ".".join(map(str, fault["loc"][1:] or fault["loc"]))
            return Trouble(422, t("{field} is not right: {cause}.", field=field, cause=fault["msg"]))
        case HTTPException(status_code=404):
            return Trouble(404, t("There is nothing at this address."))
        case HTTPException():
            return Trouble(error.status_code, error.detail)
    status = 503 if isinstance(error, Unavailable) else 502
    return Trouble(status, t("GitHub did not do what was asked: {cause}", cause=str(error)))
