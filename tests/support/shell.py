"""A real sandbox around a folder."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from flowkeeper.sandbox.bubblewrap import HOME, WORKSPACE, Mount
from flowkeeper.sandbox.folders import temporary
from flowkeeper.sandbox.launch import Launcher
from flowkeeper.sandbox.network import Allowance
from flowkeeper.sandbox.shell import Shell
from flowkeeper.sandbox.watch import Watch
from flowkeeper.settings import Settings


@contextmanager
def shell_in(folder, network=False, *, watch=None, caches=None, **settings) -> Iterator[Shell]:
    """`network` is True for any public host, or an Allowance. `watch` cancels it.

    HOME starts empty, but for `caches`: the host's folders, writable, by their places in it.
    """
    with temporary(Path(tempfile.gettempdir())) as own:
        (own / "home").mkdir()
        launcher = Launcher(Settings(**{"data_dir": own / "data", **settings}))
        mounts = [Mount(Path(folder).resolve(), WORKSPACE, True), Mount(own / "home", HOME, True)]
        mounts += [Mount(cache, f"{HOME}/{place}", True) for place, cache in (caches or {}).items()]
        allowance = Allowance(None) if network is True else network or None
        with launcher.open(own, mounts, watch or Watch(), allowance=allowance) as shell:
            yield shell
