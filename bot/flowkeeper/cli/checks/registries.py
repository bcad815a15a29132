"""The operator's private registries: whether each answers, and takes its credential."""

import asyncio
from collections.abc import Iterator
from http import HTTPStatus

import httpx

from flowkeeper.cli.checks.context import Context, Diagnosis, Verdict
from flowkeeper.definitions.private_registry import PrivateRegistry
from flowkeeper.runner.private_packages import refused_credential
from flowkeeper.sandbox.private_registries import REFUSALS, upstream
from flowkeeper.sandbox.private_registries.gateway import is_down, no_credential, registry_down
from flowkeeper.sandbox.private_registries.sign_in import listing_status


def private_registries(context: Context) -> Iterator[Diagnosis]:
    for registry in context.settings.private_registries:
        verdict, text = _judge(registry)
        yield Diagnosis(verdict, "registry", text)
        if not registry.repositories:
            text = f"{registry.url} has no `repositories`, so local commands use it, but the service won't."
            yield Diagnosis("note", "registry", text)


def _judge(registry: PrivateRegistry) -> tuple[Verdict, str]:
    url = registry.url
    if not registry.secret:
        return "FAIL", no_credential(registry)
    try:
        signed_in = asyncio.run(listing_status(registry))
        stranger = asyncio.run(listing_status(registry, signs_in=False))
    except httpx.TransportError as error:
        return "FAIL", upstream.why_unreachable(url, error)
    if signed_in in REFUSALS:
        return "FAIL", refused_credential(registry, signed_in)
    if is_down(signed_in):
        return "FAIL", registry_down(registry, signed_in)
    if registry.kind == "cargo" and signed_in == HTTPStatus.NOT_FOUND:
        return "FAIL", f"{url} has no config.json. Give the address of a sparse index."
    if signed_in == stranger:
        return "note", f"{url} answers a stranger in the same way, so only an install can try its credential."
    return "ok", f"{url} takes its credential"
