"""Makes commits through the Git data API, where GitHub signs them for the App."""

import base64
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from flowkeeper.git.objects import SUBMODULE, SYMLINK, FileChange, TreeEntry, folders_of, printable
from flowkeeper.git.pushing import PushRefused
from flowkeeper.git.repository import Repository
from flowkeeper.github.client import Refused, Throttled, segment
from flowkeeper.github.rate_limits import HOUR
from flowkeeper.github.repo import Repo

# GitHub allows 80 creations a minute and 500 an hour, and asks for a second between those made in bulk.
UNPACED_WRITES = 10
PAUSE_SECONDS = 1
MAX_BLOBS = 300
# Text travels inside the request for its tree, which then serves many files.
ENTRIES_PER_TREE = 200
BYTES_PER_TREE = 1_000_000

Item = dict[str, str | None]


class GitData:
    def __init__(self, repo: Repo, repository: Repository) -> None:
        self._repo, self._repository, self._writes = repo, repository, 0

    def upload_tree(self, tree: str, parents: Sequence[str]) -> None:
        """Builds `tree` on GitHub from its parent commits' files. Raises PushRefused."""
        # Of a merge, only the run's own change has to be sent.
        known = self._repository.snapshot(parents[-1]).tree
        changes = self._repository.changes(known, tree)
        if odd := [printable(change.path) for change in changes if printable(change.path) != change.path]:
            raise PushRefused(f"GitHub's API can't sign a commit with the path {odd[0]}, which is not UTF-8.")
        held = [change.old for change in changes]
        held += [change.new for parent in parents[:-1] for change in self._repository.changes(known, parent)]
        texts = self._upload_blobs(changes, {entry.id for entry in held if entry})
        built = known
        for batch in _batches(changes, texts):
            built = self._write("POST", "/git/trees", {"base_tree": built, "tree": batch})["sha"]
        if built != tree:
            raise PushRefused(f"GitHub built the tree {built} in place of {tree}, so nothing was pushed.")

    def _upload_blobs(self, changes: list[FileChange], present: set[str]) -> dict[str, str]:
        """Returns the texts that need no request of their own, by id."""
        new = {each.new for each in changes if each.new and each.new.mode != SUBMODULE}
        texts, blobs = {}, {}
        for entry, content in self._repository.blobs(each for each in new if each.id not in present).items():
            assert entry
            if entry.mode != SYMLINK and (text := _as_text(content)):
                texts[entry.id] = text
            else:
                blobs[entry.id] = content
        if len(blobs) > MAX_BLOBS:
            raise PushRefused(
                f"A signed commit can hold {MAX_BLOBS} new binary files, within GitHub's hourly limit,"
                f" and this has {len(blobs)}. Split the change."
            )
        for content in blobs.values():
            self._write(
                "POST", "/git/blobs", {"content": base64.b64encode(content).decode(), "encoding": "base64"}
            )
        return {name: text for name, text in texts.items() if name not in blobs}

    def signed_commit(self, tree: str, parents: Sequence[str], message: str) -> str | None:
        """None when GitHub did not sign it. It would not if an author or a committer were given."""
        made = self._write(
            "POST", "/git/commits", {"message": message, "tree": tree, "parents": list(parents)}
        )
        return str(made["sha"]) if made.get("verification", {}).get("verified") else None

    def move_branch(self, branch: str, commit: str, *, create: bool) -> None:
        if create:
            self._write("POST", "/git/refs", {"ref": f"refs/heads/{branch}", "sha": commit})
        else:
            self._write("PATCH", f"/git/refs/heads/{_escaped(branch)}", {"sha": commit, "force": False})

    def delete_branch(self, branch: str) -> bool:
        """Whether there was one."""
        try:
            self._repo.send("DELETE", f"/git/refs/heads/{_escaped(branch)}")
        except Refused as refused:
            # A rule against deletions has the same status.
            if "does not exist" not in str(refused):
                raise
            return False
        return True

    def _write(self, method: str, path: str, body: Mapping[str, object]) -> Any:
        self._writes += 1
        if self._writes <= UNPACED_WRITES:
            return self._repo.send(method, path, body)
        time.sleep(PAUSE_SECONDS)
        try:
            return self._repo.send(method, path, body)
        except Throttled as throttled:
            # The next try starts afresh. Made any sooner, it would use up room as that came, and never end.
            raise Throttled(60 if throttled.wait <= 60 else HOUR) from None


def _escaped(branch: str) -> str:
    return "/".join(map(segment, branch.split("/")))


def _as_text(content: bytes) -> str | None:
    try:
        return content.decode() if b"\0" not in content and len(content) <= BYTES_PER_TREE else None
    except UnicodeDecodeError:
        return None


def _batches(changes: list[FileChange], texts: Mapping[str, str]) -> Iterator[list[Item]]:
    """A deletion that makes room for a folder or a file goes in an earlier request than what replaces it."""
    added = {change.path for change in changes if change.new}
    folders = {folder for path in added for folder in folders_of(path)}
    in_the_way = {
        path
        for path, _, new in changes
        if not new and (path in folders or not added.isdisjoint(folders_of(path)))
    }
    for goes_first in (True, False):
        batch: list[Item] = []
        size = 0
        for change in (each for each in changes if (each.path in in_the_way) == goes_first):
            item = _item(change, texts)
            length = len((item.get("content") or "").encode())
            if batch and (len(batch) == ENTRIES_PER_TREE or size + length > BYTES_PER_TREE):
                yield batch
                batch, size = [], 0
            batch.append(item)
            size += length
        if batch:
            yield batch


def _item(change: FileChange, texts: Mapping[str, str]) -> Item:
    entry: TreeEntry | None = change.new or change.old
    assert entry
    item: Item = {
        "path": change.path,
        "mode": entry.mode,
        "type": "commit" if entry.mode == SUBMODULE else "blob",
    }
    if change.new and entry.id in texts:
        return item | {"content": texts[entry.id]}
    return item | {"sha": change.new and entry.id}
