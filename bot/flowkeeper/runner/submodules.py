"""Puts the submodules and LFS files that the host has fetched into a workspace."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

from flowkeeper.engine.data import Data
from flowkeeper.git import lfs
from flowkeeper.git.objects import SUBMODULE
from flowkeeper.git.repository import Repository
from flowkeeper.git.submodules import Fetched, fetch_all
from flowkeeper.runner.checkout import Checkout, Scripting, nul_terminated
from flowkeeper.runner.context import JobContext
from flowkeeper.runner.history import export_lfs, export_whole, remote_branches

EMPTY = 'while IFS= read -rd "" folder; do rm -rf -- "$folder"; mkdir -p -- "$folder"; done'


class Submodule(Data):
    path: bytes
    commit: str

    @property
    def history(self) -> str:
        """Beneath that of the repository."""
        return f"submodules/{hashlib.sha256(self.path).hexdigest()[:16]}"


def fetch(job: JobContext, commit: str) -> Fetched:
    fetched = fetch_all(job.source, Repository(job.repository), job.spec.origin, commit)
    job.missing[:] = fetched.missing
    return fetched


def export_origin(job: JobContext, history: Path) -> list[Submodule]:
    fetched = fetch(job, job.spec.origin)
    export_whole(fetched.modules[0], history, remote_branches(job.source, job.repository, job.spec.origin))
    return _export_submodules(fetched, history, [])


def export_changes(job: JobContext, history: Path, at_origin: list[Submodule]) -> list[Submodule]:
    """The submodules of the job's commit. What it has in common with its origin is not exported again."""
    repository = Repository(job.repository)
    changes = repository.changes(job.spec.origin, job.spec.commit)
    has_links = any(SUBMODULE in change.modes for change in changes)
    if not has_links and not lfs.pointers_among(repository, {change.path: change.new for change in changes}):
        return at_origin
    fetched = fetch(job, job.spec.commit)
    export_lfs(fetched.modules[0], history)
    return _export_submodules(fetched, history, at_origin)


def _export_submodules(fetched: Fetched, history: Path, known: list[Submodule]) -> list[Submodule]:
    modules = {
        Submodule(path=os.fsencode(each.path), commit=each.commit): each for each in fetched.modules[1:]
    }
    for submodule, module in modules.items():
        if submodule not in known:
            export_whole(module, history / submodule.history, {})
    return list(modules)


def remove(checkout: Checkout, before: Sequence[Submodule], after: Sequence[Submodule]) -> None:
    """Git leaves the files of a submodule that a commit drops."""
    if gone := {each.path for each in before} - {each.path for each in after}:
        checkout.script(EMPTY, stdin=nul_terminated(sorted(gone, reverse=True)))


def check_out(
    job: JobContext,
    shell: Scripting,
    histories: Sequence[str],
    before: Sequence[Submodule],
    after: Sequence[Submodule],
) -> None:
    """`histories` are the repository's: that of `before` is first, and that of what differs is last."""
    earlier = {each.path: each for each in before}
    for each in after:
        old, folder = earlier.get(each.path), os.fsdecode(each.path)
        first, last = (f"{history}/{each.history}" for history in (histories[0], histories[-1]))
        if old is None:
            Checkout(shell, [last], folder=folder).populate(each.commit)
        elif old != each:
            Checkout(shell, [first, last], folder=folder).move(old.commit, each.commit)
        elif not job.launcher.bubblewrap:
            # With no mounts, its history is no longer where it was when the layer was made.
            Checkout(shell, [first], folder=folder).move(each.commit, each.commit)
