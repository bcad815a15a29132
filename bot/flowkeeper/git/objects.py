"""Files in a tree, and changes to them, as git's plumbing reports them."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

FILE, EXECUTABLE, SYMLINK, SUBMODULE, FOLDER = "100644", "100755", "120000", "160000", "040000"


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
