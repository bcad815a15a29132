"""Three-way merges, and taking a person's push into a run's trees."""

from typing import NamedTuple

from flowkeeper.engine.data import Snapshot
from flowkeeper.engine.protocol import MAX_ARTIFACT_BYTES
from flowkeeper.engine.toolchain import Toolchain
from flowkeeper.engine.trees import Adoption, Trees
from flowkeeper.git import objects, program
from flowkeeper.git.committing import commit_on
from flowkeeper.git.objects import TreeEntry
from flowkeeper.git.repository import Repository
from flowkeeper.git.splitting import with_tests_from
from flowkeeper.toolchains.syntax.inline_tests import keeps_tests_inline

_THEIR_STAGE = "3"


def merge(repository: Repository, base: str, ours: str, theirs: str) -> tuple[Snapshot, list[str]]:
    """Applies base -> theirs to ours, as a commit on ours. Also gives the conflicts, which theirs won."""
    start, our, their = map(repository.snapshot, (base, ours, theirs))
    if their.tree in (start.tree, our.tree):
        return our, []
    if our.tree == start.tree:
        return commit_on(repository, our.commit, {}, "Merge", tree=their.tree), []
    merged = merge_trees(repository, start, our, their)
    edits, conflicts = _theirs_win(repository, their, merged)
    return commit_on(repository, our.commit, edits, "Merge", tree=merged.tree), conflicts


def merge_tests(
    repository: Repository, trees: Trees, mended: Snapshot, toolchain: Toolchain
) -> tuple[Snapshot, list[str]]:
    """The work with mended tests, and the conflicts. The tests win those, but a fix in their file is kept."""
    merged, conflicts = merge(repository, trees.tests.commit, trees.work.commit, mended.commit)
    if not (inline := list(filter(keeps_tests_inline, conflicts))):
        return merged, conflicts
    fixed = with_tests_from(repository, mended, trees.work, toolchain, inline.__contains__)
    kept = repository.entries(fixed.commit, inline)
    return commit_on(repository, merged.commit, kept, "Keep the fix"), conflicts


class MergedTree(NamedTuple):
    tree: str
    # The names that git gave the two sides, in conflict markers and in the files that it set aside.
    sides: list[str]
    # "MODE ID STAGE<tab>PATH", for each side of each conflict.
    stages: list[str]

    def path_of(self, placed: str) -> str:
        """Git sets a file aside as PATH~SIDE when the other side has a folder or a symlink there."""
        return placed.removesuffix(f"~{self.sides[0]}").removesuffix(f"~{self.sides[1]}")


def merge_trees(repository: Repository, start: Snapshot, our: Snapshot, their: Snapshot) -> MergedTree:
    # Before git 2.40, merge-tree takes no base. It finds ours when each side is a child of it.
    sides = [
        repository.git("commit-tree", "-p", start.commit, "-m", "Side", side.tree).decode().strip()
        for side in (our, their)
    ]
    done = program.run(
        repository.path, "merge-tree", "--write-tree", "-z", "--no-messages", *sides, ok=(0, 1)
    )
    if not done.stdout:
        raise program.failure("merge-tree", done.stderr, repository.path)
    tree, *stages = objects.split_records(done.stdout)
    return MergedTree(tree, sides, list(filter(None, stages)))


def _theirs_win(
    repository: Repository, theirs: Snapshot, merged: MergedTree
) -> tuple[dict[str, TreeEntry | None], list[str]]:
    edits: dict[str, TreeEntry | None] = {}
    conflicts = set()
    for record in merged.stages:
        facts, _, placed = record.partition("\t")
        mode, object_id, stage = facts.split(" ")
        path = merged.path_of(placed)
        conflicts.add(path)
        edits.setdefault(placed, None)
        if stage == _THEIR_STAGE:
            edits[path] = TreeEntry(mode, object_id)
    # After some renames, even their stage holds conflict markers.
    edits.update(repository.entries(theirs.commit, conflicts))
    return edits, sorted(map(objects.printable, conflicts))


def adopt(
    repository: Repository,
    trees: Trees,
    *,
    old_head: str,
    new_head: str,
    target_tip: str,
    documents: list[str],
    toolchain: Toolchain,
) -> Adoption:
    """Takes in a person's push, forced or not, from old_head to new_head."""
    # An earlier run's document may have been merged into the base, and stays as the base has it.
    on_base = dict.fromkeys(documents) | repository.entries(trees.base.commit, documents)
    old, new = (commit_on(repository, head, on_base, "Leave out documents") for head in (old_head, new_head))
    work, conflicts = merge(repository, old.commit, trees.work.commit, new.commit)

    base, tests, without_their_own = trees.base, trees.tests, old
    old_fork, new_fork = (repository.merge_base(head, target_tip) for head in (old_head, new_head))
    if old_fork and new_fork and old_fork != new_fork:
        base, tests, without_their_own = (
            merge(repository, old_fork, snapshot.commit, new_fork)[0] for snapshot in (base, tests, old)
        )

    their_own = {change.path for change in repository.changes(without_their_own.tree, new.tree)}
    tests = with_tests_from(repository, work, tests, toolchain, their_own.__contains__)
    return Adoption(
        head=new_head,
        pushed_tree=new.tree,
        trees=Trees(base=base, tests=tests, work=work),
        conflicts=conflicts,
        documents=_edited_documents(repository, old_head, new_head, documents),
    )


def _edited_documents(repository: Repository, old: str, new: str, documents: list[str]) -> dict[str, str]:
    before, after = (repository.entries(commit, documents) for commit in (old, new))
    edited = [path for path, entry in after.items() if entry.is_file and entry != before.get(path)]
    return {
        path: (repository.read(new, path, MAX_ARTIFACT_BYTES) or b"").decode("utf-8-sig", errors="replace")
        for path in edited
    }
