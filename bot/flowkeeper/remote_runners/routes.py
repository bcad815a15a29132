"""The HTTP routes of the runner API."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from flowkeeper.git.program import GitError
from flowkeeper.github.client import GitHubError, Unavailable
from flowkeeper.github.oidc import Untrusted
from flowkeeper.intake.webhook import read_body
from flowkeeper.remote_runners.api import RunnerApi, RunnerRefused
from flowkeeper.remote_runners.external import Editors
from flowkeeper.runner.messages import (
    MAX_REPORT_BYTES,
    ClaimRequest,
    HeartbeatRequest,
    HistoryRequest,
    ReportRequest,
)

SMALL = 100_000
Body = TypeVar("Body", bound=BaseModel)
Handle = Callable[[RunnerApi, str, Request], Awaitable[BaseModel | bytes | None]]


def runner_routes(runner_api: RunnerApi, editors: Editors) -> list[Route]:
    handlers: dict[str, Handle] = {
        "claim": _claim,
        "next": partial(_next, editors),
        "history": partial(_history, editors),
        "heartbeat": partial(_heartbeat, editors),
        "report": partial(_report, editors),
        "release": _release,
    }
    return [
        Route(f"/runner/{name}", partial(_answer, runner_api, handle), methods=["POST"])
        for name, handle in handlers.items()
    ]


async def _answer(runner_api: RunnerApi, handle: Handle, request: Request) -> Response:
    try:
        answer = await handle(
            runner_api, request.headers.get("authorization", "").removeprefix("Bearer "), request
        )
    except RunnerRefused as turned:
        return PlainTextResponse(str(turned), turned.status)
    except Untrusted as error:
        return PlainTextResponse(str(error), 401)
    except GitHubError as error:
        return PlainTextResponse(str(error), 503 if isinstance(error, Unavailable) else 403)
    except GitError as error:
        return PlainTextResponse(str(error), 503)
    if isinstance(answer, bytes):
        return Response(answer, media_type="application/x-git-bundle")
    return (
        Response(answer.model_dump_json(), media_type="application/json")
        if answer
        else Response(status_code=204)
    )


async def _message(request: Request, kind: type[Body], limit: int) -> Body:
    body = await read_body(request.receive, request.headers.get("content-length"), limit)
    if body is None:
        raise RunnerRefused(413, f"This request is at most {limit:,} bytes.")
    try:
        return await run_in_threadpool(kind.model_validate_json, body)
    except ValidationError as error:
        raise RunnerRefused(422, f"The request is malformed: {error.errors()[0]['msg']}.") from None


async def _claim(runner_api: RunnerApi, token: str, request: Request) -> BaseModel:
    return await run_in_threadpool(runner_api.claim, token, await _message(request, ClaimRequest, SMALL))


async def _next(editors: Editors, runner_api: RunnerApi, token: str, request: Request) -> BaseModel | None:
    return await run_in_threadpool(runner_api.next, await run_in_threadpool(editors.authenticate, token))


async def _heartbeat(editors: Editors, runner_api: RunnerApi, token: str, request: Request) -> BaseModel:
    dispatch = await run_in_threadpool(editors.authenticate, token)
    return await run_in_threadpool(
        runner_api.heartbeat, dispatch, await _message(request, HeartbeatRequest, SMALL)
    )


async def _history(editors: Editors, runner_api: RunnerApi, token: str, request: Request) -> bytes:
    dispatch = await run_in_threadpool(editors.authenticate, token)
    return await run_in_threadpool(editors.history, dispatch, await _message(request, HistoryRequest, SMALL))


async def _release(runner_api: RunnerApi, token: str, request: Request) -> None:
    dispatch = await run_in_threadpool(runner_api.authenticate, token)
    await run_in_threadpool(runner_api.dismiss, dispatch.id, is_own_wish=True)


async def _report(editors: Editors, runner_api: RunnerApi, token: str, request: Request) -> BaseModel | None:
    # The token is checked first, so that a stranger can't make us read a large body.
    dispatch = await run_in_threadpool(runner_api.authenticate, token)
    report = await _message(request, ReportRequest, MAX_REPORT_BYTES)
    found, claim = await run_in_threadpool(runner_api.holding, dispatch.id)
    if found.claimant:
        return await run_in_threadpool(editors.submit, found, claim, report)
    await run_in_threadpool(runner_api.report, dispatch.id, report)
    return None
