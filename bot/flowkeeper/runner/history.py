"""The git history that a job may see: bare repositories that the host fills and sandboxes only read."""

import os
import shutil
from pathlib import Path

from flowkeeper.git import program as git

DEPTH = 200


def export_origin(repository: Path, origin: str, target: Path) -> None:
    """The last commits of `origin`, with the tags among them, which builds read their version from."""
    git.run(None, "init", "--bare", "--template=", str(target))
    _fetch(repository, target, f"{origin}:refs/flow/origin")
    git.run(target, "pack-refs", "--all")


def export_rest(repository: Path, commits: set[str], origin_history: Path, target: Path) -> None:
    """What these commits need besides `origin_history`."""
    git.run(None, "init", "--bare", "--template=", str(target))
    for name in ("packed-refs", "shallow"):
        if (origin_history / name).exists():
            shutil.copy(origin_history / name, target)
    borrowed = target / "objects/info/alternates"
    borrowed.write_text(f"{origin_history}/objects\n")
    _fetch(repository, target, "--no-tags", *sorted(commits))
    # The path means nothing in a sandbox.
    borrowed.unlink()


def all_paths(repository: Path, commit: str) -> set[str]:
    listing = git.run(repository, "ls-tree", "-r", "-z", "--name-only", commit).stdout
    return set(os.fsdecode(listing).split("\0")[:-1])


def changed_paths(repository: Path, before: str, after: str) -> list[str]:
    listing = git.run(repository, "diff-tree", "-r", "-z", "--name-only", before, after).stdout
    return os.fsdecode(listing).split("\0")[:-1]


def _fetch(repository: Path, target: Path, *wanted: str) -> None:
    options = [f"--depth={DEPTH}", "--quiet", "--keep", "--no-auto-gc", "--no-write-fetch-head"]
    git.run(target, "fetch", *options, str(repository), *wanted)
