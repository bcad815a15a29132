"""The frozen result of setup on a trusted commit, which every job on that commit starts from."""

import hashlib
import json
import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from flowkeeper.engine.data import Data, Sentence
from flowkeeper.git.damage import this_boot
from flowkeeper.message import Message
from flowkeeper.runner import submodules
from flowkeeper.runner.checkout import BORROW, CREATE, Checkout
from flowkeeper.runner.context import JobContext
from flowkeeper.runner.eviction import Cached
from flowkeeper.runner.failure import JobFailed
from flowkeeper.runner.history import history_state
from flowkeeper.runner.locks import lock, try_lock
from flowkeeper.runner.setup import check_programs, install_linters, run_setup, setups
from flowkeeper.runner.submodules import Submodule
from flowkeeper.sandbox.bubblewrap import HOME, WORKSPACE, Mount
from flowkeeper.sandbox.folders import copy, disk_usage, remove
from flowkeeper.sandbox.network import Allowance
from flowkeeper.sandbox.shell import Shell

MAX_CACHE_BYTES = 20 << 30
MAX_AGE_SECONDS = 7 * 24 * 3600
# Raised when what a layer holds changes, so that older ones are left to be evicted.
LAYOUT = 4
KEY_LENGTH = 32
RETRY_SECONDS = 300
# Longer, since the whole setup is repeated.
LINTER_RETRY_SECONDS = 3600
# Linux writes a changed file to the disk within about half of this.
FLUSH_SECONDS = 70
HISTORY = "/run/flowkeeper/history"
MAX_INDEX_BYTES = 1 << 30
# Split, it lets git write only the entries that change, and not every file's again.
# `index.threads` adds the offsets that let several threads read it.
SPLIT = """
cp -p .git/index "$GIT_DIR"
git -c index.threads=true update-index --split-index
cd "$GIT_DIR"
printf %s sharedindex.*
"""


class LayerManifest(Data):
    hosts: list[str]
    untracked: list[bytes]
    size: int
    built: float
    submodules: list[Submodule] = []
    missing: list[Sentence] = []
    failed_linters: list[str] = []
    boot: str = ""

    @property
    def is_old(self) -> bool:
        return time.time() - self.built >= (LINTER_RETRY_SECONDS if self.failed_linters else MAX_AGE_SECONDS)


@dataclass(frozen=True)
class Layer:
    folder: Path
    record: LayerManifest

    @classmethod
    def load(cls, entry: Path) -> "Layer | None":
        with suppress(FileNotFoundError, ValueError):
            record = LayerManifest.model_validate_json((entry / "layer/record").read_bytes())
            # A power cut leaves recent files empty. A later use shows that there was time to write them.
            if record.boot == this_boot().decode() or entry.stat().st_mtime > record.built + FLUSH_SECONDS:
                return cls(entry / "layer", record)
        return None


