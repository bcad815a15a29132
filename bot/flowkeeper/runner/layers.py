"""The frozen result of setup on a trusted commit, which every job on that commit starts from.

A later commit takes that result over if setup would read the same, and otherwise its caches. Only a commit in
its history can give either, so no branch's code reaches the jobs of one that has not merged it.
"""

import hashlib
import json
import os
import re
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from flowkeeper.engine.data import Data, Sentence
from flowkeeper.engine.runtimes import VersionUsed
from flowkeeper.git.damage import this_boot
from flowkeeper.git.repository import Repository, last_repair
from flowkeeper.message import Message
from flowkeeper.runner import submodules
from flowkeeper.runner.checkout import BORROW, CREATE, Checkout
from flowkeeper.runner.context import JobContext
from flowkeeper.runner.eviction import Cached
from flowkeeper.runner.failure import JobFailed
from flowkeeper.runner.history import history_state
from flowkeeper.runner.kept_caches import MAX_CACHE_AGE_SECONDS, earlier_mount, take_caches
from flowkeeper.runner.locks import lock, try_lock
from flowkeeper.runner.setup import check_programs, first_setup, install_linters, setups
from flowkeeper.runner.setup_reuse import last_tag, still_holds
from flowkeeper.runner.submodules import Submodule
from flowkeeper.sandbox.bubblewrap import HOME, WORKSPACE, Mount
from flowkeeper.sandbox.folders import copy, disk_usage, remove
from flowkeeper.sandbox.network import Allowance
from flowkeeper.sandbox.shell import Shell
from flowkeeper.toolchains.commands import INCOMPLETE
from flowkeeper.toolchains.readiness import why_not_ready

MAX_CACHE_BYTES = 20 << 30
MAX_AGE_SECONDS = 7 * 24 * 3600
# Raised when what a layer holds changes, so that older ones are left to be evicted.
LAYOUT = 5
KEY_LENGTH = 32
# So many of a repository's newest setups are considered for a later commit.
MAX_EARLIER = 8
RETRY_SECONDS = 300
# Longer, since the whole setup is repeated.
TOOL_RETRY_SECONDS = 3600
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


class SetupRun(Data):
    """Where, how and when the setup behind a layer ran."""

    surroundings: str
    commands: str
    commit: str
    tag: str
    ended: float
    caches_begun: float
    # A part that failed is tried again on the next commit.
    is_whole: bool


class LayerManifest(Data):
    setup: SetupRun
    # The entry that ran the setup, if another did. With overlays, this one holds only its changes to that.
    taken_from: str = ""
    is_stacked: bool = False
    hosts: list[str]
    untracked: list[bytes]
    size: int
    built: float
    submodules: list[Submodule] = []
    missing: list[Sentence] = []
    failed_linters: list[str] = []
    is_incomplete: bool = False
    versions: list[VersionUsed] = []
    boot: str = ""

    @property
    def is_old(self) -> bool:
        age = time.time() - self.setup.ended
        lacks_tools = (
            self.is_incomplete or self.failed_linters or any(each.may_come for each in self.versions)
        )
        return age >= (TOOL_RETRY_SECONDS if lacks_tools else MAX_AGE_SECONDS)


@dataclass(frozen=True)
class Layer:
    folder: Path
    record: LayerManifest

    @property
    def folders(self) -> list[Path]:
        """Each lies on the next."""
        beneath = self.folder.parent.with_name(self.record.taken_from) if self.record.is_stacked else None
        return [self.folder, beneath / "layer"] if beneath else [self.folder]

    @classmethod
    def load(cls, entry: Path) -> "Layer | None":
        with suppress(FileNotFoundError, ValueError):
            record = LayerManifest.model_validate_json((entry / "layer/record").read_bytes())
            # A power cut leaves recent files empty. A later use shows that there was time to write them.
            if record.boot != this_boot().decode() and entry.stat().st_mtime <= record.built + FLUSH_SECONDS:
                return None
            beneath = cls.load(entry.with_name(record.taken_from)) if record.is_stacked else None
            if not record.is_stacked or (beneath and beneath.record.setup == record.setup):
                return cls(entry / "layer", record)
        return None


