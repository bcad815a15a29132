"""What a sandbox sees of the host: read-only paths, and a few variables."""

import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from flowkeeper.sandbox.errors import SandboxError
from flowkeeper.sandbox.programs import HostPrograms, find_toolchains, host_path
from flowkeeper.settings import Settings

# Where the view is mounted when an image is the root.
HOST = "/run/flowkeeper/host"
SYSTEM = ["usr", "bin", "sbin", "lib", "lib32", "lib64", "libx32", "nix/store"]
ETC = [
    "alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "os-release", "debian_version", "localtime",
    "timezone", "protocols", "services", "mime.types", "terminfo", "fonts", "java*", "python3*",
    "maven/m2.conf", "maven/logging", "ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "pki/tls/certs",
    "pki/tls/cert.pem", "pki/ca-trust", "pki/java", "ca-certificates", "crypto-policies",
]  # fmt: skip
CERTIFICATE_VARIABLES = [
    "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "PIP_CERT", "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO",
]  # fmt: skip
TRUST_SWITCHES = ["UV_NATIVE_TLS", "UV_SYSTEM_CERTS", "NODE_USE_SYSTEM_CA", "COREPACK_INTEGRITY_KEYS"]
# What an unisolated command needs besides, to find its toolchain and the network as its user does.
UNISOLATED_VARIABLES = [
    "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy",
    "DEVELOPER_DIR", "SDKROOT",
]  # fmt: skip
# Hidden at the top of each folder that is shown.
CREDENTIALS = [
    ".env", ".netrc", ".npmrc", "etc/npmrc", "local/etc/npmrc", ".yarnrc.yml", ".pypirc", "pip.conf",
    ".condarc", "condarc", "credentials", "credentials.toml", ".git-credentials", ".git/config",
    ".ssh", ".aws", ".azure", ".config/gcloud", ".gnupg", ".docker",
]  # fmt: skip
# Each names a file or a folder of secrets, which may lie within something that the sandbox shows.
PRIVATE_VARIABLES = [
    "FLOWKEEPER_CONFIG", "GOOGLE_APPLICATION_CREDENTIALS", "CLOUDSDK_CONFIG",
    "AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
    "AZURE_CONFIG_DIR", "AZURE_CLIENT_CERTIFICATE_PATH", "AZURE_FEDERATED_TOKEN_FILE",
]  # fmt: skip
FIXED_ENV = {
    "LANG": "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8",
    "TERM": "dumb",
    "CI": "true",
    "SHELL": "/bin/bash",
    "USER": "sandbox",
    "GIT_TERMINAL_PROMPT": "0",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "UV_LINK_MODE": "copy",
    "COREPACK_ENABLE_DOWNLOAD_PROMPT": "0",
    "COREPACK_ENABLE_AUTO_PIN": "0",
}


@dataclass(frozen=True)
class HostView:
    # Real paths.
    shown: list[Path]
    # Real paths to be covered with something empty.
    hidden: list[Path]
    # Symbolic links to make, with their targets.
    links: dict[Path, str]
    env: dict[str, str]
    # Real paths of package caches, by their places in the sandbox's home.
    caches: dict[str, Path]
    # FLOWKEEPER_SANDBOX_PATHS, as the operator spelled them.
    operator_paths: list[Path]


def host_view(settings: Settings) -> HostView:
    toolchains, extra = find_toolchains(), _operator_paths(settings)
    wanted = [
        *(Path("/", name) for name in SYSTEM),
        *(path for pattern in ETC for path in Path("/etc").glob(pattern)),
        *(Path(part) for value in _passed(CERTIFICATE_VARIABLES).values() for part in value.split(":")),
        *toolchains.shown,
        *extra,
    ]
    wanted = [path for path in dict.fromkeys(wanted) if path.is_absolute() and os.access(path, os.R_OK)]
    real = {path.resolve() for path in wanted}
    private = _private_paths(settings) | {folder / name for folder in real for name in CREDENTIALS}
    private = {path.resolve() for path in [*private, *toolchains.blank] if os.access(path, os.F_OK)}

    def is_covered(path: Path) -> bool:
        nearest = next((parent for parent in path.parents if parent in real or parent in private), None)
        return nearest is not None and nearest not in private

    links = dict(link for path in {*wanted, *toolchains.linked, *toolchains.path} for link in _links_to(path))
    return HostView(
        shown=sorted(path for path in real - private if not is_covered(path)),
        hidden=sorted(path for path in private if is_covered(path) or path in toolchains.blank),
        links={link: target for link, target in sorted(links.items()) if not is_covered(link)},
        env=_environment(settings, toolchains, extra),
        caches=dict(_caches(settings)),
        operator_paths=extra,
    )


def _environment(settings: Settings, toolchains: HostPrograms, extra: list[Path]) -> dict[str, str]:
    path = [folder / "bin" for folder in extra if (folder / "bin").is_dir()]
    on_path = host_path()
    path += [folder for folder in extra if folder.name == "bin" or folder in on_path] + toolchains.path
    env = FIXED_ENV | toolchains.env | _passed(CERTIFICATE_VARIABLES + TRUST_SWITCHES)
    if settings.sandbox == "none":
        path += [folder for folder in on_path if folder.name != "shims"]
        env |= _passed(UNISOLATED_VARIABLES)
    return env | {"PATH": ":".join(map(str, dict.fromkeys(path)))} | settings.sandbox_env


def _caches(settings: Settings) -> Iterator[tuple[str, Path]]:
    """A folder that holds a login or anything hidden is more than a cache, and is left out."""
    private = _private_paths(settings)
    for place, folder in settings.sandbox_caches.items():
        if Path(place).is_absolute() or ".." in Path(place).parts or not Path(place).parts:
            raise SandboxError(
                f"FLOWKEEPER_SANDBOX_CACHES has {place!r}. Name a folder beneath the home, like .cache/pip."
            )
        real = folder.expanduser().resolve()
        holds_secrets = any(path.is_relative_to(real) for path in private) or any(
            os.access(real / name, os.F_OK) for name in CREDENTIALS
        )
        if os.access(real, os.R_OK) and real.is_dir() and not holds_secrets:
            yield place, real


def _passed(names: list[str]) -> dict[str, str]:
    return {name: os.environ[name] for name in names if name in os.environ}


def _private_paths(settings: Settings) -> set[Path]:
    paths = [
        Path.home(),
        settings.data_dir,
        settings.private_key_file,
        *map(os.environ.get, PRIVATE_VARIABLES),
    ]
    return {Path(path).resolve() for path in [*paths, *settings.sandbox_hidden.split(":")] if path}


def _operator_paths(settings: Settings) -> list[Path]:
    entries = filter(None, map(str.strip, settings.sandbox_paths.split(":")))
    paths = [Path(os.path.normpath(Path(entry).expanduser().absolute())) for entry in entries]
    for path in paths:
        if not os.access(path, os.R_OK):
            fault = "doesn't exist or can't be read. Correct it or take it out"
        elif path.resolve() in {Path("/"), *_private_paths(settings)}:
            fault = "would show secrets to every agent. Name the toolchain's own folder"
        else:
            continue
        raise SandboxError(f"FLOWKEEPER_SANDBOX_PATHS has {path}, which {fault}.")
    return paths


def _links_to(path: Path) -> Iterator[tuple[Path, str]]:
    """Each symbolic link that is followed on the way to a path."""
    if not os.access(path, os.F_OK):
        return
    for step in [path, *path.parents]:
        if step.is_symlink():
            link = step.parent.resolve() / step.name
            yield link, str(link.readlink())
            yield from _links_to(link.parent / link.readlink())
