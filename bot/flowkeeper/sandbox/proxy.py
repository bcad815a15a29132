"""A sandbox's only way out: an HTTP proxy on the host that dials only the addresses that it has checked."""

import asyncio
import re
import socket
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from urllib.parse import urlsplit

from flowkeeper.sandbox.network import AddressGuard, Allowance, host_name
from flowkeeper.sandbox.relay import Streams, relay

CONNECT_SECONDS = 10
HEAD_SECONDS = 60
HOST = re.compile(r"[a-z0-9_.:-]{1,253}")
REPLACED_HEADERS = (b"host:", b"connection:", b"keep-alive:", b"proxy-")


class Refusal(Exception):
    def __init__(self, status: HTTPStatus, reason: str) -> None:
        head = f"HTTP/1.1 {status.value} {status.phrase}\r\nContent-Length: {len(reason) + 1}\r\n"
        self.response = f"{head}Connection: close\r\n\r\n{reason}\n".encode()


@dataclass(frozen=True)
class Request:
    host: str
    port: int
    # What to send on. None for a tunnel.
    head: bytes | None


def parse_request(head: bytes) -> Request:
    first, *headers = head.removesuffix(b"\r\n\r\n").split(b"\r\n")
    try:
        method, target, version = first.decode("ascii").split(" ")
        url = urlsplit(f"//{target}" if method == "CONNECT" else target)
        host, port = host_name(url.netloc), url.port
        if not HOST.fullmatch(host) or (method != "CONNECT" and url.scheme != "http"):
            raise ValueError(target)
    except ValueError:
        raise Refusal(HTTPStatus.BAD_REQUEST, "This proxy takes CONNECT, or a full http:// URL.") from None
    if method == "CONNECT":
        return Request(host, port or 443, None)
    path = (url.path or "/") + (f"?{url.query}" if url.query else "")
    # One request to a connection, since the client's next may be for another host.
    start = f"{method} {path} {version}\r\nHost: {url.netloc.rpartition('@')[2]}\r\nConnection: close"
    kept = [header for header in headers if not header.lower().startswith(REPLACED_HEADERS)]
    return Request(host, port or 80, b"\r\n".join([start.encode(), *kept, b"", b""]))


class Proxy:
    def __init__(self, allowance: Allowance, guard: AddressGuard) -> None:
        self._allowance = allowance
        self._guard = guard

    async def handle(self, client: Streams) -> None:
        reader, writer = client
        head = await asyncio.wait_for(reader.readuntil(b"\r\n\r\n"), HEAD_SECONDS)
        try:
            request = parse_request(head)
            server = await self._dial(request.host, request.port)
        except Refusal as refusal:
            writer.write(refusal.response)
            return
        if request.head is None:
            writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        else:
            server[1].write(request.head)
        await relay(client, server)

    async def _dial(self, host: str, port: int) -> Streams:
        # The name is judged before it is looked up: a look-up alone can carry data out.
        if not self._allowance.covers(host):
            raise self._forbid(host, "it isn't under `hosts` in .github/flowkeeper.yml")
        try:
            found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            raise Refusal(HTTPStatus.BAD_GATEWAY, f"{host} could not be looked up.") from None
        addresses = [address for *_, (address, *_) in found if self._guard.permits(host, str(address))]
        if not addresses:
            raise self._forbid(host, "its address is private, and FLOWKEEPER_PRIVATE_HOSTS doesn't list it")
        for address in addresses:
            with suppress(OSError):
                streams = await asyncio.wait_for(asyncio.open_connection(str(address), port), CONNECT_SECONDS)
                self._allowance.note_reached(host)
                return streams
        raise Refusal(HTTPStatus.BAD_GATEWAY, f"{host} did not answer on port {port}.")

    def _forbid(self, host: str, reason: str) -> Refusal:
        self._allowance.note_refused(host, reason)
        return Refusal(HTTPStatus.FORBIDDEN, f"The sandbox may not reach {host}: {reason}.")
