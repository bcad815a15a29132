"""Finds the hosts that adding a dependency takes, which a project's first setup may never have needed."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from flowkeeper.engine.toolchain import Toolchain
from flowkeeper.runner.context import JobContext
from flowkeeper.sandbox.bubblewrap import Mount
from flowkeeper.sandbox.network import Allowance, host_name
from flowkeeper.sandbox.shell import Shell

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
# For commands that an agent chose. To ask is enough, so these two fetch nothing.
FOR_AGENTS = DOWNLOADS | {
    "mvn": 'cd "$EMPTY" && mvn -B -Dmaven.repo.local="$EMPTY" org.apache.maven.plugins:none:0:none',
    "gem": 'cd "$EMPTY" && gem specification --remote rake name',
}


def limit_to_registries(job: JobContext, shell: Shell, allowance: Allowance) -> None:
    """Call it on the trusted commit, before an agent's commands can tell an installer where to look."""
    toolchain = job.spec.toolchain
    if toolchain.registries_only is None:
        return
    # A language's own download site is no registry.
    allowance.reached.clear()
    _download(job, shell, [FOR_AGENTS[name] for name in toolchain.registries_only])
    allowance.hosts = frozenset([*allowance.reached, *job.packages.hosts, *map(host_name, toolchain.hosts)])
    allowance.refused.clear()


def _download(job: JobContext, shell: Shell, downloads: list[str]) -> bool:
    job.heartbeat.announce("finding the package registries")
    ends = [shell.run(f"EMPTY=$(mktemp -d) && {line}", timeout=DOWNLOAD_SECONDS) for line in downloads]
    return not any(end.exit_code for end in ends)


def registry_hosts(job: JobContext, layer: Path, mounts: Sequence[Mount]) -> list[str]:
    """Any host may be reached, so `mounts` must still hold the trusted commit. Kept with the layer."""
    kept = layer / "registries"
    with suppress(FileNotFoundError):
        return kept.read_text().split()
    downloads = _downloads(job.spec.toolchain)
    # An agent's setup may have left a program of its own in an installer's place.
    if not downloads or job.spec.toolchain.registries_only is not None:
        return []
    allowance = Allowance(hosts=None)
    with job.sandbox(mounts, job.spec.origin, allowance) as shell:
        has_worked = _download(job, shell, downloads)
    hosts = sorted(allowance.reached)
    # A registry that was down is tried again by the next job.
    if has_worked:
        (job.folder / kept.name).write_text("\n".join(hosts))
        (job.folder / kept.name).rename(kept)
    return hosts


def _downloads(toolchain: Toolchain) -> list[str]:
    toolchains = [toolchain, *(project.toolchain for project in toolchain.projects)]
    setup = [command for own in toolchains for command in own.setup]
    setup += [command for own in toolchains for suite in own.suites for command in suite.setup]
    words = set(re.findall(r"[\w.-]+", "\n".join(setup)))
    return [download for installer, download in DOWNLOADS.items() if installer in words]
