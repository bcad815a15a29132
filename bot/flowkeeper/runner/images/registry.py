"""Asks registries for images, under the operator's rules.

skopeo runs in a sandbox of its own. There it finds none of the host's logins, and has no way out but our
proxy, which it would pass by for a redirect to the loopback.
"""

import hashlib
import json
import re
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from flowkeeper.definitions.images import Reference
from flowkeeper.definitions.private_registry import ImageLogin
from flowkeeper.engine.spec import Subject
from flowkeeper.engine.toolchain import Image
from flowkeeper.message import Message, joined
from flowkeeper.runner.failure import problem_of
from flowkeeper.runner.images.errors import ImageError, explained, too_large
from flowkeeper.sandbox.bubblewrap import HOME, WORKSPACE, Mount
from flowkeeper.sandbox.errors import OutOfTime, SandboxError
from flowkeeper.sandbox.folders import temporary
from flowkeeper.sandbox.launch import Launcher
from flowkeeper.sandbox.network import OPEN_PORTS, AddressGuard, Allowance
from flowkeeper.sandbox.shell import Shell
from flowkeeper.sandbox.watch import Watch
from flowkeeper.settings import Settings
from flowkeeper.toolchains.readiness import missing_among

TOOLS = ["skopeo", "umoci"]
PIN_SECONDS = 45
MAX_MANIFEST_BYTES = 4 << 20
LOOPBACK = re.compile(r"localhost|127(\.\d+){3}")


@dataclass(frozen=True)
class Registry:
    """A sandbox from which one image can be asked for."""

    shell: Shell
    name: str
    allowance: Allowance
    options: list[str]
    has_login: bool

    def skopeo(self, verb: str, *arguments: str, overdue: Callable[[], bool] | None = None) -> str:
        """What it printed. Raises ImageError."""
        prefix = "--src-" if verb == "copy" else "--"
        options = [prefix + option for option in self.options]
        command = shlex.join(["skopeo", "--insecure-policy", verb, *options, *arguments])
        done = self.shell.run(command, limit=MAX_MANIFEST_BYTES, split_errors=True, overdue=overdue)
        if done.exit_code != 0:
            raise explained(self.name, done.errors, self.allowance.refused, has_login=self.has_login)
        return done.output


def pin(settings: Settings, name: str, subject: Subject) -> Image:
    """The image that a valid name stands for now, if that subject may have it. Raises ImageError."""
    reference = _located(settings, name)
    login = _login_for(settings, reference)
    signs_in = login is not None and _may_use(login, subject)
    version = f"@{reference.digest}" if reference.digest else f":{reference.tag or 'latest'}"
    watch = Watch()
    watch.allow(PIN_SECONDS)
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        with (
            temporary(settings.data_dir) as folder,
            connect(settings, name, folder, watch, signs_in=signs_in) as registry,
        ):
            manifest = registry.skopeo("inspect", "--raw", f"docker://{reference.repository}{version}")
    except OutOfTime:
        message = Message(
            "The registry of the image `{image}` did not answer within {seconds} seconds. Try again later.",
            name,
            PIN_SECONDS,
        )
        raise ImageError(message) from None
    except SandboxError as error:
        cause = Message("The image `{image}` is looked up in a sandbox, and none could be made.", name)
        raise ImageError(joined(cause, problem_of(error, "", PIN_SECONDS).message)) from None
    if _packed_bytes(manifest) > settings.image_gigabytes * 2**30:
        raise too_large(name, settings.image_gigabytes)
    digest = reference.digest or f"sha256:{hashlib.sha256(manifest.encode()).hexdigest()}"
    tag = f":{reference.tag}" if reference.tag else ""
    return Image(name=reference.repository + tag, digest=digest, signs_in=signs_in)


