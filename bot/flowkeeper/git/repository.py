"""A bare repository that only the host writes."""

import fcntl
import hashlib
import io
import logging
import os
import posixpath
import re
import shutil
import tempfile
import uuid
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import TypeVar

from flowkeeper.engine.data import Snapshot
from flowkeeper.git import damage, objects, partial_clones, patches, program
from flowkeeper.git.objects import FileChange, TreeEntry
from flowkeeper.git.program import CHECKED, SUSPECT, GitError, NoRoom
from flowkeeper.git.remote import GitRemote
from flowkeeper.sandbox.folders import open_locked, remove

__all__ = ["GitError", "GitRemote", "Repository", "valid_branch"]

# Followed by a pointer's id, it names the blob with the content.
LFS_CONTENT = "refs/lfs/"
_KEPT = "refs/kept/"
_WHOLE_HISTORY = f"--depth={2**31 - 1}"
_BLOB_HEADER = re.compile(rb"[0-9a-f]{40} blob (\d+)\n")
_HEADER_ROOM = 100
_MAX_CONFIG_BYTES = 1_000_000
_REPAIRED = "repaired"
# A fetch leaves other jobs this much of the disk. Half of it is always allowed: no job starts with less.
_RESERVE_BYTES = 64 << 20

Done = TypeVar("Done")


def last_fetched(branch: str) -> str:
    """The ref with the branch's last known tip. Names such as `a` and `a/b` could not both be refs."""
    return f"refs/tips/{hashlib.sha256(objects.encode_path(branch)).hexdigest()}"


def valid_branch(name: str) -> bool:
    return name != "HEAD" and not name.startswith("-") and _valid_ref(f"refs/heads/{name}")


@lru_cache(maxsize=1024)
def _valid_ref(ref: str) -> bool:
    if "\0" in ref or len(ref) > 4096:
        return False
    return program.run(None, "check-ref-format", ref, ok=(0, 1)).returncode == 0


def last_repair(repository: Path) -> str:
    """What was made from the repository before this last changed may share its damage."""
    return _content(repository / _REPAIRED).hex()


def _content(file: Path) -> bytes:
    with suppress(FileNotFoundError):
        return file.read_bytes()
    return b""


