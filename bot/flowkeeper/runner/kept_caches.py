"""Hands the downloads and compiled dependencies of an earlier commit's setup to a new one."""

import os
import time
from collections.abc import Iterable
from pathlib import Path

from flowkeeper.runner.checkout import BACKDATE_SECONDS, nul_terminated
from flowkeeper.sandbox.bubblewrap import Mount
from flowkeeper.sandbox.output import Output
from flowkeeper.sandbox.shell import VERSIONS, Shell

# Caches only grow, so they are begun again after this.
MAX_CACHE_AGE_SECONDS = 30 * 24 * 3600
# Each tool finds what is in these by its content, or by a version that was published.
IN_HOME = [
    ".cache/uv", ".cache/pip", ".cache/pypoetry/artifacts", ".npm/_cacache", ".cache/yarn",
    ".yarn/berry/cache", ".local/share/pnpm/store", "go/pkg/mod", ".cache/go-build", ".cargo/registry",
    ".cargo/git", ".m2/repository", ".m2/wrapper", ".gradle/caches/modules-2", ".gradle/wrapper",
    ".local/share/uv/python", f"{VERSIONS}/node", f"{VERSIONS}/rustup/toolchains",
]  # fmt: skip
# Not the programs beside these, since Cargo leaves one in place when its source has gone.
IN_CARGO_TARGET = [b"debug/deps", b"debug/build", b"debug/.fingerprint", b"debug/incremental"]
# It runs in the sandbox, since a link that the earlier setup left must not be followed on the host.
# A cache that can't be copied whole is done without.
# Maven's also holds what the earlier commit installed of its own, and notes of what could not be found.
COPY = """
cd "$TO" || exit
while IFS= read -rd '' place; do
  [ -d "$FROM/$place" ] && [ ! -e "$place" ] && mkdir -p "./${place%/*}" || continue
  cp -a "$FROM/$place" "./$place" || { chmod -R u+rwX "./$place"; rm -rf "./$place"; }
  [ "$place" != .m2/repository ] ||
    find "$place" -name '*.lastUpdated' -delete -o -name maven-metadata-local.xml -print0 |
    while IFS= read -rd '' file; do rm -rf "${file%/*}"; done
done
"""


def earlier_mount(layer: Path) -> Mount:
    return Mount(layer, "/run/flowkeeper/earlier")


def take_caches(shell: Shell, layer: str, untracked: Iterable[bytes], built: float) -> None:
    """From the layer at that path in the sandbox, which left those paths in its workspace at that time."""
    _copy(shell, f"{layer}/home", shell.base_env["HOME"], map(os.fsencode, IN_HOME))
    # Cargo goes by timestamps, so every file that was just checked out must be newer than what it built.
    if built < time.time() - 2 * BACKDATE_SECONDS:
        targets = [path for path in untracked if (b"/" + path).endswith(b"/target/")]
        places = [target + place for target in targets for place in IN_CARGO_TARGET]
        _copy(shell, f"{layer}/workspace", shell.workspace, places)


def _copy(shell: Shell, source: str, target: str, places: Iterable[bytes]) -> None:
    shell.script(COPY, {"FROM": source, "TO": target}, nul_terminated(places), Output(0), Output(0))
