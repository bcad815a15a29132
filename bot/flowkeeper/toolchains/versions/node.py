"""Node's versions. It has no installer of its own, so its makers' builds are fetched as nvm does."""

import re
from posixpath import dirname
from shlex import quote

from packaging.version import Version

from flowkeeper.engine.runtimes import VersionChoice
from flowkeeper.message import Message
from flowkeeper.toolchains.manifests import parse
from flowkeeper.toolchains.versions.installer import OWN, Build, Installer, NotInstalled, Run, starters

RELEASE = re.compile(r"v?\d{1,6}\.\d{1,6}\.\d{1,6}")
START = """
case $(uname -m) in x86_64) arch=x64 ;; aarch64) arch=arm64 ;; *) arch=$(uname -m) ;; esac
system=$(uname -s | tr A-Z a-z)-$arch
mirror=${NODEJS_ORG_MIRROR:-https://nodejs.org/dist}
get() { curl -fsSL --connect-timeout 30 "${mirror%/}/$1"; }
"""
DOWNLOAD = f"""
name=node-v$version-$system
mkdir -p {OWN}/node
work=$(mktemp -d -p {OWN})
trap 'rm -rf "$work"' EXIT
cd "$work"
get "v$version/SHASUMS256.txt" > sums
get "v$version/$name.tar.gz" > "$name.tar.gz"
grep " $name.tar.gz$" sums | sha256sum --check --status ||
  {{ echo "error: $name.tar.gz does not have the checksum that SHASUMS256.txt gives" >&2; exit 1; }}
tar -xzf "$name.tar.gz" --no-same-owner
rm -rf {OWN}/node/"$version" && mv "$name" {OWN}/node/"$version"
"""
DESCRIBE = """"$program" -p 'process.version + (process.release.lts ? " lts " + process.release.lts : "")'"""


def _install(run: Run, choice: VersionChoice, parts: list[str]) -> None:
    """The newest with long-term support, or else the newest."""
    releases = [
        Build("", Version(name), frozenset(["lts", line] if (line := each["lts"].text.lower()) else []))
        for each in parse("index.json", run(f"{START}get index.json").encode()).entries
        if RELEASE.fullmatch(name := each["version"].text)
    ]
    if not releases:
        raise NotInstalled(Message("The mirror's index.json is not a list of Node's releases."))
    suited = [(bool(each.labels), each.version) for each in releases if each.suits(choice)]
    if not suited:
        raise NotInstalled(Message("No such version is among the releases."), is_unknown=True)
    run(f"{START}version={max(suited)[1]}{DOWNLOAD}")


def _use(build: Build) -> str:
    """What `npm install -g` adds goes where the PATH has it, and may be another npm."""
    beside = {
        name: 'export npm_config_prefix="${npm_config_prefix:-$HOME/.tools}"'
        f'; own=$HOME/.tools/bin/{name}; [ -x "$own" ] || own={quote(dirname(build.program))}/{name}'
        '; exec "$own"'
        for name in ("npm", "npx")
    }
    return starters(beside) + f'\nln -sf {quote(build.program)} "$bin/node"'


INSTALLER = Installer(
    title="Node",
    program="node",
    oldest="14",
    unreleased_in=lambda year: str(2 * (year - 2012)),
    series_numbers=1,
    others=f"type -aP node; ls -d {OWN}/node/*/bin/node",
    describe=DESCRIBE,
    install=_install,
    use=_use,
    mirror_variable="NODEJS_ORG_MIRROR",
)
