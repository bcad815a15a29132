"""Turns an agent's bundle into a commit of ours, holding only what the agent was allowed to change."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from flowkeeper.definitions.format import Writes
from flowkeeper.engine.data import Snapshot
from flowkeeper.engine.toolchain import Toolchain
from flowkeeper.engine.trees import Accepted
from flowkeeper.git import lfs
from flowkeeper.git.committing import commit_on
from flowkeeper.git.dropping import PROTECTED, reasons_to_drop
from flowkeeper.git.objects import SYMLINK, Content, FileChange, TreeEntry, printable
from flowkeeper.git.quarantine import MAX_UNPACKED_BYTES, TOO_LARGE, ChangeRefused, Quarantine, quarantined
from flowkeeper.git.repository import Repository
from flowkeeper.text.secrets import secrets_in

__all__ = ["MAX_FILE_BYTES", "ChangeRefused", "accept"]

MAX_FILE_BYTES = 10_000_000
# Linux gives up on a path after this many links.
_MAX_HOPS = 40
# No honest link goes this far round, and thousands that did would take minutes to follow.
_MAX_STEPS = 300


def accept(
    repository: Repository,
    bundle: bytes,
    parent: Snapshot,
    *,
    writes: Writes,
    toolchain: Toolchain,
    message: str,
    base: Snapshot | None = None,
    known_secrets: Iterable[str] = (),
    scopes: Sequence[list[str]] = (),
    plan_file: str | None = None,
    doubts: Collection[str] = (),
    is_tester: bool = False,
    propose_onto: Snapshot | None = None,
) -> Accepted:
    """Raises ChangeRefused. Only the files that pass are copied into the repository.

    A file must be in every one of `scopes`. With `propose_onto`, which is the parent without any earlier
    changes to protected paths, such changes are copied too, into a commit of their own.
    `doubts` are the files that the tester has added: only it may change them, and it may change no other.
    `base` is where the run began.
    """
    known = list(known_secrets)
    with quarantined(repository, bundle, parent) as held:
        # This comes first because every later message names a path.
        _check_names(held, known)
        dropped = reasons_to_drop(
            held.repository, held.changes, writes, toolchain, scopes, plan_file, doubts, is_tester
        )
        kept = [change for change in held.changes if change.path not in dropped]
        withheld = [change for change in held.changes if dropped.get(change.path) == PROTECTED]
        leaving = kept + withheld
        _check_sizes(held.repository, leaving)
        contents = held.repository.both_sides(leaving)
        _check_contents(repository, (base or parent).commit, leaving, contents, known)
        _check_symlinks(held, leaving if propose_onto else kept)
        patch = "" if propose_onto else _patch(held.repository, parent, withheld)
    files = {path: Content(new.mode, contents[new]) if new else None for path, _, new in leaving}
    files = lfs.with_pointers(repository, held.parent_files, files)
    allowed = {change.path: files[change.path] for change in kept}
    snapshot = commit_on(repository, (propose_onto or parent).commit, allowed, message)
    proposed = commit_on(repository, parent.commit, files, message) if propose_onto else snapshot
    is_withheld = proposed.tree != snapshot.tree
    # These are not lost: their author finds them in its next checkout.
    offered = {change.path for change in withheld if propose_onto}
    return Accepted(
        snapshot=snapshot,
        changed=[printable(change.path) for change in kept],
        added=[printable(change.path) for change in kept if not change.old],
        deleted=[printable(change.path) for change in kept if not change.new],
        dropped={printable(path): reason for path, reason in dropped.items() if path not in offered},
        withheld_patch=repository.diff(snapshot.tree, proposed.tree) if is_withheld else patch,
        proposed=proposed if is_withheld else None,
    )


def _check_sizes(repository: Repository, changes: list[FileChange]) -> None:
    sizes = repository.sizes(change.new for change in changes)
    # A large file that was only moved, or made executable, adds nothing.
    existing = {change.old.id for change in changes if change.old}
    for path, _, new in changes:
        if new and new.id not in existing and sizes[new] > MAX_FILE_BYTES:
            raise ChangeRefused(
                f"{printable(path)} is {sizes[new]:,} bytes, over the limit of"
                f" {MAX_FILE_BYTES // 1_000_000} MB for a file. Remove it, or list it in .gitignore."
            )
    if sum(sizes[change.new] for change in changes) > MAX_UNPACKED_BYTES:
        raise ChangeRefused(TOO_LARGE)


def _check_symlinks(held: Quarantine, changes: list[FileChange]) -> None:
    """A link can lead out by way of another, so a change to any of them has all of them followed."""
    if not any(SYMLINK in change.modes for change in changes):
        return
    before = _targets(held.repository, held.parent_files)
    after = _targets(
        held.repository, {**held.parent_files, **{change.path: change.new for change in changes}}
    )
    for path, target in after.items():
        if _leaves_tree(path, after) and not (before.get(path) == target and _leaves_tree(path, before)):
            raise ChangeRefused(
                f"The symlink {printable(path)} points outside the repository's files."
                " Remove it, or give it a relative target among them."
            )


def _targets(repository: Repository, files: Mapping[str, TreeEntry | None]) -> dict[str, str]:
    links = {path: entry for path, entry in files.items() if entry and entry.mode == SYMLINK}
    contents = repository.blobs(links.values())
    return {path: contents[entry].decode(errors="surrogateescape") for path, entry in links.items()}


def _patch(repository: Repository, parent: Snapshot, changes: list[FileChange]) -> str:
    if not changes:
        return ""
    changed = commit_on(
        repository, parent.commit, {change.path: change.new for change in changes}, "Withheld"
    )
    return repository.diff(parent.tree, changed.tree)


def _leaves_tree(path: str, targets: Mapping[str, str]) -> bool:
    """Whether following `path` through the links in `targets` gets out of the tree, or into .git."""
    reached: list[str] = []
    pending = path.split("/")[::-1]
    hops = steps = 0
    while pending:
        part = pending.pop()
        if part == "..":
            if not reached:
                return True
            reached.pop()
        elif part.casefold() == ".git":
            return True
        elif part not in ("", "."):
            target = targets.get("/".join([*reached, part]))
            if target is None:
                reached.append(part)
                continue
            hops, steps = hops + 1, steps + target.count("/")
            if target.startswith("/") or "\0" in target or steps > _MAX_STEPS:
                return True
            if hops > _MAX_HOPS:
                return False
            pending += target.split("/")[::-1]
    return False


def _check_names(held: Quarantine, known: list[str]) -> None:
    added = secrets_in("\n".join(change.path for change in held.changes if not change.old), known)
    old = secrets_in("\n".join(held.parent_files), known) if added else {}
    for value, kind in added.items():
        if value not in old:
            raise ChangeRefused(f"A file's name holds a secret ({kind}). Rename the file.")


def _check_contents(
    repository: Repository,
    base: str,
    changes: list[FileChange],
    contents: Mapping[TreeEntry | None, bytes],
    known: list[str],
) -> None:
    """A secret is old if a changed file held it, or if this file held it in the base."""
    replaced = {change.old.id for change in changes if change.old}
    written = {path: contents[new] for path, _, new in changes if new and new.id not in replaced}
    found = {path: secrets for path, content in written.items() if (secrets := _secrets([content], known))}
    old = _secrets({contents[change.old] for change in changes}, known) if found else {}
    for path, secrets in found.items():
        added = secrets.keys() - old.keys()
        if added:
            in_base = repository.blobs(repository.entries(base, [path]).values())
            added -= _secrets(in_base.values(), known).keys()
        if added:
            raise ChangeRefused(
                f"The change adds a secret ({secrets[min(added)]}) to {printable(path)}."
                " Remove it, or use a placeholder that doesn't look real."
            )


def _secrets(files: Iterable[bytes], known: list[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for content in files:
        found |= secrets_in(content.decode(errors="replace"), known)
    return found
