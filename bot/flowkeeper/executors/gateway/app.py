"""The ASGI app: who may call, what they may ask for, and whether there is anything left to spend."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol
from weakref import WeakValueDictionary

from starlette import routing
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Receive, Scope, Send

from flowkeeper.engine.protocol import Route, Usage
from flowkeeper.executors.clouds.errors import unknown_model
from flowkeeper.executors.gateway.addresses import family
from flowkeeper.executors.gateway.clouds import for_cloud
from flowkeeper.executors.gateway.endpoints import (
    ENDPOINTS,
    Endpoint,
    caller_token,
    hides_usage,
    upstream_request,
)
from flowkeeper.executors.gateway.meter import Meter
from flowkeeper.executors.gateway.refusals import CallRefused, error_response
from flowkeeper.executors.gateway.relay import ProviderFailure, Relay
from flowkeeper.executors.gateway.request_policy import vetted
from flowkeeper.executors.providers import provider_of

MAX_REQUEST_BYTES = 32_000_000
NOT_AN_ENDPOINT = "The gateway passes on only model calls, in the protocol of this stage's provider."


class ModelGrant(Protocol):
    """What a token may do. The methods may block."""

    @property
    def job(self) -> str:
        """Tokens that spend from one allowance have the same."""

    @property
    def route(self) -> Route: ...

    @property
    def web_search(self) -> bool: ...

    def refusal(self) -> str | None:
        """Why no more may be spent."""

    def record(self, usage: Usage, /) -> None:
        """Adds one call's usage."""


def _ignore(failure: ProviderFailure) -> None:
    pass


def gateway_app(
    grant_for: Callable[[str], ModelGrant | None], watch: Callable[[ProviderFailure], None] = _ignore
) -> ASGIApp:
    """`grant_for` may block. `watch` hears of each paid call that the provider failed, and must not block."""
    locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
    routes = [routing.Route(each.own_path, _EndpointApp(each, grant_for, watch, locks)) for each in ENDPOINTS]
    return routing.Router(routes, redirect_slashes=False, default=error_response(404, NOT_AN_ENDPOINT))


@dataclass
class _EndpointApp:
    endpoint: Endpoint
    grant_for: Callable[[str], ModelGrant | None]
    watch: Callable[[ProviderFailure], None]
    # By job, and shared by all the endpoints.
    locks: WeakValueDictionary[str, asyncio.Lock]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            with suppress(ClientDisconnect):
                await self._serve(Request(scope, receive), send)
        except CallRefused as refused:
            await error_response(refused.status, str(refused))(scope, receive, send)

    async def _serve(self, request: Request, send: Send) -> None:
        endpoint, token = self.endpoint, caller_token(request.headers, request.query_params)
        # A call's cost is known only at its end, so calls side by side could each overspend.
        async with self.locks.setdefault((await self._grant(token)).job, asyncio.Lock()):
            # The job may have ended while this call waited.
            grant = await self._grant(token)
            if request.method != "POST" or endpoint.family != family(grant.route):
                raise CallRefused(NOT_AN_ENDPOINT, 404)
            content = await _content(request)
            body = await asyncio.to_thread(vetted, content, endpoint.family, grant.web_search)
            if reason := await asyncio.to_thread(grant.refusal):
                raise CallRefused(reason)
            route, headers, query = grant.route, request.headers, request.query_params
            upstream = await asyncio.to_thread(upstream_request, endpoint, route, body, headers, query)
            key, not_found = route.key, None
            if provider_of(route.model).is_cloud:
                upstream, key = await asyncio.to_thread(for_cloud, upstream, endpoint, route)
                not_found = unknown_model(route)
            relay = Relay(
                key=key,
                meter=Meter(endpoint, grant.route, content),
                record=grant.record if endpoint.flavor else None,
                watch=self.watch if endpoint.flavor else _ignore,
                drop_usage=hides_usage(endpoint, body),
                send=send,
                not_found=not_found,
            )
            await relay.run(upstream)

    async def _grant(self, token: str) -> ModelGrant:
        grant = await asyncio.to_thread(self.grant_for, token) if token else None
        if grant is None:
            raise CallRefused("The gateway doesn't know this token, or its stage has ended.", 401)
        return grant


async def _content(request: Request) -> bytes:
    too_large = CallRefused(f"The request is over the gateway's limit of {MAX_REQUEST_BYTES:,} bytes.", 413)
    if int(request.headers.get("content-length", 0)) > MAX_REQUEST_BYTES:
        raise too_large
    content = bytearray()
    async for chunk in request.stream():
        content += chunk
        if len(content) > MAX_REQUEST_BYTES:
            raise too_large
    return bytes(content)
