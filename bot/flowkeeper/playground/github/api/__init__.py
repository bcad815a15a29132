"""The REST and GraphQL endpoints, and what happens around each: faults, errors and the log."""

import hashlib
import json
import time
from email.utils import formatdate
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from flowkeeper.playground.github.api import (
    actions,
    advisories,
    apps,
    checks,
    git_data,
    graphql,
    issues,
    pulls,
    repos,
    users,
)
from flowkeeper.playground.github.api.call import Call, Endpoint
from flowkeeper.playground.github.refusal import Refusal, found
from flowkeeper.playground.github.site import Site
from flowkeeper.playground.github.traffic import ApiCall

API_VERSION = "2022-11-28"
WITH_HTML = "application/vnd.github.full+json"
METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"]
ROOTS = ["/app", "/installation", "/orgs", "/repos", "/user", "/users"]
AREAS = apps, repos, git_data, issues, pulls, checks, actions, advisories, users
REST = [endpoint for area in AREAS for endpoint in area.endpoints]


def api_routes(site: Site) -> list[Route]:
    # Calls to endpoints that aren't here must reach the log too, not fall through to the pages.
    areas = [site.api_prefix] if site.api_prefix else ROOTS
    return [
        *(_route(site, site.api_prefix + endpoint.route, endpoint) for endpoint in REST),
        _route(site, site.graphql_path, graphql.ENDPOINT),
        *(_route(site, area + "/{rest:path}", None) for area in areas),
    ]


def _route(site: Site, path: str, endpoint: Endpoint | None) -> Route:
    async def respond(request: Request) -> Response:
        return await run_in_threadpool(_answer, Call(site, request, await request.body()), endpoint)

    return Route(path, respond, methods=[endpoint.method] if endpoint else METHODS)


def _answer(call: Call, endpoint: Endpoint | None) -> Response:
    site, request = call.site, call.request
    path = "/graphql" if endpoint is graphql.ENDPOINT else request.scope["path"].removeprefix(site.api_prefix)
    with site.lock:
        fault = site.traffic.take_fault(request.method, path)
        if fault is None or fault.after_applying:
            reply = _apply(call, endpoint)
        if fault:
            reply, call.status, call.headers = fault.body, fault.status, dict(fault.headers)
        record = ApiCall(
            method=request.method,
            path=path,
            route=endpoint.route if endpoint else None,
            query=dict(request.query_params),
            headers=dict(request.headers),
            body=_parsed(call.raw_body),
            status=call.status,
            response=reply,
            faulted=fault is not None,
        )
        site.traffic.calls.append(record)
    site.observe(record)
    call.headers["Date"] = formatdate(time.time() - site.traffic.clock_error, usegmt=True)
    if reply is None:
        return Response(None, call.status, call.headers)
    return JSONResponse(reply, call.status, call.headers, "application/json; charset=utf-8")


def _apply(call: Call, endpoint: Endpoint | None) -> Any:
    try:
        if (version := call.request.headers.get("x-github-api-version", API_VERSION)) != API_VERSION:
            raise Refusal(400, f"The playground speaks API version {API_VERSION}, not {version}.")
        endpoint = found(endpoint)
        call.status = endpoint.status
        return _within_limits(call, endpoint)
    except Refusal as refusal:
        call.status = refusal.status
        error = refusal.detail if call.has_plain_errors else {"code": "custom", "message": refusal.detail}
        return {
            "message": refusal.message,
            **({"errors": [error]} if refusal.detail else {}),
            "documentation_url": "https://docs.github.com/rest",
            "status": str(refusal.status),
        }


def _within_limits(call: Call, endpoint: Endpoint) -> Any:
    site = call.site
    token = site.tokens.get(call.request.headers.get("authorization", "").partition(" ")[2])
    if token is None:
        return _handle(call, endpoint)
    limits, is_free = site.traffic.limits[token.installation.id], True
    try:
        limits.admit(endpoint.method, endpoint.route, int(site.now().timestamp()), call.headers)
        is_free = False
        reply = _handle(call, endpoint)
        is_free = call.status == 304
        return reply
    finally:
        call.headers |= limits.count(is_free)


def _handle(call: Call, endpoint: Endpoint) -> Any:
    reply = endpoint.handler(call)
    if call.request.headers.get("accept") == WITH_HTML:
        for post in reply if isinstance(reply, list) else [reply]:
            post["body_html"] = call.site.uploads.body_html(call.named_repo(), post["body"] or "")
    if call.status == 201 and "url" in reply:
        call.headers["Location"] = reply["url"]
    if endpoint.method == "GET" and call.status == 200:
        etag = call.headers["ETag"] = f'W/"{hashlib.sha256(json.dumps(reply).encode()).hexdigest()}"'
        if call.request.headers.get("if-none-match") == etag:
            call.status, reply = 304, None
    return reply


def _parsed(body: bytes) -> Any:
    try:
        return json.loads(body) if body else None
    except ValueError:
        return body
