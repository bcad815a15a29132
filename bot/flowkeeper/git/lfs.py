"""Git LFS. A workspace holds only the pointers, and nothing is ever uploaded to an LFS server."""

from collections.abc import Iterable
from posixpath import basename

from flowkeeper.git.objects import encode_path, split_records
from flowkeeper.git.quarantine import Quarantine
from flowkeeper.git.repository import Repository

REASON = "it belongs in Git LFS, to which Flowkeeper can't upload"


def is_used(repository: Repository, commit: str, paths: Iterable[str]) -> bool:
    files = repository.entries(commit, (path for path in paths if basename(path) == ".gitattributes"))
    return any(b"filter=lfs" in content for content in repository.blobs(files.values()).values())


def reasons_to_drop(held: Quarantine, parent: str) -> dict[str, str]:
    """New content at a path that LFS tracks. A pointer may be moved or deleted."""
    if not is_used(held.repository, parent, held.parent_files):
        return {}
    known = {entry.id for entry in held.parent_files.values()}
    written = [path for path, _, new in held.changes if new and new.is_file and new.id not in known]
    # The index is the quarantine's own.
    held.repository.git("read-tree", parent)
    asked = b"".join(encode_path(path) + b"\0" for path in written)
    fields = split_records(
        held.repository.git("check-attr", "--cached", "-z", "--stdin", "filter", stdin=asked)
    )
    return {path: REASON for path, value in zip(fields[::3], fields[2::3], strict=True) if value == "lfs"}
