"""Commits that each lack one part of a change to source code."""

import re
from collections.abc import Iterator
from itertools import islice, takewhile

from flowkeeper.engine.jobs import Reverted, RevertWork
from flowkeeper.git.committing import commit_on
from flowkeeper.git.objects import Content, FileChange, Hunk, TreeEntry, parse_hunks, printable
from flowkeeper.git.repository import Repository
from flowkeeper.toolchains.sources import is_manifest, is_source
from flowkeeper.toolchains.syntax.equivalence import same_program

MAX_PARTS = 40
# Telling that a hunk is only layout takes two parses of its file.
MAX_EXAMINED = 100
_LINE = re.compile(rb"[^\n]*\n|[^\n]+")
_GO_IMPORT = re.compile(rb'\s*(import \(|\)|(import )?([\w.]+ )?"[^"]+")?\s*')


def revert_parts(repository: Repository, work: RevertWork) -> Reverted:
    changes = repository.changes(work.before.tree, work.change.tree)
    sources = [(change, _hunks(repository, change)) for change in changes if is_source(change.path)]
    count = sum(len(hunks) or 1 for _, hunks in sources)
    if count == 1 and not any(is_manifest(change.path) for change in changes):
        # The witnesses have been seen to fail without it.
        return Reverted(parts={})
    parts, examined = {}, 0
    everything = (
        (change.path, *part) for change, hunks in sources for part in _parts(repository, change, hunks)
    )
    for path, line, files in islice(everything, MAX_EXAMINED):
        examined += 1
        if files:
            trees = [
                commit_on(repository, work.change.commit, {path: file}, "Revert a part") for file in files
            ]
            parts[f"{printable(path)}:{line}"] = trees
        if len(parts) == MAX_PARTS:
            break
    return Reverted(parts=parts, beyond_limit=count - examined)


def _hunks(repository: Repository, change: FileChange) -> list[Hunk]:
    """Empty for a file that can only be taken as a whole."""
    _, old, new = change
    if not (old and new and old.is_file and new.is_file):
        return []
    return parse_hunks(repository.git("diff", "--unified=0", old.id, new.id))


def _parts(
    repository: Repository, change: FileChange, hunks: list[Hunk]
) -> Iterator[tuple[int, list[TreeEntry | Content | None]]]:
    """Each part's first line, and the file without it. There is no such file for comments and layout."""
    path, old, new = change
    if not hunks or new is None:
        yield 1, [old]
        return
    contents = repository.blobs([old, new])
    old_lines, new_lines = (_LINE.findall(contents[side]) for side in (old, new))

    def without(reverted: list[Hunk]) -> Content:
        lines = list(new_lines)
        for removed, added in sorted(reverted, key=lambda hunk: -hunk[1].start):
            lines[added] = old_lines[removed]
        return Content(new.mode, b"".join(lines))

    def is_import(hunk: Hunk) -> bool:
        return path.endswith(".go") and all(
            map(_GO_IMPORT.fullmatch, old_lines[hunk[0]] + new_lines[hunk[1]])
        )

    # Go refuses an import that is not used.
    imports = list(takewhile(is_import, hunks))
    for hunk in hunks:
        added, alone = hunk[1], without([hunk])
        if (hunk in imports and imports != hunks) or same_program(
            path, alone.data, contents[new], but_for_docs=True
        ):
            yield 0, []
            continue
        written = (number for number in range(added.start, added.stop) if new_lines[number].strip())
        line = next(written, min(added.start, len(new_lines) - 1)) + 1
        yield max(line, 1), [alone, without([*imports, hunk])] if imports and hunk not in imports else [alone]
