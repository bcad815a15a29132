"""The operator's private registries: whether each answers, and takes its credential."""

import asyncio
from collections.abc import Iterator
from contextlib import aclosing
from http import HTTPStatus

import httpx

from flowkeeper.cli.checks.context import Context, Finding, Verdict
from flowkeeper.definitions.private_registry import PrivateRegistry, split_address
from flowkeeper.runner.private_packages import REFUSALS, refused_credential
from flowkeeper.sandbox.private_registries import upstream
from flowkeeper.sandbox.private_registries.certificates import trusted_bundle
from flowkeeper.sandbox.private_registries.gateway import no_credential

# A listing that an installer could ask for. It need not exist.
LISTINGS = {
    "python": "flowkeeper-doctor/",
    "npm": "{scope}flowkeeper-doctor",
    "go": "example.com/flowkeeper-doctor/@v/list",
    "cargo": "config.json",
    "maven": "com/example/flowkeeper-doctor/maven-metadata.xml",
}


def private_registries(context: Context) -> Iterator[Finding]:
    for registry in context.settings.private_registries:
        verdict, text = _judge(registry)
        yield Finding(verdict, "registry", text)
        if not registry.repositories:
            text = f"{registry.url} has no `repositories`, so local commands use it, but the service won't."
            yield Finding("note", "registry", text)


def _judge(registry: PrivateRegistry) -> tuple[Verdict, str]:
    url = registry.url
    if not registry.secret:
        return "FAIL", no_credential(registry)
    try:
        signed_in, stranger = asyncio.run(_statuses(registry))
    except httpx.TransportError as error:
        return "FAIL", upstream.why_unreachable(url, error)
    if signed_in in REFUSALS:
        return "FAIL", refused_credential(registry, signed_in)
    if signed_in >= HTTPStatus.INTERNAL_SERVER_ERROR:
        return "FAIL", f"{url} answered {signed_in}. Check that the registry is up."
    if registry.kind == "cargo" and signed_in == HTTPStatus.NOT_FOUND:
        return "FAIL", f"{url} has no config.json. Give the address of a sparse index."
    if signed_in == stranger:
        return "note", f"{url} answers a stranger in the same way, so only an install can try its credential."
    return "ok", f"{url} takes its credential"


async def _statuses(registry: PrivateRegistry) -> list[int]:
    """With the credential, and without."""
    site, path = split_address(registry.url)
    path += LISTINGS[registry.kind].format(scope="".join(f"{name}%2f" for name in registry.names[:1]))
    trust, statuses = upstream.client_context(trusted_bundle()), []
    async with upstream.transport_to(site, await upstream.addresses_of(site), trust) as transport:
        for headers in [(b"authorization", registry.authorization.encode())], []:
            request = upstream.request_to(site, "GET", path.encode(), headers, timeout=httpx.Timeout(15))
            async with aclosing(await transport.handle_async_request(request)) as response:
                statuses.append(response.status_code)
    return statuses