@contextmanager
def connect(
    settings: Settings, name: str, folder: Path, watch: Watch, *, signs_in: bool
) -> Iterator[Registry]:
    """Its workspace is `folder`/workspace. Raises ImageError."""
    reference = allowed(settings, name)
    login = _login_for(settings, reference) if signs_in else None
    port = _loopback_port(settings, name, reference)
    launcher = Launcher(settings.model_copy(update={"sandbox_ports": port, "sandbox_env": {}}))
    mounts = [Mount(folder / "workspace", WORKSPACE, True), Mount(folder / "home", HOME, True)]
    for mount in mounts:
        mount.source.mkdir()
    allowance = Allowance(hosts=None)
    with launcher.open(folder, mounts, watch, allowance=allowance) as shell:
        if missing := missing_among(shell, TOOLS):
            message = Message(
                "The image `{image}` can't be pulled without {programs}. Install what is missing on the"
                " machine that runs Flowkeeper, as with `apt-get install skopeo umoci`.",
                name,
                missing,
            )
            raise ImageError(message)
        # As in Docker, only a registry on the loopback may do without a trusted certificate.
        options = [f"tls-verify={not port}".lower(), "no-creds"]
        if login:
            logins = {"auths": {reference.registry: {"auth": login.auth}}}
            shell.write(f"{shell.scratch}/auth.json", json.dumps(logins).encode())
            options[1] = f"authfile={shell.scratch}/auth.json"
        yield Registry(shell, name, allowance, options, login is not None)


def allowed(settings: Settings, name: str) -> Reference:
    """Raises ImageError for an image that this machine may not use."""
    reference = _located(settings, name)
    if settings.sandbox == "none":
        message = Message(
            "The image `{image}` needs the sandbox, which FLOWKEEPER_SANDBOX=none turns off. Use a Linux"
            " machine with bubblewrap, or do without the image.",
            name,
        )
        raise ImageError(message)
    scopes = list(filter(None, settings.image_registries.split(",")))
    if scopes and not any(map(reference.is_within, scopes)):
        message = Message(
            "The image `{image}` is not from a registry that the operator allows: {registries}. Name an"
            " image from there in full, or ask the operator to add to FLOWKEEPER_IMAGE_REGISTRIES.",
            name,
            ", ".join(f"`{scope}`" for scope in scopes),
        )
        raise ImageError(message)
    return reference


def _located(settings: Settings, name: str) -> Reference:
    """Without the operator's default, a name with no registry is left to skopeo's."""
    reference = Reference.parse(name)
    if reference.registry or not settings.image_default_registry:
        return reference
    official = "" if "/" in reference.path else "library/"
    return Reference.parse(f"{settings.image_default_registry}/{official}{name}")


def _login_for(settings: Settings, reference: Reference) -> ImageLogin | None:
    scope = max(filter(reference.is_within, settings.image_logins), key=len, default="")
    return settings.image_logins.get(scope)


def _may_use(login: ImageLogin, subject: Subject) -> bool:
    """A run may print any file of the image. In a checkout, the operator is the one who asks."""
    if subject.kind == "checkout":
        return True
    if (subject.kind == "fork" and not login.forks) or not (subject.private or login.public):
        return False
    return any(fnmatchcase(subject.repository.lower(), each) for each in login.repositories)


def _loopback_port(settings: Settings, name: str, reference: Reference) -> str:
    """The port of a registry on the host's loopback, which skopeo dials directly. Empty for any other."""
    host, _, port = reference.registry.partition(":")
    if not LOOPBACK.fullmatch(host):
        return ""
    if not AddressGuard(settings.private_hosts).permits(host, "127.0.0.1"):
        message = Message(
            "The image `{image}` is on a private address. Ask the operator to add {host} to"
            " FLOWKEEPER_PRIVATE_HOSTS.",
            name,
            host,
        )
        raise ImageError(message)
    if host not in ("localhost", "127.0.0.1") or int(port or 0) not in OPEN_PORTS:
        message = Message(
            "The image `{image}` can't be reached. A registry on the loopback must be at localhost or"
            " 127.0.0.1, with a port from 1024 to 65535.",
            name,
        )
        raise ImageError(message)
    return port


def _packed_bytes(manifest: str) -> int:
    """0 for a list of platforms, whose image is measured as it arrives."""
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        return sum(int(layer["size"]) for layer in json.loads(manifest)["layers"])
    return 0