class Repository:
    """Only a cache. It gets a quick check after each boot and each failure, and is emptied if damaged."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        # No eviction takes it for as long as this object lives.
        while (folder := open_locked(self.path, fcntl.LOCK_SH, 0o700)) is None:
            pass
        weakref.finalize(self, os.close, folder)
        self._check()

    def _check(self, *, after_failure: bool = False) -> None:
        """After an ordinary failure the repository stays marked as sound, so no other reader waits."""
        if not after_failure and _content(self.path / CHECKED) == damage.this_boot():
            return
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self.locked():
            checked = _content(self.path / CHECKED)
            if not after_failure and checked == damage.this_boot():
                return
            parts = [each for each in self.path.iterdir() if each.suffix != ".turn"]
            copies = [self.path, *self.path.glob("old-history"), *self.path.glob("submodules/*.git")]
            if not parts or any(damage.is_damaged(each, is_suspect=checked == SUSPECT) for each in copies):
                if parts:
                    # Not structlog, which the command line leaves printing among its JSON.
                    logging.getLogger(__name__).warning(
                        "The git cache %s is damaged, so it is rebuilt.", self.path
                    )
                for part in parts:
                    remove(part)
                self.git("init", "--quiet", "--bare", "--template=")
                (self.path / _REPAIRED).write_bytes(uuid.uuid4().bytes)
            elif checked not in (b"", SUSPECT, damage.this_boot()):
                damage.remove_unfinished_packs(self.path)
            if damage.remove_stale_locks(self.path):
                (self.path / _REPAIRED).write_bytes(uuid.uuid4().bytes)
            if _content(self.path / CHECKED) != damage.this_boot():
                (self.path / CHECKED).write_bytes(damage.this_boot())

    def with_repair(self, action: Callable[[], Done], failed: Callable[[Done], bool] | None = None) -> Done:
        """Does the action once more if it fails and the repository has been repaired, by anyone."""
        before = last_repair(self.path)

        def was_repaired() -> bool:
            self._check(after_failure=True)
            return last_repair(self.path) != before

        try:
            done = action()
        except GitError as error:
            # Each narrower kind has its cause elsewhere.
            if type(error) is not GitError or not was_repaired():
                raise
            return action()
        return action() if failed and failed(done) and was_repaired() else done

    @contextmanager
    def locked(self, purpose: str = "fetching") -> Iterator[None]:
        """Git fails, rather than waits, when two fetches both update the list of shallow commits."""
        with (self.path / f"{purpose}.turn").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def git(self, *args: str, stdin: bytes = b"") -> bytes:
        return program.run(self.path, *args, stdin=stdin).stdout

    def fetch(self, remote: GitRemote, ref: str) -> str | None:
        """The commit at a full ref, a full id or HEAD, with its history. None if there is no such ref."""
        if not re.fullmatch("HEAD|[0-9a-f]{40}", ref) and not (ref.startswith("refs/") and _valid_ref(ref)):
            return None
        return self.with_repair(partial(self._fetch_alone, remote, ref))

    def _fetch_alone(self, remote: GitRemote, ref: str) -> str | None:
        with self.locked():
            damage.remove_stale_locks(self.path)
            if remote.is_local and (
                partial_clones.is_partial(self.path) or partial_clones.promisors(Path(remote.url))
            ):
                known = self.git("for-each-ref", "--format=%(objectname)", _KEPT).decode().split()
                commit = partial_clones.copy(Path(remote.address), self.path, ref, known)
                self.keep(*filter(None, [commit]))
                return commit
            return self._fetch(remote, ref)

    def _fetch(self, remote: GitRemote, ref: str) -> str | None:
        landing = f"refs/fetching/{uuid.uuid4().hex}"
        options = [
            "--quiet",
            "--no-write-fetch-head",
            "--no-recurse-submodules",
            "--update-shallow",
            "--prune",
        ]
        # A shallow clone may have been deepened since.
        options += [_WHOLE_HISTORY] * (self.path / "shallow").exists()
        # Tags come too, as they stand now, since some builds read their version from them.
        done = program.run(
            self.path, "fetch", *options, *remote.to_read, f"{ref}:{landing}", "+refs/tags/*:refs/tags/*",
            config=remote.config, env=remote.env, ok=(0, 1, 128),
            max_file_bytes=max(shutil.disk_usage(self.path).free - _RESERVE_BYTES, _RESERVE_BYTES // 2),
        )  # fmt: skip
        if b"couldn't find remote ref" in done.stderr:
            return None
        # A tag that could not be stored is no reason to fail.
        if done.returncode and not self.has(landing):
            if isinstance(error := program.failure("fetch", done.stderr, self.path), NoRoom):
                damage.remove_unfinished_packs(self.path)
            raise error
        commit = self.snapshot(landing).commit
        updates = f"update {_KEPT}{commit} {commit}\ndelete {landing}\n"
        if ref.startswith("refs/heads/"):
            updates += f"update {last_fetched(ref.removeprefix('refs/heads/'))} {commit}\n"
        self.git("update-ref", "--stdin", stdin=updates.encode())
        return commit

    def remote_branches(self, remote: GitRemote, prefix: str) -> dict[str, str]:
        """The head of each branch whose name starts with `prefix`, by its name without `refs/heads/`."""
        listing = program.run(self.path, "ls-remote", "--heads", *remote.to_read, config=remote.config).stdout
        heads = (line.partition("\trefs/heads/") for line in listing.decode(errors="replace").split("\n"))
        return {name: commit for commit, _, name in heads if name and name.startswith(prefix)}

    def has(self, commit: str) -> bool:
        asked = "rev-parse", "--quiet", "--verify", "--end-of-options", f"{commit}^{{commit}}"
        return program.run(self.path, *asked, ok=(0, 1)).returncode == 0

    def keeps(self, commit: str) -> bool:
        """Whether it was itself fetched or made. One that is only in another's history may lack its files."""
        return self.has(_KEPT + commit)

    def has_all(self, commits: Iterable[str]) -> bool:
        asked = "".join(f"{commit}\n" for commit in commits).encode()
        return b"missing" not in self.git("cat-file", "--batch-check=%(objecttype)", stdin=asked)

    def snapshot(self, commit: str) -> Snapshot:
        found, tree = self.describe(commit, "%H %T").split()
        return Snapshot(commit=found, tree=tree)

    def describe(self, commit: str, placeholders: str) -> str:
        """Facts about a commit, named as for `git log --format`."""
        asked = f"--format={placeholders}", "--end-of-options", f"{commit}^{{commit}}", "--"
        return self.git("log", "-1", *asked).decode().strip()

    def paths(self, commit: str) -> list[str]:
        return objects.split_records(self.git("ls-tree", "-r", "-z", "--name-only", commit))

    def entries(self, commit: str, paths: Iterable[str]) -> dict[str, TreeEntry]:
        """Those of the paths that are files, symlinks or submodule links."""
        wanted = list(paths)
        return objects.parse_listing(self.git("ls-tree", "-z", commit, "--", *wanted)) if wanted else {}

    def read(self, commit: str, path: str, limit: int) -> bytes | None:
        """Up to limit + 1 bytes of a regular file. Symlinks are followed only within the tree."""
        path = posixpath.normpath(path)
        if "\0" in path or path.split("/")[0] in ("", ".", ".."):
            return None
        output = program.run_capped(
            self.path, "cat-file", "--batch", "--follow-symlinks", "-z",
            stdin=objects.encode_path(f"{commit}:{path}\0"), limit=limit + _HEADER_ROOM,
        )  # fmt: skip
        header = _BLOB_HEADER.match(output)
        return output[header.end() :][: min(int(header[1]), limit + 1)] if header else None

    def config_file(self, commit: str, path: str) -> dict[str, str]:
        """A committed file in git's own format. Empty where it is absent or malformed."""
        # With `--blob`, git stumbles over a byte order mark.
        text = self.read(commit, path, _MAX_CONFIG_BYTES)
        asked = "config", "--no-includes", "--list", "-z", "--file=-"
        records = objects.split_records(program.run(self.path, *asked, stdin=text or b"", ok=(0, 128)).stdout)
        return {key: value for key, _, value in (record.partition("\n") for record in records)}

    def lfs_content(self) -> dict[str, str]:
        """The blob with the content of each LFS pointer that a run has made, by the pointer's id."""
        listing = self.git("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", LFS_CONTENT)
        ids = listing.decode().split()
        return dict(zip(ids[::2], ids[1::2], strict=True))

    def blobs(self, entries: Iterable[TreeEntry | None]) -> dict[TreeEntry | None, bytes]:
        """Each entry's whole content. An absent file and a submodule link are empty."""
        contents = dict.fromkeys(entries, b"")
        stored, output = self._batch("--batch", contents)
        for entry in stored:
            contents[entry] = output.read(int(output.readline()))
            output.readline()
        return contents

    def both_sides(self, changes: Iterable[FileChange]) -> dict[TreeEntry | None, bytes]:
        return self.blobs(side for change in changes for side in (change.old, change.new))

    def sizes(self, entries: Iterable[TreeEntry | None]) -> dict[TreeEntry | None, int]:
        sizes = dict.fromkeys(entries, 0)
        stored, output = self._batch("--batch-check", sizes)
        sizes.update(zip(stored, map(int, output), strict=True))
        return sizes

    def _batch(self, option: str, entries: Iterable[TreeEntry | None]) -> tuple[list[TreeEntry], io.BytesIO]:
        stored = [entry for entry in entries if entry and entry.mode != objects.SUBMODULE]
        asked = "".join(f"{entry.id}\n" for entry in stored).encode()
        return stored, io.BytesIO(
            self.git("cat-file", f"{option}=%(objectsize)", stdin=asked) if stored else b""
        )

    def merge_base(self, a: str, *others: str) -> str | None:
        """Of `a` and a merge of the others. None when they share no history."""
        return program.run(self.path, "merge-base", a, *others, ok=(0, 1)).stdout.decode().strip() or None

    def changes(self, a: str, b: str) -> list[FileChange]:
        return objects.parse_changes(self.git("diff-tree", "-r", "-z", "--no-renames", a, b, "--"))

    def diff(self, a: str, b: str) -> str:
        """The whole patch between two commits or trees, for a person to read."""
        return patches.readable(self.git("diff-tree", "--patch", "--text", "--find-renames", a, b, "--"))

    def keep(self, *commits: str) -> None:
        """Saves commits from git's garbage collection."""
        updates = "".join(f"update {_KEPT}{commit} {commit}\n" for commit in sorted(set(commits)))
        self.git("update-ref", "--stdin", stdin=updates.encode())

    def export(self, commits: Iterable[str], since: str) -> bytes:
        """A bundle of the commits, less the history of `since`. Empty when that leaves nothing."""
        tips = sorted(set(commits) - {since})
        if not tips:
            return b""
        self.keep(*tips)
        refs = [_KEPT + commit for commit in tips]
        if pointers := self.lfs_content().keys():
            added = (
                self.git("rev-list", "--objects", "--no-object-names", *tips, f"^{since}").decode().split()
            )
            refs += [LFS_CONTENT + each for each in added if each in pointers]
        done = program.run(self.path, "bundle", "create", "--quiet", "-", *refs, f"^{since}", ok=(0, 128))
        if b"empty bundle" in done.stderr:
            return b""
        if done.returncode:
            raise program.failure("bundle", done.stderr, self.path)
        return done.stdout

    def restore(self, bundle: bytes) -> None:
        """Takes back what `export` gave. Its `since` must have been fetched."""
        if not bundle:
            return
        with tempfile.NamedTemporaryFile(dir=self.path, suffix=".bundle") as file:
            Path(file.name).write_bytes(bundle)
            refs = self.git("bundle", "unbundle", file.name).decode().splitlines()
        updates = (
            f"update {ref if ref.startswith(LFS_CONTENT) else _KEPT + tip} {tip}\n"
            for tip, ref in map(str.split, refs)
        )
        self.git("update-ref", "--stdin", stdin="".join(updates).encode())
