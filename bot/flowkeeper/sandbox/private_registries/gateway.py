"""Takes a sandbox's requests to the private registries, and adds the credential to those for packages."""

import asyncio
import json
import ssl
import zlib
from base64 import b64decode
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from functools import partial
from http import HTTPStatus

import h11
import httpx
from anyio import BrokenResourceError, EndOfStream

from flowkeeper.caching import cached_property
from flowkeeper.definitions.private_registry import (
    LOCAL_HOSTS,
    PrivateRegistry,
    RegistryServer,
    split_address,
)
from flowkeeper.message import Message
from flowkeeper.sandbox.network import AddressGuard, Allowance
from flowkeeper.sandbox.private_registries import PLACEHOLDER, REFUSALS
from flowkeeper.sandbox.private_registries.certificates import BUNDLE_VARIABLES, Authority, trusted_bundle
from flowkeeper.sandbox.private_registries.connection import InstallerConnection
from flowkeeper.sandbox.private_registries.echoes import Echoed, EchoFilter, gunzipped
from flowkeeper.sandbox.private_registries.reads import is_package_read
from flowkeeper.sandbox.private_registries.sign_in import listing_status
from flowkeeper.sandbox.private_registries.upstream import (
    addresses_of,
    client_context,
    request_to,
    transport_to,
    why_unreachable,
)
from flowkeeper.sandbox.relay import Handler, Streams
from flowkeeper.sandbox.shell import Shell

# No others go with a credential: some change the method or the path, and a range would cut an echo in two.
REQUEST_HEADERS = {b"accept", b"user-agent", b"if-none-match", b"if-modified-since", b"cache-control"}
# Nor do others come back, such as a session's cookie.
RESPONSE_HEADERS = {
    b"content-type", b"content-length", b"content-disposition", b"location", b"etag", b"last-modified",
    b"date", b"cache-control", b"retry-after", b"x-checksum-sha1", b"x-checksum-md5",
}  # fmt: skip
HOP_HEADERS = {b"host", b"connection", b"keep-alive", b"upgrade", b"expect", b"te", b"transfer-encoding"}
MAX_CONFIG_BYTES = 100_000
_BROKEN = (BrokenResourceError, EndOfStream, h11.ProtocolError, httpx.HTTPError, httpx.InvalidURL, ValueError)


@dataclass
class RegistryReads:
    """What one job's requests to one registry came to."""

    # Of the requests that had the credential.
    statuses: set[int] = field(default_factory=set)
    # Why one got no answer, or only the server's error.
    fault: Message | None = None
    # The last read that the registry, or the address rules, turned away because it had no credential.
    unlisted: str = ""

    @property
    def has_served(self) -> bool:
        return any(status < HTTPStatus.BAD_REQUEST for status in self.statuses)


def no_credential(registry: PrivateRegistry) -> Message:
    return Message(
        "The credential for {url} is empty. Check the name of the variable or secret that"
        " `private_registries` takes it from.",
        registry.url,
    )


def is_down(status: int) -> bool:
    return status >= HTTPStatus.INTERNAL_SERVER_ERROR or status == HTTPStatus.TOO_MANY_REQUESTS


def registry_down(registry: PrivateRegistry, status: int) -> Message:
    return Message(
        "The registry {url} is down or busy ({status}). Check that it is up, and try again.",
        registry.url,
        status,
    )


