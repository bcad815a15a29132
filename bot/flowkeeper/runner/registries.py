"""Finds the hosts that adding a dependency takes, which a project's first setup may never have needed."""

import re
from collections.abc import Sequence
from contextlib import suppress

from flowkeeper.engine.toolchain import Toolchain
from flowkeeper.runner.context import JobContext
from flowkeeper.runner.layers import Layer
from flowkeeper.sandbox.bubblewrap import Mount
from flowkeeper.sandbox.network import Allowance

DOWNLOAD_SECONDS = 60
# By installer, a download of one small package into $EMPTY, from wherever the project's settings say.
DOWNLOADS = {
    # Outside a module no go.sum vouches for it, so Go asks its checksum database.
    "go": 'cd "$EMPTY" && GOPATH=$EMPTY GOMODCACHE=$EMPTY/modules GOFLAGS=-modcacherw'
    " go mod download golang.org/x/sync@v0.1.0",
    "cargo": 'cargo init --lib --vcs none --name empty "$EMPTY"'
    """ && echo 'cfg-if = "=0.1.2"' >>"$EMPTY/Cargo.toml" """
    '&& CARGO_NET_RETRY=0 cargo fetch --manifest-path "$EMPTY/Cargo.toml"',
    "npm": 'npm pack --dry-run --fetch-retries 0 --cache "$EMPTY" ms@2.1.3',
    "pip": 'python3 -m pip download --no-deps --no-cache-dir --retries 0 --only-binary :all: -d "$EMPTY" six',
}


def registry_hosts(job: JobContext, layer: Layer, mounts: Sequence[Mount]) -> list[str]:
    """Any host may be reached, so `mounts` must still hold the trusted commit. Kept with the layer."""
    kept = layer.folder / "registries"
    with suppress(FileNotFoundError):
        return kept.read_text().split()
    downloads = _downloads(job.spec.toolchain)
    if not downloads:
        return []
    job.heartbeat.announce("finding the package registries")
    allowance = Allowance(hosts=None)
    with job.sandbox(mounts, job.spec.origin, allowance) as shell:
        ends = [shell.run(f"EMPTY=$(mktemp -d) && {line}", timeout=DOWNLOAD_SECONDS) for line in downloads]
    hosts = sorted(allowance.reached)
    # A registry that was down is tried again by the next job.
    if not any(end.exit_code for end in ends):
        (job.folder / kept.name).write_text("\n".join(hosts))
        (job.folder / kept.name).rename(kept)
    return hosts


def _downloads(toolchain: Toolchain) -> list[str]:
    toolchains = [toolchain, *(project.toolchain for project in toolchain.projects)]
    setup = [command for own in toolchains for command in own.setup]
    setup += [command for own in toolchains for suite in own.suites for command in suite.setup]
    words = set(re.findall(r"[\w.-]+", "\n".join(setup)))
    return [download for installer, download in DOWNLOADS.items() if installer in words]
