"""git's smart HTTP protocol, served by `git http-backend` behind GitHub's checks."""

import base64
import re
import subprocess
from email.parser import BytesHeaderParser

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from flowkeeper.playground.github.apps import Token, grants, live_token
from flowkeeper.playground.github.bare import git_environment
from flowkeeper.playground.github.refusal import Refusal, found
from flowkeeper.playground.github.repos import Repo
from flowkeeper.playground.github.site import Site

PUSH = "git-receive-pack"
SERVICES = (PUSH, "git-upload-pack")
PUSHED_BRANCH = re.compile(rb"[0-9a-f]{40} ([0-9a-f]{40}) refs/heads/([^\0\n]+)")


def git_routes(site: Site) -> list[Route]:
    async def endpoint(request: Request) -> Response:
        return await run_in_threadpool(_answer, site, request, await request.body())

    # GitHub serves a repository with or without `.git`.
    paths = "/{owner}/{repo}.git/{rest:path}", "/{owner}/{repo}/info/refs", "/{owner}/{repo}/git-upload-pack"
    return [Route(path, endpoint, methods=["GET", "POST"]) for path in paths]


def _answer(site: Site, request: Request, body: bytes) -> Response:
    fault = site.traffic.take_fault(request.method, request.scope["path"])
    if fault is None:
        return _serve(site, request, body)
    if fault.after_applying:
        _serve(site, request, body)
    return PlainTextResponse(fault.message, fault.status, fault.headers)


def _serve(site: Site, request: Request, body: bytes) -> Response:
    rest = _rest(request)
    service = request.query_params.get("service") if rest == "info/refs" else rest
    try:
        if service not in SERVICES:
            raise Refusal.not_found()
        repo, token = admit(site, request, writes=service == PUSH)
    except Refusal as refusal:
        return PlainTextResponse(str(refusal), refusal.status, {"WWW-Authenticate": 'Basic realm="GitHub"'})
    return (
        _push(repo, token, request, body) if token and service == PUSH else _run_backend(repo, request, body)
    )


def _rest(request: Request) -> str:
    return str(request.scope["path"]).split("/", 3)[3]


def admit(site: Site, request: Request, *, writes: bool) -> tuple[Repo, Token | None]:
    """Raises Refusal."""
    names = request.path_params["owner"], request.path_params["repo"]
    repo = site.find_repo(*names) or site.find_moved(*names)
    if repo and not repo.private and not writes and "authorization" not in request.headers:
        return repo, None
    token = _token(site, request)
    repo = found(repo)
    token.require(repo, "contents", "write" if writes else "read")
    return repo, token


def _token(site: Site, request: Request) -> Token:
    scheme, _, encoded = request.headers.get("authorization", "").partition(" ")
    try:
        user, _, password = base64.b64decode(encoded).decode().partition(":")
    except ValueError as error:
        raise Refusal(401, "Bad credentials") from error
    if (scheme.lower(), user) != ("basic", "x-access-token"):
        raise Refusal(401, "Invalid username or token.")
    return live_token(site, password)


def _push(repo: Repo, token: Token, request: Request, body: bytes) -> Response:
    pusher = token.installation.app.login
    with repo.site.lock:
        heads, pack = _read_push(body)
        if pack and any(map(repo.branch_rules.protects, heads)):
            # Some rules are about the commits.
            repo.git.run("unpack-objects", "-q", stdin=pack)
        refusals = [
            f"refs/heads/{branch} {reason}"
            for branch, head in heads.items()
            if (reason := repo.push_refusal(branch, head))
        ]
        response = _run_backend(
            repo,
            request,
            body,
            REMOTE_USER=pusher,
            PLAYGROUND_REFUSALS="\n".join(refusals),
            PLAYGROUND_MAY_CHANGE_WORKFLOWS="yes" if grants(token.permissions, "workflows", "write") else "",
        )
        if body:
            repo.notice_push(pusher)
    return response


def _read_push(body: bytes) -> tuple[dict[str, str], bytes]:
    """A push is one length-prefixed line for each ref, then a zero length, then the pack."""
    heads = {}
    at = 0
    while length := int(body[at : at + 4] or b"0", 16):
        if command := PUSHED_BRANCH.match(body[at + 4 : at + length]):
            heads[command[2].decode()] = command[1].decode()
        at += length
    return heads, body[at + 4 :]


def _run_backend(repo: Repo, request: Request, body: bytes, **variables: str) -> Response:
    environment = git_environment(
        GIT_PROJECT_ROOT=str(repo.git.path.parent),
        GIT_HTTP_EXPORT_ALL="1",
        GIT_PROTOCOL=request.headers.get("git-protocol", ""),
        PATH_INFO=f"/{repo.git.path.name}/{_rest(request)}",
        REQUEST_METHOD=request.method,
        QUERY_STRING=request.scope["query_string"].decode(),
        CONTENT_TYPE=request.headers.get("content-type", ""),
        CONTENT_LENGTH=str(len(body)),
        HTTP_CONTENT_ENCODING=request.headers.get("content-encoding", ""),
        **variables,
    )
    reply = subprocess.run(["git", "http-backend"], input=body, env=environment, capture_output=True).stdout
    head, _, content = reply.partition(b"\r\n\r\n")
    headers = dict(BytesHeaderParser().parsebytes(head).items())
    return Response(content, int(headers.pop("Status", "200")[:3]), headers)
