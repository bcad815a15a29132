"""Go's versions, which any Go from 1.21 on downloads as a module."""

from posixpath import dirname
from shlex import quote

from packaging.version import Version

from flowkeeper.engine.runtimes import VersionChoice
from flowkeeper.toolchains.versions import ranges
from flowkeeper.toolchains.versions.installer import OWN, Build, Installer, Run, starters

# From here on, a first release is named 1.N.0.
FIRST_WITH_ZERO = Version("1.21")


def _install(run: Run, choice: VersionChoice, parts: list[str]) -> None:
    version = ranges.lowest(choice.range)
    assert version, "a request has no choice that allows nothing"
    lacks_zero = len(version.release) == 2 and version >= FIRST_WITH_ZERO and not version.pre
    name = f"go{version}" + ".0" * lacks_zero
    run(
        f"unset GOROOT; root=$(GOTOOLCHAIN={name} go env GOROOT)\n"
        f'mkdir -p {OWN}/go && ln -sfn "$root" {OWN}/go/{name}'
    )


def _use(build: Build) -> str:
    folder = quote(dirname(build.program))
    return starters({name: f"unset GOROOT; exec {folder}/{name}" for name in ("go", "gofmt")})


INSTALLER = Installer(
    title="Go",
    program="go",
    others=f"type -aP go; ls -d {OWN}/go/*/bin/go",
    describe='"$program" version | cut -d" " -f3',
    install=_install,
    use=_use,
    mirror_variable="GOPROXY",
    is_overruled='[ "${GOTOOLCHAIN:-auto}" != auto ]',
)