class LayerCache:
    """An entry is locked, shared, for as long as a job uses it. Its modification time is its last use."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self.room = MAX_CACHE_BYTES
        # For each layer that lacks something: when that was last tried, and what could not be fetched then.
        self._tried: dict[str, tuple[float, list[str]]] = {}

    @contextmanager
    def use(self, job: JobContext) -> Iterator[Layer]:
        key = _key(job)
        with self._use(job, key) as layer:
            if (missing := self._still_missing(job, key, layer)) == layer.record.missing:
                yield layer
                return
        with self._use(job, digest([key, missing])) as layer:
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
        with lock(entry, job.watch, shared=True), ExitStack() as held:
            layer = _hold(job, entry, held) or self._add(job, entry, held)
            _touch(layer)
            try:
                yield layer
            finally:
                with suppress(FileNotFoundError):
                    _touch(layer)

    def _add(self, job: JobContext, entry: Path, held: ExitStack) -> Layer:
        with lock(entry / "building", job.watch):
            if layer := _hold(job, entry, held):
                return layer
            layer = Layer(entry / "layer", self._make(job, held))
            # Setup may have passed over what it could not write.
            job.watch.check()
            remove(layer.folder)
            (job.folder / "layer").rename(layer.folder)
        self.evict(job.folder)
        return layer

    def _make(self, job: JobContext, held: ExitStack) -> LayerManifest:
        """Leaves the layer in the job's folder. It is complete before anything else can see it."""
        repository, spec = Repository(job.repository), job.spec
        tag, commands, newest = last_tag(repository, spec.origin), _commands(job), None
        for layer in self._earlier(job, repository, held):
            ran, newest = layer.record.setup, newest or layer
            if (ran.is_whole, ran.commands, ran.tag, layer.record.is_old) == (
                True,
                commands,
                tag,
                False,
            ) and (still_holds(repository, spec.toolchain, ran.commit, layer.record.untracked, spec.origin)):
                return _take_over(job, layer)
        is_recent = newest and time.time() - newest.record.setup.caches_begun < MAX_CACHE_AGE_SECONDS
        return _build(job, tag, newest if is_recent else None)

    def _earlier(self, job: JobContext, repository: Repository, held: ExitStack) -> Iterator[Layer]:
        """Those that ran setup on a commit in the origin's history, the newest first. Each stays locked."""
        surroundings = _surroundings(job)
        found = [
            layer
            for layer in map(Layer.load, self._root.glob("?" * KEY_LENGTH))
            if layer and layer.record.setup.surroundings == surroundings and not layer.record.taken_from
        ]
        for layer in sorted(found, key=lambda each: -each.record.built)[:MAX_EARLIER]:
            commit, entry = layer.record.setup.commit, layer.folder.parent
            if repository.has(commit) and repository.merge_base(commit, job.spec.origin) == commit:
                held.enter_context(lock(entry, job.watch, shared=True))
                if Layer.load(entry) == layer:
                    yield layer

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
        kept, room = 0, self.room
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


def _hold(job: JobContext, entry: Path, held: ExitStack) -> Layer | None:
    """The layer of a locked entry, with the one beneath it locked too."""
    if (layer := Layer.load(entry)) and layer.record.is_stacked:
        held.enter_context(lock(layer.folders[-1].parent, job.watch, shared=True))
        return Layer.load(entry)
    return layer


def _touch(layer: Layer) -> None:
    for folder in layer.folders:
        os.utime(folder.parent)


def writable_mounts(job: JobContext, layers: Sequence[Path] = ()) -> list[Mount]:
    """The folders that setup writes, the workspace first. Each lies on its namesakes in `layers`."""

    def mount(name: str, target: str, *beneath: Path) -> Mount:
        return Mount(job.folder / name, target, True, [*(layer / name for layer in layers), *beneath])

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
    history = [job.spec.origin, history_state(job.repository), list(job.source.branches)]
    return digest([_surroundings(job), _commands(job), history])


def _surroundings(job: JobContext) -> str:
    """Whose setup it is, and what it runs on. Where any of it differs, not even a cache is shared."""
    launcher = job.launcher
    # A virtual environment works only at the path where it was made.
    place = launcher.inside(writable_mounts(job)[0])
    parts = [
        LAYOUT,
        str(job.repository),
        last_repair(job.repository),
        [job.source.url, job.source.private_submodules],
        launcher.view.env,
        job.packages.key,
        place,
        # With overlays, a layer holds only its changes to the caches.
        [(name, str(cache), bool(launcher.overlay)) for name, cache in sorted(launcher.view.caches.items())],
    ]
    if (installers := job.spec.toolchain.registries_only) is not None:
        # What unreviewed commands leave must reach no setup that has the whole network.
        parts.append([installers, job.spec.toolchain.hosts])
    return digest(parts)


def _commands(job: JobContext) -> str:
    """What setup does. Where any of it differs, setup runs again."""
    toolchain, path = job.spec.toolchain, job.launcher.view.env.get("PATH")
    needs = [*toolchain.needs, *(program for suite in toolchain.suites for program in suite.needs)]
    parts = [
        toolchain.setup,
        toolchain.env,
        [each.model_dump() for each in toolchain.runtimes],
        [[suite.setup, suite.env] for suite in toolchain.suites],
        # What setup left may not work with an upgraded program, and what failed may work with a new one.
        [_installed(program, path) for program in needs],
        [[linter.folder, linter.install] for linter in toolchain.linters],
    ]
    return digest(parts)


def _installed(program: str, path: str | None) -> tuple[str, float] | None:
    found = shutil.which(program, path=path)
    return (os.path.realpath(found), Path(found).stat().st_mtime) if found else None


