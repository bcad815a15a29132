"""The host's own requests to a registry."""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress

import httpx

from flowkeeper.definitions.private_registry import LOCAL_HOSTS, RegistryServer
from flowkeeper.message import Message
from flowkeeper.sandbox.machine_proxy import machine_proxy

Headers = Sequence[tuple[bytes, bytes]]
TIMEOUT = httpx.Timeout(300, connect=10)


def client_context(bundle: bytes) -> ssl.SSLContext:
    return ssl.create_default_context(cadata=bundle.decode())


async def addresses_of(server: RegistryServer) -> list[str]:
    with suppress(OSError, UnicodeError):
        found = await asyncio.get_running_loop().getaddrinfo(server.host, None, type=socket.SOCK_STREAM)
        return [str(address) for *_, (address, *_) in found]
    return []


def transport_to(
    server: RegistryServer, addresses: list[str], trust: ssl.SSLContext
) -> httpx.AsyncHTTPTransport:
    """Unlike a client, it keeps no cookie and follows no redirect."""
    proxy = (
        None
        if server.host in LOCAL_HOSTS
        else machine_proxy(server.scheme, server.host, server.port, addresses)
    )
    return httpx.AsyncHTTPTransport(verify=trust, proxy=proxy.url if proxy else None)


def request_to(
    server: RegistryServer,
    method: str,
    target: bytes,
    headers: Headers,
    body: AsyncIterator[bytes] | None = None,
    timeout: httpx.Timeout = TIMEOUT,
) -> httpx.Request:
    url = httpx.URL(server.url).copy_with(raw_path=target)
    return httpx.Request(
        method, url, headers=headers, content=body, extensions={"timeout": timeout.as_dict()}
    )


def why_unreachable(url: str, error: httpx.TransportError) -> Message:
    """Never the error's own text, which may quote a header."""
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return Message(
            "The registry {url} has a certificate that this machine doesn't accept. If your company issued"
            " it, add the company's authority to the system's certificates, or to SSL_CERT_FILE.",
            url,
        )
    return Message(
        "The registry {url} could not be reached ({error}). Check its address in `private_registries`, and"
        " that it is up.",
        url,
        type(error).__name__,
    )
