"""Tries a registry's credential, without an installer."""

from contextlib import aclosing

import httpx

from flowkeeper.definitions.private_registry import PrivateRegistry, split_address
from flowkeeper.sandbox.private_registries import upstream
from flowkeeper.sandbox.private_registries.certificates import trusted_bundle

# A listing that an installer could ask for. It need not exist.
LISTINGS = {
    "python": "flowkeeper-doctor/",
    "npm": "{scope}flowkeeper-doctor",
    "go": "example.com/flowkeeper-doctor/@v/list",
    "cargo": "config.json",
    "maven": "com/example/flowkeeper-doctor/maven-metadata.xml",
}
TIMEOUT = httpx.Timeout(15)


async def listing_status(registry: PrivateRegistry, *, signs_in: bool = True) -> int:
    """Raises httpx.TransportError."""
    server, path = split_address(registry.url)
    path += LISTINGS[registry.kind].format(scope="".join(f"{name}%2f" for name in registry.names[:1]))
    headers = [(b"authorization", registry.authorization.encode())] if signs_in else []
    request = upstream.request_to(server, "GET", path.encode(), headers, timeout=TIMEOUT)
    addresses, trust = await upstream.addresses_of(server), upstream.client_context(trusted_bundle())
    async with (
        upstream.transport_to(server, addresses, trust) as transport,
        aclosing(await transport.handle_async_request(request)) as response,
    ):
        return response.status_code
