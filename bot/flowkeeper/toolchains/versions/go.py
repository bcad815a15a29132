"""Go's versions, which any Go from 1.21 on downloads as a module."""

from posixpath import dirname
from shlex import quote

from packaging.version import Version

from flowkeeper.engine.runtimes import VersionChoice
from flowkeeper.toolchains.versions import ranges
from flowkeeper.toolchains.versions.installer import OWN, Build, Installer, NotInstalled, Run, starters


def _install(run: Run, choice: VersionChoice, parts: list[str]) -> None:
    version = ranges.lowest(choice.range)
    assert version, "a request has no choice that allows nothing"
    if not version.pre and (len(version.release) == 2 or "*" in choice.range):
        # The newest patch. A proxy may serve toolchains and list none, which leaves the lowest.
        listed = filter(None, map(ranges.parsed, run("go list -m -versions go || true").split()))
        series = f"{choice.range},=={version.major}.{version.minor}.*"
        lowest = Version(f"{version.major}.{version.minor}.{version.micro}")
        version = max([lowest, *(each for each in listed if ranges.allows(series, each))])
    name = f"go{version}"
    try:
        run(
            f"unset GOROOT; root=$(GOTOOLCHAIN={name} go env GOROOT)\n"
            f'mkdir -p {OWN}/go && ln -sfn "$root" {OWN}/go/{name}'
        )
    except NotInstalled as error:
        # Go says the same where a proxy serves no toolchains, and an older version is likely real.
        error.is_unknown = error.is_unknown and version > (ranges.parsed(run("go version")) or version)
        raise


def _use(build: Build) -> str:
    folder = quote(dirname(build.program))
    return starters({name: f"unset GOROOT; exec {folder}/{name}" for name in ("go", "gofmt")})


INSTALLER = Installer(
    title="Go",
    program="go",
    oldest="1.21",
    unreleased_in=lambda year: f"1.{2 * (year - 2012)}",
    others=f"type -aP go; ls -d {OWN}/go/*/bin/go",
    describe='"$program" version | cut -d" " -f3',
    install=_install,
    says_unknown="toolchain not available",
    use=_use,
    stop_downloads="""sed -i 's/; exec /; GOTOOLCHAIN=local exec /' "$bin/go\"""",
    mirror_variable="GOPROXY",
    is_overruled='[ "${GOTOOLCHAIN:-auto}" != auto ]',
)