class LayerCache:
    """An entry is locked, shared, for as long as a job uses it. Its modification time is its last use."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self.room: int | None = None
        # For each layer that lacks something: when that was last tried, and what could not be fetched then.
        self._tried: dict[str, tuple[float, list[str]]] = {}

    @contextmanager
    def use(self, job: JobContext) -> Iterator[Layer]:
        key = _key(job)
        with self._use(job, key) as layer:
            if (missing := self._still_missing(job, key, layer)) == layer.record.missing:
                yield layer
                return
        with self._use(job, _digest([key, missing])) as layer:
            yield layer

    def _still_missing(self, job: JobContext, key: str, layer: Layer) -> list[str]:
        """A server that was down must not leave its submodule out for as long as the layer lasts."""
        now = time.time()
        self._tried = {
            each: tried for each, tried in self._tried.copy().items() if now - tried[0] < RETRY_SECONDS
        }
        if not layer.record.missing:
            return []
        tried = self._tried.get(key) or (
            now,
            job.missing[:] or submodules.fetch(job, job.spec.origin).missing,
        )
        self._tried[key] = tried
        return tried[1]

    @contextmanager
    def _use(self, job: JobContext, key: str) -> Iterator[Layer]:
        entry = self._root / key
        if entry.exists() and (not (layer := Layer.load(entry)) or layer.record.is_old):
            self.evict(job.folder)
        with lock(entry, job.watch, shared=True):
            layer = Layer.load(entry) or self._add(job, entry)
            os.utime(entry)
            try:
                yield layer
            finally:
                with suppress(FileNotFoundError):
                    os.utime(entry)

    def _add(self, job: JobContext, entry: Path) -> Layer:
        with lock(entry / "building", job.watch):
            if layer := Layer.load(entry):
                return layer
            layer = Layer(entry / "layer", _build(job))
            # Setup may have passed over what it could not write.
            job.watch.check()
            remove(layer.folder)
            (job.folder / "layer").rename(layer.folder)
        self.evict(job.folder)
        return layer

    def entries(self) -> list[Cached]:
        found = []
        for entry in self._root.glob("?" * KEY_LENGTH):
            with suppress(FileNotFoundError):
                if layer := Layer.load(entry):
                    found.append(Cached(False, entry.stat().st_mtime, entry, layer.record.size))
        newest = max(found, default=None)
        return [replace(each, is_spared=each is newest) for each in found]

    def evict(self, trash: Path) -> None:
        """Moves old entries into `trash`, then the least recently used until the rest fit."""
        last_used = {}
        for entry in self._root.glob("*"):
            with suppress(FileNotFoundError):
                last_used[entry] = entry.stat().st_mtime
        kept, room = 0, MAX_CACHE_BYTES if self.room is None else self.room
        for entry in sorted(last_used, key=last_used.__getitem__, reverse=True):
            layer = Layer.load(entry)
            size = layer.record.size if layer else 0
            kept += size
            if layer and entry.suffix != ".trash" and kept <= room and not layer.record.is_old:
                continue
            with try_lock(entry) as unused:
                if unused:
                    entry.rename(trash / f"{entry.name}-{time.monotonic_ns()}")
                    kept -= size


def writable_mounts(job: JobContext, layer: Path | None = None) -> list[Mount]:
    """The folders that setup writes, the workspace first. Each lies on its namesake in `layer`."""

    def mount(name: str, target: str, *beneath: Path) -> Mount:
        return Mount(job.folder / name, target, True, [layer / name, *beneath] if layer else beneath)

    caches = sorted(job.launcher.view.caches.items()) if job.launcher.overlay else []
    return [
        mount("workspace", WORKSPACE),
        mount("home", HOME),
        *(mount(f"cache-{number}", f"{HOME}/{place}", cache) for number, (place, cache) in enumerate(caches)),
    ]


def _copy_caches(job: JobContext) -> None:
    for place, cache in job.launcher.view.caches.items():
        target = job.folder / "home" / place
        target.parent.mkdir(parents=True, exist_ok=True)
        copy(cache, target)


def _key(job: JobContext) -> str:
    spec, launcher = job.spec, job.launcher
    # A virtual environment works only at the path where it was made.
    place = launcher.inside(writable_mounts(job)[0])
    parts = [
        LAYOUT,
        str(job.repository),
        spec.origin,
        history_state(job.repository),
        [job.source.url, list(job.source.branches), job.source.private_submodules],
        spec.toolchain.setup,
        spec.toolchain.env,
        launcher.view.env,
        place,
        # With overlays, a layer holds only its changes to the caches.
        [(name, str(cache), bool(launcher.overlay)) for name, cache in sorted(launcher.view.caches.items())],
    ]
    # A suite that could not be set up is tried again once its programs are installed.
    path = launcher.view.env.get("PATH")
    parts += [
        [suite.setup, suite.env, [shutil.which(program, path=path) for program in suite.needs]]
        for suite in spec.toolchain.suites
    ]
    parts += [[linter.folder, linter.install] for linter in spec.toolchain.linters]
    return _digest(parts)


def _digest(parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:KEY_LENGTH]


def _build(job: JobContext) -> LayerManifest:
    """Leaves the layer in the job's folder. It is complete before anything else can see it."""
    origin, layer = job.spec.origin, job.folder / "layer"
    history = Mount(layer / "history", HISTORY)
    modules = submodules.export_origin(job, history.source)
    writable = writable_mounts(job)
    for mount in writable:
        mount.source.mkdir()
    if (setups(job.spec.toolchain) or job.spec.toolchain.linters) and not job.launcher.overlay:
        _copy_caches(job)
    mounts, histories = [*writable, history], [job.launcher.inside(history)]
    allowance = Allowance(hosts=None)
    with job.sandbox(mounts, origin, allowance) as shell:
        check_programs(job, shell)
        Checkout(shell, histories).populate(origin)
        submodules.check_out(job, shell, histories, [], modules)
        run_setup(job, shell, allowance, setups(job.spec.toolchain))
    failed_linters = []
    if job.spec.toolchain.linters:
        # The hosts that only they come from are not opened to later jobs.
        with job.sandbox(mounts, origin, Allowance(hosts=None)) as shell:
            failed_linters = install_linters(job, shell)
    # In a new sandbox, nothing that setup started is still writing.
    with job.sandbox(mounts, origin) as shell:
        leftovers = Checkout(shell, histories).restore(origin)
        save_index(shell, histories, layer / "index")
    for mount in writable:
        mount.source.rename(layer / mount.source.name)
    record = LayerManifest(
        hosts=sorted(allowance.reached),
        untracked=sorted(leftovers.untracked),
        size=disk_usage(layer),
        built=time.time(),
        boot=this_boot().decode(),
        submodules=modules,
        missing=job.missing,
        failed_linters=failed_linters,
    )
    (layer / "record").write_text(record.model_dump_json())
    return record


def save_index(shell: Shell, histories: list[str], target: Path) -> None:
    git_dir = f"{shell.scratch}/git"
    shared = Checkout(shell, histories, git_dir).script(CREATE + BORROW + SPLIT, limit=100).text
    if not re.fullmatch(r"sharedindex\.[0-9a-f]+", shared):
        raise JobFailed("git", Message("Git failed in the workspace: it wrote no index."))
    target.mkdir()
    for name in (shared, "index"):
        (target / name).write_bytes(shell.read(f"{git_dir}/{name}", MAX_INDEX_BYTES))