class RegistryGateway:
    """One job's, for the registries that it may use."""

    def __init__(self, registries: Sequence[PrivateRegistry], env: Mapping[str, str]) -> None:
        # Where one address lies under another, the nearer one's credential is meant.
        self._registries = sorted(registries, key=lambda each: -len(each.url))
        self._env = env
        self.servers = {(server.host, server.port): server for each in registries for server in each.servers}
        self.reads: defaultdict[str, RegistryReads] = defaultdict(RegistryReads)
        self._authority = Authority()
        self._tls = self._authority.server_context({host for host, _ in self.servers})

    @cached_property
    def bundle(self) -> bytes:
        """All the authorities that a sandbox is to trust."""
        return self._authority.pem + trusted_bundle(self._env)

    @cached_property
    def _trust(self) -> ssl.SSLContext:
        return client_context(trusted_bundle())

    def be_trusted_by(self, shell: Shell) -> dict[str, str]:
        """The variables that its programs then need."""
        shell.write(path := f"{shell.scratch}/authorities.pem", self.bundle)
        return dict.fromkeys(BUNDLE_VARIABLES, path)

    def try_credentials(self) -> None:
        """Notes in `reads` those that are empty or refused. A registry that is down may not be needed."""

        async def attempt(registry: PrivateRegistry) -> None:
            if not registry.secret:
                self.reads[registry.url].fault = no_credential(registry)
                return
            with suppress(httpx.TransportError):
                if (status := await listing_status(registry)) == HTTPStatus.UNAUTHORIZED:
                    self.reads[registry.url].statuses.add(status)

        async def attempt_all() -> None:
            await asyncio.gather(*map(attempt, self._registries))

        asyncio.run(attempt_all())

    def on_loopback(self, allowance: Allowance, guard: AddressGuard) -> dict[int, Handler]:
        """By port, the registries on this machine, which a sandbox looks for on its own loopback."""
        local = [
            server
            for server in self.servers.values()
            if server.host in LOCAL_HOSTS and allowance.covers(server.host)
        ]
        return {server.port: partial(self.serve, server, allowance, guard) for server in local}

    async def serve(
        self, server: RegistryServer, allowance: Allowance, guard: AddressGuard, client: Streams
    ) -> None:
        with suppress(*_BROKEN):
            connection = await InstallerConnection.accept(
                client, self._tls if server.scheme == "https" else None
            )
            addresses = await addresses_of(server)
            is_open = all(guard.permits(server.host, each) for each in addresses)
            is_open = is_open if addresses else guard.permits_unknown(server.host)
            # On one connection, a server could take an unread body as the start of the next request.
            async with (
                transport_to(server, addresses, self._trust) as signed_in,
                transport_to(server, addresses, self._trust) as anonymous,
            ):
                async for request in connection.requests():
                    registry = self._registry_for(server, request)
                    exchange = _Exchange(server, connection, signed_in if registry else anonymous, request)
                    if registry:
                        await exchange.read(registry, self.reads[registry.url])
                    else:
                        await exchange.pass_on(is_open, allowance, self._note_unlisted)

    def _registry_for(self, server: RegistryServer, request: h11.Request) -> PrivateRegistry | None:
        asked = server, request.method.decode(), request.target.decode()
        return next((each for each in self._registries if is_package_read(each, *asked)), None)

    def _note_unlisted(self, exchange: "_Exchange") -> None:
        # npm asks for its own routes in passing, and does without them.
        if exchange.method == "GET" and "/-/npm/" not in exchange.target:
            for each in self._registries:
                if exchange.server in each.servers:
                    self.reads[each.url].unlisted = (
                        exchange.server.url + exchange.target.partition("?")[0][:200]
                    )