def digest(parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:KEY_LENGTH]


def _build(job: JobContext, tag: str, earlier: Layer | None) -> LayerManifest:
    """Runs setup, with the earlier layer's caches."""
    if job.spec.toolchain.registries_only is not None:
        # Unreviewed commands filled them, and the network is open until the registries have been found.
        earlier = None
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
    shown = [earlier_mount(earlier.folder)] if earlier else []
    with job.sandbox([*mounts, *shown], origin, allowance) as shell:
        check_programs(shell, ["git"])
        Checkout(shell, histories).populate(origin)
        submodules.check_out(job, shell, histories, [], modules)
        if earlier:
            take_caches(shell, job.launcher.inside(shown[0]), earlier.record.untracked, earlier.record.built)
        versions = first_setup(job, shell, allowance)
        has_failed = any(why_not_ready(shell, suite) for suite in job.spec.toolchain.suites if suite.setup)
        is_incomplete = shell.run(f"test -e {INCOMPLETE}").exit_code == 0
    failed_linters = []
    if job.spec.toolchain.linters:
        # The hosts that only they come from are not opened to later jobs.
        with job.sandbox(mounts, origin, Allowance(allowance.hosts)) as shell:
            failed_linters = install_linters(job, shell)
    # In a new sandbox, nothing that setup started is still writing.
    with job.sandbox(mounts, origin) as shell:
        leftovers = Checkout(shell, histories).restore(origin)
        save_index(shell, histories, layer / "index")
    for mount in writable:
        mount.source.rename(layer / mount.source.name)
    setup = SetupRun(
        surroundings=_surroundings(job),
        commands=_commands(job),
        commit=origin,
        tag=tag,
        ended=time.time(),
        caches_begun=earlier.record.setup.caches_begun if earlier else time.time(),
        is_whole=not (has_failed or failed_linters or job.missing),
    )
    record = LayerManifest(
        setup=setup,
        # A cache spares setup from asking the hosts that filled it.
        hosts=sorted({*allowance.reached, *(earlier.record.hosts if earlier else [])}),
        untracked=sorted(leftovers.untracked),
        size=disk_usage(layer),
        built=time.time(),
        boot=this_boot().decode(),
        submodules=modules,
        missing=job.missing,
        failed_linters=failed_linters,
        is_incomplete=is_incomplete,
        versions=versions,
    )
    (layer / "record").write_text(record.model_dump_json())
    return record


def _take_over(job: JobContext, earlier: Layer) -> LayerManifest:
    """Moves the earlier layer to the job's origin. None of the project's code runs."""
    origin, layer, is_stacked = job.spec.origin, job.folder / "layer", bool(job.launcher.overlay)
    history = Mount(layer / "history", HISTORY)
    modules = submodules.export_origin(job, history.source)
    writable = lay_over(job, earlier)
    histories, before = [job.launcher.inside(history)], earlier.record.submodules
    with job.sandbox([*writable, history], origin) as shell:
        checkout = Checkout(shell, histories)
        submodules.remove(checkout, before, modules)
        checkout.advance(earlier.record.setup.commit, origin)
        submodules.check_out(job, shell, histories, before, modules)
        leftovers = checkout.restore(origin)
        save_index(shell, histories, layer / "index")
    for mount in writable:
        mount.source.rename(layer / mount.source.name)
    record = LayerManifest(
        setup=earlier.record.setup,
        taken_from=earlier.folder.parent.name,
        is_stacked=is_stacked,
        is_incomplete=earlier.record.is_incomplete,
        hosts=earlier.record.hosts,
        versions=earlier.record.versions,
        untracked=sorted(leftovers.untracked),
        size=disk_usage(layer),
        built=time.time(),
        boot=this_boot().decode(),
        submodules=modules,
        missing=job.missing,
    )
    (layer / "record").write_text(record.model_dump_json())
    return record


def lay_over(job: JobContext, layer: Layer) -> list[Mount]:
    """The job's writable folders, which start as the layer's."""
    writable = writable_mounts(job, layer.folders if job.launcher.overlay else [])
    for mount in writable:
        if job.launcher.overlay:
            mount.source.mkdir()
        else:
            copy(layer.folder / mount.source.name, mount.source)
    return writable


def save_index(shell: Shell, histories: list[str], target: Path) -> None:
    git_dir = f"{shell.scratch}/git"
    shared = Checkout(shell, histories, git_dir).script(CREATE + BORROW + SPLIT, limit=100).text
    if not re.fullmatch(r"sharedindex\.[0-9a-f]+", shared):
        raise JobFailed("git", Message("Git failed in the workspace: it wrote no index."))
    target.mkdir()
    for name in (shared, "index"):
        (target / name).write_bytes(shell.read(f"{git_dir}/{name}", MAX_INDEX_BYTES))
