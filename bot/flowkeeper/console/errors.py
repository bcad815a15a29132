"""Why a request is not answered: a page for a person, and `{"error": …}` under /api."""

from urllib.parse import quote

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse, Response
from starlette.exceptions import HTTPException

from flowkeeper.console.rendering import renderer_for
from flowkeeper.git.program import GitError
from flowkeeper.github.client import GitHubError, Unavailable

# A live page sends it when it asks for news.
SEEN_HEADER = "flowkeeper-seen"


class HttpError(Exception):
    """The message is plain text in the viewer's language. It names the cause and the remedy."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


# Starlette still raises and logs one that is only an Exception, after it has been answered.
EXPLAINED = HttpError, HTTPException, RequestValidationError, GitHubError, GitError, Exception


def answer(request: Request, raised: Exception) -> Response:
    error = _as_error(request, raised)
    if SEEN_HEADER in request.headers:
        # By its status alone, the page could not tell this from a proxy's answer.
        return JSONResponse({"refused": error.status < 500}, error.status)
    if request.url.path.split("/")[1] == "api":
        headers = {"www-authenticate": "Bearer"} if error.status == 401 else {}
        return JSONResponse({"error": str(error)}, error.status, headers)
    renderer = renderer_for(request)
    if error.status == 401:
        sign_in = f"/sign-in?next={quote(renderer.here, safe='')}"
        if request.method == "GET":
            return RedirectResponse(sign_in, 303)
        return renderer.page("signing_in/ended.html", 401, sign_in=sign_in)
    viewer = getattr(request.state, "viewer", None)
    return renderer.page("error.html", error.status, error=error, viewer=viewer)


def _as_error(request: Request, raised: Exception) -> HttpError:
    t = renderer_for(request).t
    match raised:
        case HttpError():
            return raised
        case RequestValidationError():
            fault = raised.errors()[0]
            field = ".".join(map(str, fault["loc"][1:] or fault["loc"]))
            return HttpError(422, t("{field} is not right: {cause}.", field=field, cause=fault["msg"]))
        case HTTPException(status_code=404):
            return HttpError(404, t("There is nothing at this address."))
        case HTTPException():
            return HttpError(raised.status_code, raised.detail)
        case GitHubError() | GitError():
            status = 503 if isinstance(raised, Unavailable) else 502
            return HttpError(status, t("GitHub did not do what was asked: {cause}", cause=str(raised)))
    return HttpError(
        500,
        t("Flowkeeper itself failed. Try again, or ask whoever runs it to look for the cause in its log."),
    )
