"""Files in a tree, changes to them, and tags, as git's plumbing reports them."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

FILE, EXECUTABLE, SYMLINK, SUBMODULE, FOLDER = "100644", "100755", "120000", "160000", "040000"
# Its old lines and its new ones, counted from 0.
Hunk = tuple[slice, slice]

_HUNK = re.compile(rb"(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")


class TreeEntry(NamedTuple):
    mode: str
    id: str

    @property
    def is_file(self) -> bool:
        return self.mode in (FILE, EXECUTABLE)


class Content(NamedTuple):
    """A file that the repository may not hold yet."""

    mode: str
    data: bytes


class FileChange(NamedTuple):
    """None is a side where the path doesn't exist."""

    path: str
    old: TreeEntry | None
    new: TreeEntry | None

    @property
    def is_edit(self) -> bool:
        """Whether it is a regular file on both sides."""
        return bool(self.old and self.new and self.old.is_file and self.new.is_file)

    @property
    def modes(self) -> set[str]:
        return {side.mode for side in (self.old, self.new) if side}


@dataclass(frozen=True)
class Author:
    name: str
    email: str


def folders_of(path: str) -> Iterator[str]:
    while path := posixpath.dirname(path):
        yield path


def encode_path(path: str) -> bytes:
    return path.encode(errors="surrogateescape")


def split_records(output: bytes) -> list[str]:
    """A path's bytes need not be UTF-8, and survive the round trip."""
    return output.decode(errors="surrogateescape").split("\0")[:-1]


def printable(path: str) -> str:
    """For messages and stored state, which must be valid Unicode."""
    return encode_path(path).decode(errors="replace")


def parse_listing(output: bytes) -> dict[str, TreeEntry]:
    """Reads `git ls-tree -z`, leaving out folders."""
    entries = {}
    for record in split_records(output):
        facts, _, path = record.partition("\t")
        mode, _, object_id = facts.split(" ")
        if mode != FOLDER:
            entries[path] = TreeEntry(mode, object_id)
    return entries


def parse_changes(output: bytes) -> list[FileChange]:
    """Reads `git diff-tree -r -z`."""
    records = split_records(output)
    changes = []
    for facts, path in zip(records[::2], records[1::2], strict=True):
        old_mode, new_mode, old_id, new_id, status = facts[1:].split(" ")
        old = None if status == "A" else TreeEntry(old_mode, old_id)
        new = None if status == "D" else TreeEntry(new_mode, new_id)
        changes.append(FileChange(path, old, new))
    return changes


def parse_hunks(patch: bytes) -> list[Hunk]:
    return [(_lines(*found[:2]), _lines(*found[2:])) for found in _HUNK.findall(patch)]


def _lines(first: bytes, count: bytes) -> slice:
    length = int(count or 1)
    # An empty range is named by the line before it.
    start = int(first) - bool(length)
    return slice(start, start + length)


def tags_behind(git: Callable[..., bytes], commit: str) -> dict[str, str]:
    """Each tag's object, by its ref. `git tag --merged` misses some where commits' dates are out of order."""
    listed = os.fsdecode(git("show-ref", "--tags", "--dereference")).split("\n")[:-1]
    refs = {ref: target for target, _, ref in (line.partition(" ") for line in listed)}
    history = set(git("rev-list", commit, "--").decode().split()) if refs else set()
    return {
        ref: target
        for ref, target in refs.items()
        if not ref.endswith("^{}") and refs.get(f"{ref}^{{}}", target) in history
    }
