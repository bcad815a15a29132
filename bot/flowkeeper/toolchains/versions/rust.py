"""Rust's versions, which rustup installs."""

from posixpath import basename, dirname
from shlex import join, quote

from flowkeeper.engine.runtimes import VersionChoice
from flowkeeper.sandbox.programs import RUSTUP_PROXIES
from flowkeeper.sandbox.shell import VERSIONS, versions_bin
from flowkeeper.toolchains.versions import ranges
from flowkeeper.toolchains.versions.installer import OWN, Build, Installer, Run

# The machine's home for rustup is read-only. This one is not, and has a link to each toolchain of that.
HOME = f"{OWN}/rustup"
LINK = f"""
for each in "${{RUSTUP_HOME:-$HOME/.rustup}}"/toolchains/*; do
  link={HOME}/toolchains/${{each##*/}}
  [ ! -d "$each" ] || [ -e "$link" ] || ln -sfn "$each" "$link"
done
"""
DEFAULT = f"""
if rustup=$(type -P rustup); then
  bin="$HOME"/{versions_bin("")}
  mkdir -p {HOME}/toolchains "$bin"
  cat "${{RUSTUP_HOME:-$HOME/.rustup}}/settings.toml" > {HOME}/settings.toml || rm {HOME}/settings.toml
  {LINK}
  for name in cargo rustc {" ".join(RUSTUP_PROXIES)}; do
    [ -x "${{rustup%/*}}/$name" ] || continue
    printf '#!/bin/sh\\nRUSTUP_HOME="%s" exec "%s" "$@"\\n' {HOME} "${{rustup%/*}}/$name" > "$bin/$name"
    chmod +x "$bin/$name"
  done
  RUSTUP_AUTO_INSTALL=0 "$bin/rustup" which rustc
else
  type -P rustc
fi
"""
DESCRIBE = """
version=$("$program" -V | cut -d' ' -f2) host=$("$program" -vV | sed -n 's/^host: //p')
root=$("$program" --print sysroot) kind=release
name=${root##*/}
# Where no toolchain has that name, any release is the stable one.
[ -e "${root%/*}/stable-$host" ] || kind="release stable"
[[ $version != *-* ]] || kind=
echo "$version" $kind "${name%-"$host"}"
sed "p; s/-$host$//p; s/-preview$//" "$root/lib/rustlib/components" || true
"""
# Nothing can be added to a toolchain of the machine's, so one of that name is installed in its place.
INSTALL = f"""
[ ! -d {HOME} ] || find {HOME}/toolchains -maxdepth 1 -type l -name "$channel-$(uname -m)-*" -delete
rustup toolchain install --no-self-update --profile minimal "$channel" "$@"
# The usual profile has these two, but many a nightly lacks one.
rustup component add --toolchain "$channel" rustfmt || true
rustup component add --toolchain "$channel" clippy || true
"""


def _install(run: Run, choice: VersionChoice, parts: list[str]) -> None:
    channel = str(ranges.mentioned(choice.range)[0]) if choice.label == "release" else choice.label
    options = [
        f"--target={target}" if (target := part.removeprefix("rust-std-")) != part else f"--component={part}"
        for part in parts
    ]
    run(f"set -- {join(options)}; channel={quote(channel or 'stable')}{INSTALL}")


def _use(build: Build) -> str:
    """rustup's own way, so that `cargo +nightly` and a pin further down still work."""
    toolchain = dirname(dirname(build.program))
    if not dirname(toolchain).endswith(f"{VERSIONS}/rustup/toolchains"):
        return ""
    return f'rustup override set --path "$folder" {quote(basename(toolchain))}'


INSTALLER = Installer(
    title="Rust",
    program="rustc",
    oldest="1.63",
    unreleased_in=lambda year: f"1.{9 * (year - 2014)}",
    default=DEFAULT,
    others=f"{LINK}ls -d {HOME}/toolchains/*/bin/rustc",
    describe=DESCRIBE,
    install=_install,
    # It calls a version nonexistent whatever the refusal.
    says_unknown="nonexistent rust version.*: 404",
    use=_use,
    mirror_variable="RUSTUP_DIST_SERVER",
    is_overruled='[ -n "$RUSTUP_TOOLCHAIN" ]',
    reads_pins=True,
)
