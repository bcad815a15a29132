"""What Actions serves outside the API: the OIDC issuer, and the storage that holds logs."""

import secrets
from collections.abc import Callable
from datetime import timedelta

from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from flowkeeper.playground.github.actions.jobs import Job
from flowkeeper.playground.github.actions.oidc import ISSUER_PATH
from flowkeeper.playground.github.refusal import Refusal
from flowkeeper.playground.github.site import Site

# The playground's other name makes another origin without a second server.
STORAGE_HOST = "localhost"
LOGS_PATH = "/_storage/logs"
LINK_LIFETIME = timedelta(minutes=1)


def log_link(job: Job) -> str:
    site, signature = job.site, secrets.token_urlsafe()
    site.log_links[signature] = (job, site.now() + LINK_LIFETIME)
    return f"{site.url.replace('127.0.0.1', STORAGE_HOST)}{LOGS_PATH}/job-logs.txt?sig={signature}"


def service_routes(site: Site) -> list[Route]:
    handlers: dict[str, Callable[[Request], Response]] = {
        f"{ISSUER_PATH}/.well-known/openid-configuration": lambda _: JSONResponse(site.oidc.discovery()),
        f"{ISSUER_PATH}/.well-known/jwks": lambda _: JSONResponse(site.oidc.keys()),
        f"{ISSUER_PATH}/jobs/{{id:int}}/idtoken": lambda request: _id_token(site, request),
        f"{LOGS_PATH}/job-logs.txt": lambda request: _log(site, request),
    }
    return [_route(site, path, handler) for path, handler in handlers.items()]


def _route(site: Site, path: str, handler: Callable[[Request], Response]) -> Route:
    def answer(request: Request) -> Response:
        if fault := site.traffic.take_fault(request.method, request.scope["path"]):
            return PlainTextResponse(fault.message, fault.status, fault.headers)
        try:
            with site.lock:
                return handler(request)
        except Refusal as refusal:
            return PlainTextResponse(str(refusal), refusal.status)

    return Route(path, answer)


def _id_token(site: Site, request: Request) -> Response:
    scheme, _, credential = request.headers.get("authorization", "").partition(" ")
    for job in (job for repo in site.repos.values() for job in repo.jobs):
        if (job.id, "bearer", job.oidc_request_token) == (
            request.path_params["id"],
            scheme.lower(),
            credential,
        ):
            return JSONResponse({"value": site.oidc.sign(job, request.query_params.get("audience"))})
    raise Refusal(401, "Only a running job with `id-token: write` can ask for an ID token.")


def _log(site: Site, request: Request) -> Response:
    if "authorization" in request.headers:
        raise Refusal(401, "The link is the credential. Send no Authorization header with it.")
    link = site.log_links.get(request.query_params.get("sig", ""))
    if link is None or link[1] <= site.now():
        raise Refusal(403, "The signature is not valid, or has expired.")
    # Like the real storage, this names no charset.
    return Response(link[0].log, headers={"Content-Type": "text/plain"})
