"""Points a sandbox's installers at the private registries, and keeps them from asking for a credential."""

import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

from flowkeeper.definitions.private_registry import PrivateRegistry
from flowkeeper.git.repository import Repository
from flowkeeper.sandbox.private_registries import PLACEHOLDER
from flowkeeper.sandbox.shell import Shell

NODE_SETTINGS = {".npmrc", ".yarnrc", ".yarnrc.yml"}
MAX_SETTINGS_FILES, MAX_SETTINGS_BYTES = 50, 100_000
_LOGIN_LINE = re.compile(r"(?im)^[^#;\n]*(?:auth|password|username|email).*")
MAVEN = """\
<settings><mirrors><mirror>
  <id>central</id><mirrorOf>central</mirrorOf><url>{url}</url>
</mirror></mirrors></settings>
"""


def placeholder_variables(repository: Path, commit: str) -> dict[str, str]:
    """Those that committed settings take a login from. Without one, Yarn stops and pnpm skips the file."""
    git = Repository(repository)
    paths = [path for path in git.paths(commit) if PurePosixPath(path).name in NODE_SETTINGS]
    texts = [git.read(commit, path, MAX_SETTINGS_BYTES) or b"" for path in paths[:MAX_SETTINGS_FILES]]
    logins = "\n".join(_LOGIN_LINE.findall(b"\n".join(texts).decode(errors="replace")))
    # Before a key's colon or equals sign, a variable is part of the address.
    values = re.sub(r"(?m)^.*?(?:=|: |\" )", "", logins)
    names = re.findall(r"\$\{([A-Za-z_]\w*)(?:\??\}|:?-\})", values, re.A)
    if re.search(r"npmAlwaysAuth: *true", logins) and not re.search("npmAuth(Token|Ident)", logins):
        names.append("YARN_NPM_AUTH_TOKEN")
    return dict.fromkeys(names, PLACEHOLDER)


def write_settings(shell: Shell, registries: Sequence[PrivateRegistry]) -> None:
    """In the home folder, so that the project's own settings come first. What setup put there is kept."""
    words = {path: shlex.quote(text) for path, text in _files(registries).items() if text}
    words |= _go_file(registries)
    shell.run(
        "\n".join(
            f'[ -e ~/{path} ] || {{ mkdir -p "$(dirname ~/{path})" && printf %s {word} > ~/{path}; }}'
            for path, word in words.items()
        )
    )


def _files(registries: Sequence[PrivateRegistry]) -> dict[str, str]:
    default = {each.kind: each.url for each in registries[::-1] if each.default}

    def pointing(kind: str, text: str) -> str:
        return "".join(text.replace("{url}", url) for each, url in default.items() if each == kind)

    def named(kind: str) -> dict[str, str]:
        return {name: each.url for each in registries[::-1] if each.kind == kind for name in each.names}

    scopes = named("npm").items()
    yarn_scopes = "".join(f'  "{scope[1:]}":\n    npmRegistryServer: "{url}"\n' for scope, url in scopes)
    cargo = '[source.crates-io]\nreplace-with = "private"\n[source.private]\nregistry = "sparse+{url}"\n'
    python_hosts = sorted(
        {server.host for each in registries if each.kind == "python" for server in each.servers}
    )
    return {
        ".config/pip/pip.conf": pointing("python", "[global]\nindex-url = {url}\n"),
        ".config/uv/uv.toml": pointing("python", '[[index]]\nurl = "{url}"\ndefault = true\n'),
        # For an index on which uv is told always to sign in.
        ".netrc": "".join(f"machine {host} login sandbox password {PLACEHOLDER}\n" for host in python_hosts),
        ".npmrc": pointing("npm", "registry={url}\n") + "".join(f"{s}:registry={url}\n" for s, url in scopes),
        ".yarnrc": pointing("npm", 'registry "{url}"\n'),
        ".yarnrc.yml": pointing("npm", 'npmRegistryServer: "{url}"\n')
        + (yarn_scopes and f"npmScopes:\n{yarn_scopes}"),
        ".cargo/config.toml": pointing("cargo", cargo)
        + "".join(f'[registries.{name}]\nindex = "sparse+{url}"\n' for name, url in named("cargo").items()),
        ".m2/settings.xml": pointing("maven", MAVEN),
    }


def go_variables(registries: Sequence[PrivateRegistry], env: Mapping[str, str]) -> dict[str, str]:
    """Those of `env` that would hide the private proxies, since Go puts a variable before its file."""
    if env.get("GOPROXY") == "off":
        return {}
    return {name: value for name, value in _go_settings(registries, env).items() if env.get(name)}


def _go_file(registries: Sequence[PrivateRegistry]) -> dict[str, str]:
    """The file's text is a word for bash."""
    usual = {"GOPROXY": "$(cd / && go env GOPROXY 2>/dev/null || echo direct)", "GOPRIVATE": "$GOPRIVATE"}
    text = "".join(f"{name}={value}\n" for name, value in _go_settings(registries, usual).items())
    return {".config/go/env": f'"{text}"'} if text else {}


def _go_settings(registries: Sequence[PrivateRegistry], env: Mapping[str, str]) -> dict[str, str]:
    """A module's path names no proxy, so Go tries each in turn."""
    proxies = sorted((each for each in registries if each.kind == "go"), key=lambda each: each.default)
    if not proxies:
        return {}
    usual = [] if proxies[-1].default else [env.get("GOPROXY", "")]
    private = [name for each in proxies for name in each.names]
    return {
        "GOPROXY": ",".join([*(each.url for each in proxies), *usual]),
        # It would otherwise follow a project's GOPRIVATE, and send Go to git.
        "GONOPROXY": "none",
        "GONOSUMDB": ",".join([*private, env.get("GONOSUMDB") or env.get("GOPRIVATE", "")]),
    }
