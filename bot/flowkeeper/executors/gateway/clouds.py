"""Puts a call to a cloud, which serves a maker's protocol at its own paths and with its own credentials."""

import base64
import json
from collections.abc import AsyncIterator
from urllib.parse import quote

import httpx

from flowkeeper.engine.protocol import Route
from flowkeeper.executors.clouds import credentials
from flowkeeper.executors.clouds.locations import (
    aws_region,
    cloud_url,
    google_location,
    google_project,
    is_claude,
)
from flowkeeper.executors.gateway.addresses import model_name
from flowkeeper.executors.gateway.endpoints import Endpoint, Json
from flowkeeper.executors.gateway.refusals import CallRefused
from flowkeeper.executors.providers import provider_name

AWS_STREAM = "application/vnd.amazon.eventstream"
# By Bedrock's name for an error within a stream: Anthropic's.
_LATE_ERRORS = {"throttlingException": "rate_limit_error", "validationException": "invalid_request_error"}


def for_cloud(request: httpx.Request, endpoint: Endpoint, route: Route) -> tuple[httpx.Request, str]:
    """Takes the request as its maker would. Also gives the secret that it then holds. Raises CallRefused."""
    if endpoint.flavor is None:
        raise CallRefused("The gateway doesn't count tokens at a cloud.", 404)
    build = {"bedrock": _bedrock, "vertex": _vertex, "azure": _azure}[provider_name(route.model)]
    try:
        return build(request, endpoint, route)
    except credentials.NoCredential as error:
        # Not a 401, whose words a client doesn't show.
        raise CallRefused(error.message, 502 if error.retryable else 400) from None


def _azure(request: httpx.Request, endpoint: Endpoint, route: Route) -> tuple[httpx.Request, str]:
    token = credentials.azure_token(route)
    request.headers["authorization"] = f"Bearer {token}"
    return request, token


def _vertex(request: httpx.Request, endpoint: Endpoint, route: Route) -> tuple[httpx.Request, str]:
    found = credentials.google_credentials(route)
    headers = {name: request.headers[name] for name in ("anthropic-beta",) if name in request.headers}
    found.apply(headers)
    if is_claude(route.model):
        version, maker, query = "v1", "anthropic", None
        body = _claude_body(request)
        method = "streamRawPredict" if body.get("stream") else "rawPredict"
    else:
        version, maker, query = "v1beta1", "google", request.url.params
        body, method = json.loads(request.content), endpoint.path.rpartition(":")[2]
    place = f"{cloud_url(route)}/{version}/projects/{google_project()}/locations/{google_location()}"
    url = f"{place}/publishers/{maker}/models/{model_name(route)}:{method}"
    return httpx.Request("POST", url, params=query, headers=headers, json=body), found.token


def _bedrock(request: httpx.Request, endpoint: Endpoint, route: Route) -> tuple[httpx.Request, str]:
    if not is_claude(route.model):
        raise CallRefused("Of Bedrock's models, a runner elsewhere can use only Claude. Name one instead.")
    body = _claude_body(request)
    method = "invoke-with-response-stream" if body.pop("stream", False) else "invoke"
    if betas := request.headers.get("anthropic-beta"):
        body["anthropic_beta"] = [beta.strip() for beta in betas.split(",")]
    url = f"{cloud_url(route)}/model/{quote(model_name(route), safe='')}/{method}"
    content, headers = json.dumps(body).encode(), {"content-type": "application/json"}
    if route.key:
        headers["authorization"] = f"Bearer {route.key}"
        return httpx.Request("POST", url, headers=headers, content=content), route.key
    from botocore.auth import SigV4Auth
    from botocore.awsrequest import AWSRequest

    found, signed = credentials.aws_credentials(route), AWSRequest("POST", url, headers, content)
    SigV4Auth(found, "bedrock", aws_region()).add_auth(signed)
    return httpx.Request("POST", url, headers=dict(signed.headers), content=content), found.token or ""


def _claude_body(request: httpx.Request) -> Json:
    """The path names the model. A mark for the cache goes on the last block, where every cloud takes one."""
    body = json.loads(request.content)
    held = {key: value for key, value in body.items() if key not in ("model", "cache_control")}
    match body:
        case {"cache_control": mark, "messages": [*_, {"content": [*_, dict(block)]}]}:
            block.setdefault("cache_control", mark)
    return held | {"anthropic_version": request.headers.get("anthropic-version")}


async def as_server_sent(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """Bedrock wraps each of Anthropic's events in a binary frame."""
    from botocore.eventstream import EventStreamBuffer, ParserError

    frames = EventStreamBuffer()
    async for chunk in chunks:
        frames.add_data(chunk)
        try:
            events = [_event(frame.headers, json.loads(frame.payload)) for frame in frames]
            lines = [f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events]
        except (ParserError, ValueError, LookupError, TypeError):
            raise httpx.DecodingError("The stream can't be read.") from None
        yield "".join(lines).encode()


def _event(headers: dict[str, str], payload: Json) -> Json:
    if kind := headers.get(":exception-type"):
        error = {"type": _LATE_ERRORS.get(kind, "api_error"), "message": payload.get("message", kind)}
        return {"type": "error", "error": error}
    return dict(json.loads(base64.b64decode(payload["bytes"])))
