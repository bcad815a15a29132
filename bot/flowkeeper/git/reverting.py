"""Commits that each lack one part of a change to source code."""

import re
from collections.abc import Iterator
from itertools import islice

from flowkeeper.engine.jobs import Reverted, RevertWork
from flowkeeper.git.committing import commit_on
from flowkeeper.git.objects import Change, Content, Entry, printable
from flowkeeper.git.repository import Repository
from flowkeeper.toolchains.sources import is_manifest, is_source
from flowkeeper.toolchains.syntax.equivalence import same_program

MAX_PARTS = 40
_HUNK = re.compile(rb"(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_LINE = re.compile(rb"[^\n]*\n|[^\n]+")

# The part's first line, and the file without it.
Part = tuple[int, Entry | Content | None]


def revert_parts(repository: Repository, work: RevertWork) -> Reverted:
    changes = repository.changes(work.before.tree, work.change.tree)
    parts: list[tuple[str, Part]] = []
    beyond = 0
    for change in filter(lambda each: is_source(each.path), changes):
        hunks = _hunks(repository, change)
        room = MAX_PARTS - len(parts)
        remaining = iter(hunks)
        parts += [(change.path, part) for part in islice(_parts(repository, change, remaining), room)]
        beyond += len(list(remaining))
    if len(parts) == 1 and not any(is_manifest(change.path) for change in changes):
        # The witnesses have been seen to fail without it.
        return Reverted(parts={})
    return Reverted(
        parts={
            f"{printable(path)}:{line}": commit_on(
                repository, work.change.commit, {path: file}, "Revert a part"
            )
            for path, (line, file) in parts
        },
        beyond_limit=beyond,
    )


def _hunks(repository: Repository, change: Change) -> list[tuple[slice, slice] | None]:
    """Each one's old and new lines. None stands for the file as a whole."""
    _, old, new = change
    if not (old and new and old.is_file and new.is_file):
        return [None]
    patch = repository.git("diff", "--unified=0", old.id, new.id)
    return [(_lines(*found[:2]), _lines(*found[2:])) for found in _HUNK.findall(patch)] or [None]


def _lines(first: bytes, count: bytes) -> slice:
    length = int(count or 1)
    # An empty range is named by the line before it.
    start = int(first) - bool(length)
    return slice(start, start + length)


def _parts(
    repository: Repository, change: Change, hunks: Iterator[tuple[slice, slice] | None]
) -> Iterator[Part]:
    path, old, new = change
    contents = repository.blobs([old, new])
    old_lines, new_lines = (_LINE.findall(contents[side]) for side in (old, new))
    for hunk in hunks:
        if hunk is None or new is None:
            yield 1, old
            continue
        removed, added = hunk
        without = b"".join([*new_lines[: added.start], *old_lines[removed], *new_lines[added.stop :]])
        if not same_program(path, without, contents[new], but_for_docs=True):
            written = (number for number in range(added.start, added.stop) if new_lines[number].strip())
            line = next(written, min(added.start, len(new_lines) - 1)) + 1
            yield max(line, 1), Content(new.mode, without)
