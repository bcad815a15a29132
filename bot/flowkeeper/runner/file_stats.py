"""Tells which files were touched between two moments, without reading them or following a link.

Git's index can't tell: in a copied workspace all of it is stale, and a file that was committed against
its own .gitattributes never matches it.
"""

import os
import stat
import tempfile
import time
from collections import deque
from pathlib import Path

# By path. A folder is listed, with a closing slash, only if it can't be read.
Stats = dict[str, tuple[int, ...]]
COARSEST_CLOCK_SECONDS = 2
MAX_PATHS = 100


def stats_at_start(root: Path) -> Stats:
    """Returns once the file system's clock has moved on, so that any later write shows."""
    stats = _stats(root)
    newest = max((stat[0] for stat in stats.values() if stat), default=0)
    deadline = time.monotonic() + COARSEST_CLOCK_SECONDS
    while _clock(root.parent) <= newest and time.monotonic() < deadline:
        time.sleep(0.001)
    return stats


def touched_since(before: Stats, root: Path) -> frozenset[bytes]:
    """Files written, moved or removed. A path that ends in a slash stands for all that is in that folder."""
    now = _stats(root)
    changed = {path for path, stat in now.items() if not stat or stat != before.get(path)}
    return frozenset(map(os.fsencode, changed | (before.keys() - now.keys())))


def _stats(root: Path) -> Stats:
    stats: Stats = {}
    folders = [""]
    while folders:
        folder = folders.pop()
        try:
            for entry in list(os.scandir(f"{root}/{folder}")):
                if entry.is_dir(follow_symlinks=False):
                    folders.append(f"{folder}{entry.name}/")
                else:
                    stat = entry.stat(follow_symlinks=False)
                    stats[folder + entry.name] = stat.st_ctime_ns, stat.st_ino, stat.st_size
        except OSError:
            stats[folder or "/"] = ()
    return stats


def _clock(folder: Path) -> int:
    with tempfile.TemporaryFile(dir=folder) as file:
        return os.fstat(file.fileno()).st_ctime_ns


def touched_paths(upper: Path, lower: Path) -> list[str]:
    """Paths that between them cover all that an overlay's upper folder changes. `.` covers all."""
    touched: list[str] = []
    folders = deque([Path()])
    while folders:
        folder = folders.popleft()
        entries = _entries(upper / folder)
        if entries is None or len(touched) + len(folders) + len(entries) > MAX_PATHS:
            touched.append(str(folder))
            continue
        for path in (folder / name for name in entries):
            if _is_folder(upper / path) and _is_folder(lower / path):
                folders.append(path)
            else:
                touched.append(str(path))
    return touched


def _is_folder(path: Path) -> bool:
    try:
        return stat.S_ISDIR(path.lstat().st_mode)
    except OSError:
        return False


def _entries(folder: Path) -> list[str] | None:
    """None when they aren't all that changed: an opaque folder hides everything of the lower one's."""
    try:
        if "user.overlay.opaque" in os.listxattr(folder, follow_symlinks=False):
            return None
        return [entry.name for entry in folder.iterdir()]
    except OSError:
        return None
