"""Unpacked images, which all jobs share and none can change."""

import hashlib
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from flowkeeper.definitions.images import Reference
from flowkeeper.engine.data import Data
from flowkeeper.engine.toolchain import Image
from flowkeeper.git.damage import this_boot
from flowkeeper.runner.eviction import Cached, discard
from flowkeeper.runner.images.errors import ImageTooLarge, too_large
from flowkeeper.runner.images.registry import allowed
from flowkeeper.runner.images.unpack import ImageConfig, unpack
from flowkeeper.runner.locks import lock
from flowkeeper.sandbox.folders import remove, temporary
from flowkeeper.sandbox.watch import Watch
from flowkeeper.settings import Settings

# Raised when what an entry holds changes.
LAYOUT = 1
KEY_LENGTH = 32
# Linux writes a changed file to the disk within about half of this.
FLUSH_SECONDS = 70


class _Record(Data):
    config: ImageConfig
    size: int
    built: float
    boot: str


@dataclass(frozen=True)
class Unpacked:
    # Its links are the image's own, so no path within it may be followed on the host.
    root: Path
    config: ImageConfig


class ImageCache:
    """An entry is locked, shared, for as long as a job uses it. Its modification time is its last use."""

    def __init__(self, settings: Settings, after_pull: Callable[[], None] = lambda: None) -> None:
        self._settings, self._folder = settings, settings.data_dir.resolve() / "workspaces/images"
        self._after_pull = after_pull
        # Finding that out takes minutes, which each run of a repository with such a dev container would lose.
        self._too_large: set[Path] = set()

    @contextmanager
    def use(self, image: Image, scratch: Path, watch: Watch) -> Iterator[Unpacked]:
        """Pulls it if need be, through `scratch`, which is on the same disk. Raises ImageError."""
        allowed(self._settings, image.name)
        # With the name, nobody gets a private image by serving its manifest from a registry of their own.
        key = f"{LAYOUT} {Reference.parse(image.name).repository}@{image.digest}"
        entry = self._folder / hashlib.sha256(key.encode()).hexdigest()[:KEY_LENGTH]
        self._folder.parent.mkdir(mode=0o700, exist_ok=True)
        with lock(entry, watch, shared=True):
            record = _load(entry) or self._add(image, entry, scratch, watch)
            os.utime(entry)
            try:
                yield Unpacked(entry / "root", record.config)
            finally:
                with suppress(FileNotFoundError):
                    os.utime(entry)

    def _add(self, image: Image, entry: Path, scratch: Path, watch: Watch) -> _Record:
        with lock(entry / "pulling", watch):
            if record := _load(entry):
                return record
            if entry in self._too_large:
                raise too_large(image.name, self._settings.image_gigabytes)
            with temporary(scratch) as folder:
                try:
                    root, config, size = unpack(self._settings, image, folder, watch)
                except ImageTooLarge:
                    self._too_large.add(entry)
                    raise
                watch.check()
                # One from before a power cut would count again, now that the entry changes.
                (entry / "record").unlink(missing_ok=True)
                remove(entry / "root")
                root.rename(entry / "root")
            record = _Record(config=config, size=size, built=time.time(), boot=this_boot().decode())
            (entry / "record").write_text(record.model_dump_json())
        self._after_pull()
        return record

    def entries(self) -> list[Cached]:
        found = []
        for entry in self._folder.glob("?" * KEY_LENGTH):
            with suppress(FileNotFoundError):
                if record := _load(entry):
                    found.append(Cached(False, entry.stat().st_mtime, entry, record.size))
        newest = max(found, default=None)
        return [replace(each, is_spared=each is newest) for each in found]

    def evict(self, room: int, others: Sequence[Cached] = ()) -> int:
        """Removes the least recently used until the rest fit beside any `others` that were used since.

        Gives the size of the rest.
        """
        entries, kept = sorted(self.entries(), reverse=True), 0
        for unfinished in set(self._folder.glob("*")) - {entry.folder for entry in entries}:
            discard(unfinished)
        for entry in entries:
            newer = sum(other.size for other in others if other.last_used > entry.last_used)
            if newer + kept + entry.size <= room or not discard(entry.folder):
                kept += entry.size
        return kept


def _load(entry: Path) -> _Record | None:
    with suppress(FileNotFoundError, ValueError):
        record = _Record.model_validate_json((entry / "record").read_bytes())
        # A power cut leaves recent files empty. A later use shows that there was time to write them.
        if record.boot == this_boot().decode() or entry.stat().st_mtime > record.built + FLUSH_SECONDS:
            return record
    return None
