"""Which of the operator's private registries one job may use, and what to say when that stops its setup."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING

from flowkeeper.caching import cached_property
from flowkeeper.definitions.private_registry import LOCAL_HOSTS, PrivateRegistry
from flowkeeper.engine.protocol import PackageAccess, Spec
from flowkeeper.git.source import Source
from flowkeeper.message import Message
from flowkeeper.runner.installer_settings import placeholder_variables
from flowkeeper.sandbox.errors import SandboxError
from flowkeeper.sandbox.launch import Launcher
from flowkeeper.sandbox.network import Allowance
from flowkeeper.sandbox.private_registries import REFUSALS
from flowkeeper.settings import Settings

if TYPE_CHECKING:
    from flowkeeper.sandbox.private_registries.gateway import RegistryGateway, RegistryReads


@dataclass(frozen=True)
class DeniedRegistry:
    registry: PrivateRegistry
    reason: Message
    # Otherwise the repository isn't even told of it, unless it asks for that host.
    is_listed: bool


@dataclass
class PrivatePackages:
    granted: list[PrivateRegistry] = field(default_factory=list)
    denied: list[DeniedRegistry] = field(default_factory=list)
    # Every sandbox's variables.
    env: dict[str, str] = field(default_factory=dict)
    # Variables from which the project's settings take a login.
    placeholders: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(
        cls, settings: Settings, spec: Spec, repository: Path, source: Source, launcher: Launcher
    ) -> "PrivatePackages":
        packages, package_access = cls(env=launcher.view.env), spec.package_access
        name = (source.name_of(source.site) or "") if source.checkout else package_access.repository
        for registry in settings.private_registries:
            is_listed = registry.lists(name) or bool(source.checkout and not registry.repositories)
            if reason := _why_not(registry, package_access, is_listed, settings):
                packages.denied.append(DeniedRegistry(registry, reason, is_listed))
            else:
                packages.granted.append(registry)
        if any(each.kind == "npm" for each in packages.granted):
            wanted = placeholder_variables(repository, spec.origin)
            packages.placeholders = {name: text for name, text in wanted.items() if name not in packages.env}
        return packages

    @property
    def hides_caches(self) -> bool:
        """The operator's package caches may hold packages of a registry that this job is denied."""
        return bool(self.denied)

    @property
    def key(self) -> list[object]:
        """Jobs may share what setup downloaded only if this is the same. A renewed token changes nothing."""
        shown = {"kind", "url", "downloads", "username", "default", "names"}
        return [[each.model_dump(include=shown) for each in self.granted], self.placeholders]

    @property
    def hosts(self) -> list[str]:
        return sorted({server.host for each in self.granted for server in each.servers})

    @cached_property
    def gateway(self) -> "RegistryGateway | None":
        if not self.granted:
            return None
        # Loaded late, since most jobs have no private registry.
        from flowkeeper.sandbox.private_registries.gateway import RegistryGateway

        return RegistryGateway(self.granted, self.env)

    def forget_reads(self) -> None:
        """What was asked for before setup says nothing about it."""
        if self.gateway:
            self.gateway.reads.clear()

    def check_credentials(self) -> None:
        """For an agent that may install, where a kept setup has not tried them. Raises SandboxError."""
        if self.gateway:
            self.forget_reads()
            self.gateway.try_credentials()
            self.check(has_failed=False)

    def check(self, *, has_failed: bool) -> None:
        """Raises SandboxError where the fault is in the operator's setting, and so no agent could mend it.

        Even a setup that passed may have taken a stranger's package of the same name from another index.
        """
        for registry, reads in self._reads():
            if reads.has_served and not has_failed:
                continue
            if reads.fault:
                raise SandboxError(reads.fault)
            if HTTPStatus.UNAUTHORIZED in reads.statuses:
                raise SandboxError(refused_credential(registry, HTTPStatus.UNAUTHORIZED))
            # Some say this of a wrong credential. One that says anything else forbids only some packages.
            if reads.statuses == {HTTPStatus.FORBIDDEN}:
                raise SandboxError(refused_credential(registry, HTTPStatus.FORBIDDEN))

    def hints(self, allowance: Allowance) -> Iterator[Message]:
        """What may be why a setup command failed."""
        asked = {*allowance.reached, *allowance.refused}
        for each in self.denied:
            if each.is_listed or asked & {server.host for server in each.registry.servers} - set(LOCAL_HOSTS):
                yield each.reason
        for registry, reads in self._reads():
            if reads.unlisted:
                yield Message(
                    "{address} was asked for without a credential. If packages are kept there, add its"
                    " folder to `downloads` of {url} in `private_registries`.",
                    reads.unlisted,
                    registry.url,
                )
            if refused := reads.statuses & REFUSALS:
                yield Message(
                    "The registry {url} refused some packages ({status}). Check what its credential may"
                    " read.",
                    registry.url,
                    int(min(refused)),
                )
            elif reads.statuses == {HTTPStatus.NOT_FOUND}:
                yield Message(
                    "The registry {url} had none of the packages. Some registries say so of a wrong"
                    " credential, so check that and the address in `private_registries`.",
                    registry.url,
                )

    def _reads(self) -> list[tuple[PrivateRegistry, "RegistryReads"]]:
        gateway = self.gateway
        return [(each, gateway.reads[each.url]) for each in self.granted] if gateway else []


def refused_credential(registry: PrivateRegistry, status: int) -> Message:
    return Message(
        "The registry {url} refused its credential ({status}). Put one that may read its packages in"
        " `private_registries`.",
        registry.url,
        int(status),
    )


def _why_not(
    registry: PrivateRegistry, package_access: PackageAccess, is_listed: bool, settings: Settings
) -> Message | None:
    host = ", ".join(sorted({server.host for server in registry.servers}))
    if not is_listed:
        return Message(
            "This repository gets no private packages from {host}. The operator can add it to that"
            " registry's `repositories` in `private_registries`.",
            host,
        )
    if package_access.is_fork:
        return Message(
            "A pull request from a fork gets no private packages, so {host} was given no credential. If it"
            " needs them, someone with write access can read the change and push it to a branch here.",
            host,
        )
    if package_access.is_public and not registry.public:
        return Message(
            "A public repository gets no private packages from {host}, since a run may quote them in public."
            " The operator can allow it with `public: true` in `private_registries`.",
            host,
        )
    if settings.sandbox == "none":
        return Message(
            "Without the sandbox, nothing adds the credential for {host}. Unset FLOWKEEPER_SANDBOX.", host
        )
    return None
