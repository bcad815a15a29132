"""Merges the base branch into a run's trees, and leaves each conflict for an agent to resolve."""

import re

from flowkeeper.engine.branch.upstream import CaughtUp, Markers
from flowkeeper.engine.data import Snapshot
from flowkeeper.engine.trees import Trees
from flowkeeper.git.committing import commit_on
from flowkeeper.git.merging import merge, merge_trees
from flowkeeper.git.objects import Content, TreeEntry, printable
from flowkeeper.git.repository import Repository

# The same in every tree, so that resolving the tests' tree resolves the work's. No ordinary file has them.
_LABELS = b"flowkeeper/this-change", b"flowkeeper/the-base"
_MARKER = re.compile(rb"^(?:<{7,} %b|>{7,} %b)" % _LABELS, re.MULTILINE)
# Ends the name of a file whose place the other side gave to a folder or a symlink.
_ASIDE = "~flowkeeper-conflict"


def catch_up(
    repository: Repository, trees: Trees, fork: str, tip: str, *, always: bool, marks_tests: bool
) -> CaughtUp | None:
    """Applies fork -> tip. None when nothing conflicts, unless `always`."""
    start, theirs = repository.snapshot(fork), repository.snapshot(tip)
    work, conflicts = _with_markers(repository, start, trees.work, theirs)
    if not (conflicts or always):
        return None
    base = tests = theirs
    if trees.base.tree != start.tree:
        # The branch was rewritten, and the run's base holds commits that it dropped.
        base = tests = merge(repository, fork, trees.base.commit, tip)[0]
    if trees.tests.tree != trees.base.tree and marks_tests:
        tests, in_tests = _with_markers(repository, start, trees.tests, theirs)
        conflicts |= in_tests
    elif trees.tests.tree != trees.base.tree:
        tests = merge(repository, fork, trees.tests.commit, tip)[0]
    merged = markers_in(repository, Trees(base=base, tests=tests, work=work))
    return CaughtUp(tip=theirs, merged=merged, conflicts=sorted(map(printable, conflicts)))


def _with_markers(
    repository: Repository, start: Snapshot, ours: Snapshot, theirs: Snapshot
) -> tuple[Snapshot, set[str]]:
    """The merge, as a commit on theirs, and the paths that conflict."""
    merged = merge_trees(repository, start, ours, theirs)
    placed = {record.partition("\t")[2] for record in merged.stages}
    entries = repository.entries(merged.tree, placed)
    contents = repository.blobs(entries.values())
    edits: dict[str, TreeEntry | Content | None] = {}
    conflicts = set()
    for place in placed:
        path = merged.path_of(place)
        conflicts.add(path)
        entry = entries.get(place)
        if path != place:
            edits |= {place: None, path + _ASIDE: entry}
        elif entry and entry.is_file:
            text = contents[entry]
            for side, label in zip(merged.sides, _LABELS, strict=True):
                text = text.replace(side.encode(), label)
            edits[path] = Content(entry.mode, text)
    return commit_on(repository, theirs.commit, edits, "The change so far", tree=merged.tree), conflicts


def markers_in(repository: Repository, trees: Trees) -> Markers:
    def marked(snapshot: Snapshot) -> list[str]:
        written = [change for change in repository.changes(trees.base.tree, snapshot.tree) if change.new]
        contents = repository.blobs(change.new for change in written)
        return [
            printable(path)
            for path, _, new in written
            if path.endswith(_ASIDE) or _MARKER.search(contents[new])
        ]

    return Markers(trees=trees, in_tests=marked(trees.tests), in_work=marked(trees.work))