@dataclass(frozen=True)
class _Exchange:
    server: RegistryServer
    connection: InstallerConnection
    transport: httpx.AsyncHTTPTransport
    request: h11.Request

    @property
    def method(self) -> str:
        return self.request.method.decode()

    @property
    def target(self) -> str:
        return self.request.target.decode()

    async def read(self, registry: PrivateRegistry, reads: RegistryReads) -> None:
        """With the credential, and without any body."""
        try:
            if registry.secret:
                await self._read(registry, reads)
                return
            reads.fault = no_credential(registry)
        except httpx.TransportError as error:
            reads.fault = why_unreachable(registry.url, error)
        except (Echoed, zlib.error):
            reads.fault = Message(
                "An answer of the registry {url} was withheld, since it held the credential or could not be"
                " searched for it. Use a token that no page or package of the registry holds.",
                registry.url,
            )
        if not self.connection.has_responded:
            # Installers would spend minutes on trying a 502 again.
            await self.connection.say(HTTPStatus.FAILED_DEPENDENCY, reads.fault)

    async def _read(self, registry: PrivateRegistry, reads: RegistryReads) -> None:
        is_cargo_config = (
            registry.kind == "cargo" and self.target == f"{split_address(registry.url)[1]}config.json"
        )
        wanted = {b"accept", b"user-agent"} if is_cargo_config else REQUEST_HEADERS
        headers = [(name, value) for name, value in self.request.headers if name in wanted]
        headers += [(b"authorization", registry.authorization.encode()), (b"accept-encoding", b"identity")]
        request = request_to(self.server, self.method, self.request.target, headers)
        async with aclosing(await self.transport.handle_async_request(request)) as response:
            status, echoes = response.status_code, EchoFilter(registry)
            reads.statuses.add(status)
            if is_down(status):
                reads.fault = registry_down(registry, status)
            kept = [(name.lower(), value) for name, value in response.headers.raw]
            kept = [(name, value) for name, value in kept if name in RESPONSE_HEADERS]
            if status >= HTTPStatus.BAD_REQUEST:
                # An error page is where a request is most often quoted, in any encoding.
                await self.connection.say(status, f"{registry.url} answered {status}.")
                return
            echoes.check(b"\n".join(value for _, value in kept))
            body, encoding = (
                response.aiter_raw(),
                response.headers.get("content-encoding", "identity").lower(),
            )
            if encoding == "gzip" and self.target.endswith((".tgz", ".tar.gz")):
                # Some servers say this of the archive itself, which must still match its checksum.
                kept.append((b"content-encoding", b"gzip"))
            elif encoding == "gzip":
                body, kept = gunzipped(body), [each for each in kept if each[0] != b"content-length"]
            elif encoding != "identity":
                raise Echoed
            body = echoes.checked(body)
            if is_cargo_config and status == HTTPStatus.OK and self.method == "GET":
                await self.connection.say(status, await _without_login(body), b"application/json")
            else:
                await self.connection.respond(status, kept, body)

    async def pass_on(
        self, is_open: bool, allowance: Allowance, note_refusal: Callable[["_Exchange"], None]
    ) -> None:
        """With no credential, and under the rules for any other host.

        A refusal is noted first, since the installer may end as soon as it hears of it.
        """
        if not is_open:
            note_refusal(self)
            refusal = (
                f"The sandbox may only read packages from {self.server.url}, under the listed addresses."
            )
            await self.connection.say(HTTPStatus.FORBIDDEN, refusal)
            return
        given = self.request.headers
        headers = [(name, value) for name, value in given if name not in HOP_HEADERS and not _is_ours(value)]
        has_body = any(name in (b"content-length", b"transfer-encoding") for name, _ in given)
        body = self.connection.body() if has_body else None
        request = request_to(self.server, self.method, self.request.target, headers, body)
        async with aclosing(await self.transport.handle_async_request(request)) as response:
            allowance.note_reached(self.server.host)
            if response.status_code in REFUSALS:
                note_refusal(self)
            kept = [(name, value) for name, value in response.headers.raw if name.lower() not in HOP_HEADERS]
            await self.connection.respond(response.status_code, kept, response.aiter_raw())


def _is_ours(value: bytes) -> bool:
    """A server may turn the placeholder away where it would serve a stranger."""
    with suppress(ValueError):
        value = b64decode(value.removeprefix(b"Basic ")) if value.startswith(b"Basic ") else value
    return PLACEHOLDER.encode() in value


async def _without_login(body: AsyncIterator[bytes]) -> str:
    """Told `auth-required`, Cargo stops unless it has a token of its own."""
    content = b""
    async for piece in body:
        content = (content + piece)[:MAX_CONFIG_BYTES]
    with suppress(ValueError, TypeError):
        return json.dumps(json.loads(content) | {"auth-required": False})
    return content.decode(errors="replace")
