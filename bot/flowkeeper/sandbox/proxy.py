"""A sandbox's only way out: an HTTP proxy on the host that reaches only the hosts that it has checked."""

import asyncio
import base64
import re
import secrets
import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http import HTTPStatus
from ssl import SSLCertVerificationError
from typing import TYPE_CHECKING

from flowkeeper.sandbox.machine_proxy import MachineProxy, machine_proxy
from flowkeeper.sandbox.network import AddressGuard, Allowance
from flowkeeper.sandbox.proxy_requests import END, Refusal, Request, parse_request, without_hop_headers
from flowkeeper.sandbox.relay import Streams, copy, relay, serving

if TYPE_CHECKING:
    from flowkeeper.sandbox.private_registries.gateway import RegistryGateway

CONNECT_SECONDS = 10
HEAD_SECONDS = 60
ESTABLISHED = b"HTTP/1.1 200 Connection established" + END
_STATUS = re.compile(rb"HTTP/\d\.\d (\d{3})")


class Proxy:
    def __init__(
        self,
        allowance: Allowance,
        guard: AddressGuard,
        login: str = "",
        gateway: "RegistryGateway | None" = None,
    ) -> None:
        self._gateway = gateway
        self._allowance = allowance
        self._guard = guard
        self._login = base64.b64encode(login.encode())
        # Behind a proxy, each failed look-up may take a resolver's whole timeout.
        self._unknown: set[str] = set()

    async def handle(self, client: Streams) -> None:
        head = await asyncio.wait_for(client[0].readuntil(END), HEAD_SECONDS)
        try:
            if self._login not in head:
                raise Refusal(HTTPStatus.PROXY_AUTHENTICATION_REQUIRED, "This proxy is Flowkeeper's own.")
            await self._carry(parse_request(head), client)
        except Refusal as refusal:
            client[1].write(refusal.response)

    async def _carry(self, request: Request, client: Streams) -> None:
        host = request.host
        # The name is judged before it is looked up: a look-up alone can carry data out.
        if not self._allowance.covers(host):
            raise self._forbid(host, "it isn't under `hosts` in .github/flowkeeper.yml")
        if (
            request.is_tunnel
            and self._gateway
            and (server := self._gateway.servers.get((host, request.port)))
        ):
            client[1].write(ESTABLISHED)
            return await self._gateway.serve(server, self._allowance, self._guard, client)
        found = await self._look_up(host)
        permitted = [address for address in found if self._guard.permits(host, address)]
        if proxy := machine_proxy(request.scheme, host, request.port, found):
            # That proxy picks among the addresses, so each must pass.
            is_permitted = permitted == found if found else self._guard.permits_unknown(host)
            if not found:
                self._unknown.add(host)
        elif found:
            is_permitted = bool(permitted)
        else:
            raise self._fail(request, "its name could not be looked up")
        if not is_permitted:
            raise self._forbid(host, "its address is private, and FLOWKEEPER_PRIVATE_HOSTS doesn't list it")
        return await (
            self._pass_on(request, proxy, client) if proxy else self._dial(request, permitted, client)
        )

    async def _look_up(self, host: str) -> list[str]:
        if host not in self._unknown:
            with suppress(OSError, UnicodeError):
                found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
                return [str(address) for *_, (address, *_) in found]
        return []

    async def _dial(self, request: Request, addresses: list[str], client: Streams) -> None:
        for address in addresses:
            try:
                server = await asyncio.wait_for(
                    asyncio.open_connection(address, request.port), CONNECT_SECONDS
                )
            except OSError:
                continue
            self._allowance.note_reached(request.host)
            if request.is_tunnel:
                client[1].write(ESTABLISHED)
            else:
                server[1].write(request.for_server())
            return await relay(client, server)
        raise self._fail(request, f"it did not answer on port {request.port}")

    async def _pass_on(self, request: Request, proxy: MachineProxy, client: Streams) -> None:
        """Only the one request goes on. The machine's proxy would take a second for any host, unchecked."""
        body = request.body(client[0])
        try:
            server = await asyncio.wait_for(proxy.connect(), CONNECT_SECONDS)
        except SSLCertVerificationError:
            reason = f"the proxy in {proxy.variable} has a certificate that this machine doesn't trust"
            raise self._fail(request, reason) from None
        except (OSError, ValueError):
            raise self._fail(request, f"the proxy in {proxy.variable} did not answer") from None
        with closing(server[1]):
            server[1].write(request.for_proxy(proxy.login))
            async for piece in body:
                server[1].write(piece)
                await server[1].drain()
            head = await server[0].readuntil(END)
            status = int(found[1]) if (found := _STATUS.match(head)) else HTTPStatus.BAD_GATEWAY
            if status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
                raise self._fail(request, f"the proxy in {proxy.variable} wants a valid name and password")
            if request.is_tunnel and status // 100 != 2:
                raise self._fail(request, f"the proxy in {proxy.variable} answered {status}")
            self._allowance.note_reached(request.host)
            if request.is_tunnel:
                client[1].write(ESTABLISHED)
                await relay(client, server)
                return
            if status >= HTTPStatus.BAD_REQUEST and proxy.login:
                # A proxy's own error page may quote the request, with its password.
                raise Refusal(status, f"{request.host} or the proxy in {proxy.variable} answered {status}.")
            first, *headers = head.removesuffix(END).split(b"\r\n")
            client[1].write(b"\r\n".join([first, *without_hop_headers(headers)]) + END)
            await copy(server[0], client[1])

    def _forbid(self, host: str, reason: str) -> Refusal:
        self._allowance.note_refused(host, reason)
        return Refusal(HTTPStatus.FORBIDDEN, f"The sandbox may not reach {host}: {reason}.")

    def _fail(self, request: Request, reason: str) -> Refusal:
        self._allowance.note_refused(request.host, reason)
        return Refusal(HTTPStatus.BAD_GATEWAY, f"{request.host} could not be reached: {reason}.")


@contextmanager
def proxy_for_host(allowance: Allowance, guard: AddressGuard) -> Iterator[str]:
    """Its URL, for the host's own requests to addresses that a repository names."""
    # Other accounts share the loopback.
    login = f"flowkeeper:{secrets.token_hex()}"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        with serving(listener, Proxy(allowance, guard, login).handle):
            yield f"http://{login}@127.0.0.1:{port}"
