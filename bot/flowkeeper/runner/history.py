"""The git history that a job may see: bare repositories that the host fills and sandboxes only read.

Each holds only what its commits lead to, since the host's own copy has the work of other runs.
"""

import os
import re
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from flowkeeper.git import checkout
from flowkeeper.git import program as git
from flowkeeper.git.objects import tags_behind
from flowkeeper.git.partial_clones import is_partial
from flowkeeper.git.repository import Repository
from flowkeeper.git.source import Source
from flowkeeper.git.submodules import Module

BRANCH = "work"
LFS_FILTER = Path(__file__).with_name("lfs_filter.py")
# What lies further back is packed once, and shared by every export that leads to it.
RECENT_COMMITS = 200


def export_whole(module: Module, target: Path, branches: Mapping[str, str]) -> None:
    """With the tags in the history, which builds read their version from. `branches` are the remote's."""
    repository, commit = module.repository.path, module.commit
    tags = tags_behind(lambda *args: git.run(repository, *args, ok=(0, 1)).stdout, commit)
    _create(repository, target)
    shared = _link_old_history(module.repository, commit, target)
    _pack(repository, target, [commit, *tags.values(), *shared])
    refs = tags | {f"refs/remotes/origin/{name}": tip for name, tip in branches.items()}
    refs |= {f"refs/heads/{name}": tip for name, tip in branches.items() if name.split("/")[0] != BRANCH}
    (target / "packed-refs").write_bytes(os.fsencode("".join(f"{tip} {ref}\n" for ref, tip in refs.items())))
    _describe_remote(target, module.url, list(branches))
    export_lfs(module, target)


def export_rest(repository: Path, commits: set[str], origin: str, origin_history: Path, target: Path) -> None:
    """What these commits need besides `origin_history`."""
    _create(repository, target)
    _pack(repository, target, [*sorted(commits), f"^{origin}"])
    if (origin_history / "lfs").exists():
        _link(LFS_FILTER, target / "lfs/filter.py")


def export_lfs(module: Module, target: Path) -> None:
    """Beside the objects, where git-lfs itself also looks."""
    for pointer in module.lfs_files:
        _link(module.repository.path / pointer.path, target / pointer.path)
    if module.lfs_files:
        _link(LFS_FILTER, target / "lfs/filter.py")


def remote_branches(source: Source, repository: Path, origin: str) -> dict[str, str]:
    """Each is shown where `origin` left it, so `origin/main..HEAD` is right with no further commit."""

    def fork(tip: str) -> str:
        if source.checkout:
            return checkout.ask(source.checkout, "merge-base", origin, tip)
        return git.run(repository, "merge-base", origin, tip, ok=(0, 1, 128)).stdout.decode().strip()

    return {name: fork(tip) or origin for name, tip in source.branches.items()}


def history_state(repository: Path) -> list[str]:
    """Besides its commit, what an export depends on."""
    tags = git.run(repository, "for-each-ref", "--format=%(objectname) %(refname)", "refs/tags").stdout
    return [os.fsdecode(tags), _shallow(repository)]


def _create(repository: Path, target: Path) -> None:
    for folder in ("objects/info", "objects/pack", "refs"):
        (target / folder).mkdir(parents=True)
    (target / "HEAD").write_text(f"ref: refs/heads/{BRANCH}\n")
    if shallow := _shallow(repository):
        (target / "shallow").write_text(shallow)


def _shallow(repository: Path) -> str:
    with suppress(FileNotFoundError):
        return (repository / "shallow").read_text()
    return ""


def _pack(repository: Path, target: Path, revisions: Iterable[str]) -> None:
    asked, options = "".join(f"{each}\n" for each in revisions).encode(), ["--revs"]
    if is_partial(repository):
        listing = "rev-list", "--objects", "--missing=allow-any", "--stdin"
        asked, options = git.run(repository, *listing, stdin=asked).stdout, []
    borrowed = target / "objects/info/alternates"
    borrowed.write_bytes(bytes(repository / "objects"))
    options += "--quiet", "--delta-base-offset", str(target / "objects/pack/pack")
    git.run(target, "pack-objects", *options, stdin=asked)
    # The path means nothing in a sandbox.
    borrowed.unlink()


def _link_old_history(repository: Repository, commit: str, target: Path) -> list[str]:
    """The revisions that leave out what was linked."""
    old, kept = f"{commit}~{RECENT_COMMITS}", repository.path / "old-history"
    if _shallow(repository.path) or is_partial(repository.path) or not repository.has(old):
        return []
    with repository.locked(kept.name):
        tip = (kept / "tip").read_text() if (kept / "tip").exists() else ""
        if not re.fullmatch("[0-9a-f]{40}", tip) or repository.merge_base(tip, commit) != tip:
            tip = repository.snapshot(old).commit
            shutil.rmtree(kept, ignore_errors=True)
            _create(repository.path, kept)
            _pack(repository.path, kept, [tip])
            (kept / "tip").write_text(tip)
        for file in kept.glob("objects/pack/*"):
            _link(file, target / file.relative_to(kept))
    return [f"^{tip}"]


def _describe_remote(target: Path, url: str, branches: list[str]) -> None:
    """The workspace takes this configuration, and these refs, as its own."""
    config = (
        {"remote.origin.url": url, "remote.origin.fetch": "+refs/heads/*:refs/remotes/origin/*"}
        if url
        else {}
    )
    if branches:
        (target / "refs/remotes/origin").mkdir(parents=True)
        (target / "refs/remotes/origin/HEAD").write_bytes(
            os.fsencode(f"ref: refs/remotes/origin/{branches[0]}\n")
        )
        config |= {
            f"branch.{BRANCH}.remote": "origin",
            f"branch.{BRANCH}.merge": f"refs/heads/{branches[-1]}",
        }
    for key, value in (config | {"submodule.active": "."}).items():
        git.run(None, "config", "--file", str(target / "workspace-config"), key, value)


def _link(file: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        target.hardlink_to(file)
    except FileExistsError:
        pass
    except OSError:
        # They are on different file systems.
        shutil.copy(file, target)
