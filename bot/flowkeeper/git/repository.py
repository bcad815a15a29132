"""A bare repository that only the host writes."""

import base64
import fcntl
import io
import posixpath
import re
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from flowkeeper.engine.protocol import Snapshot
from flowkeeper.git import objects, patches, program
from flowkeeper.git.objects import Change, Entry
from flowkeeper.git.program import GitError

__all__ = ["GitError", "Remote", "Repository", "valid_branch"]

_KEPT = "refs/kept/"
_BLOB_HEADER = re.compile(rb"[0-9a-f]{40} blob (\d+)\n")
_HEADER_ROOM = 100


@dataclass(frozen=True)
class Remote:
    """An HTTP(S) address, or the path of a checkout or repository on this machine."""

    url: str
    token: str | None = field(default=None, repr=False)

    @property
    def is_local(self) -> bool:
        return not self.url.startswith(("https://", "http://"))

    @property
    def address(self) -> str:
        return self.url if "://" in self.url else str(Path(self.url).absolute())

    @property
    def config(self) -> dict[str, str]:
        if not self.token:
            return {}
        login = base64.b64encode(f"x-access-token:{self.token}".encode()).decode()
        return {"http.extraHeader": f"Authorization: Basic {login}"}


def valid_branch(name: str) -> bool:
    return name != "HEAD" and not name.startswith("-") and _valid_ref(f"refs/heads/{name}")


@lru_cache(maxsize=1024)
def _valid_ref(ref: str) -> bool:
    if "\0" in ref or len(ref) > 4096:
        return False
    return program.run(None, "check-ref-format", ref, ok=(0, 1)).returncode == 0


class Repository:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        # `git init` makes this folder last, so one that was killed is run again.
        if not (self.path / "objects" / "info").is_dir():
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            with self._alone():
                self.git("init", "--quiet", "--bare", "--template=")

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """Git fails, rather than waits, when two fetches both update the list of shallow commits."""
        with (self.path / "fetching").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def git(self, *args: str, stdin: bytes = b"") -> bytes:
        return program.run(self.path, *args, stdin=stdin).stdout

    def fetch(self, remote: Remote, ref: str) -> str | None:
        """The commit at a full ref, a full id or HEAD, with its history. None if there is no such ref."""
        if not re.fullmatch("HEAD|[0-9a-f]{40}", ref) and not (ref.startswith("refs/") and _valid_ref(ref)):
            return None
        landing = f"refs/fetching/{uuid.uuid4().hex}"
        # Tags in the history come too, since some builds read their version from them.
        options = "--quiet", "--no-write-fetch-head", "--no-recurse-submodules", "--update-shallow"
        with self._alone():
            done = program.run(
                self.path, "fetch", *options, remote.address, f"{ref}:{landing}",
                config=remote.config, ok=(0, 1, 128),
            )  # fmt: skip
        if b"couldn't find remote ref" in done.stderr:
            return None
        # A tag that could not be stored is no reason to fail.
        if done.returncode and not self.has(landing):
            raise program.failure("fetch", done.stderr)
        commit = self.snapshot(landing).commit
        self.git(
            "update-ref", "--stdin", stdin=f"update {_KEPT}{commit} {commit}\ndelete {landing}\n".encode()
        )
        return commit

    def remote_branches(self, remote: Remote, prefix: str) -> dict[str, str]:
        """The head of each branch whose name starts with `prefix`, by its name without `refs/heads/`."""
        listing = program.run(self.path, "ls-remote", "--heads", remote.address, config=remote.config).stdout
        heads = (line.partition("\trefs/heads/") for line in listing.decode(errors="replace").split("\n"))
        return {name: commit for commit, _, name in heads if name and name.startswith(prefix)}

    def has(self, commit: str) -> bool:
        asked = "rev-parse", "--quiet", "--verify", "--end-of-options", f"{commit}^{{commit}}"
        return program.run(self.path, *asked, ok=(0, 1)).returncode == 0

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

    def entries(self, commit: str, paths: Iterable[str]) -> dict[str, Entry]:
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

    def blobs(self, entries: Iterable[Entry | None]) -> dict[Entry | None, bytes]:
        """Each entry's whole content. An absent file and a submodule link are empty."""
        contents = dict.fromkeys(entries, b"")
        stored, output = self._batch("--batch", contents)
        for entry in stored:
            contents[entry] = output.read(int(output.readline()))
            output.readline()
        return contents

    def sizes(self, entries: Iterable[Entry | None]) -> dict[Entry | None, int]:
        sizes = dict.fromkeys(entries, 0)
        stored, output = self._batch("--batch-check", sizes)
        sizes.update(zip(stored, map(int, output), strict=True))
        return sizes

    def _batch(self, option: str, entries: Iterable[Entry | None]) -> tuple[list[Entry], io.BytesIO]:
        stored = [entry for entry in entries if entry and entry.mode != objects.SUBMODULE]
        asked = "".join(f"{entry.id}\n" for entry in stored).encode()
        return stored, io.BytesIO(
            self.git("cat-file", f"{option}=%(objectsize)", stdin=asked) if stored else b""
        )

    def merge_base(self, a: str, *others: str) -> str | None:
        """Of `a` and a merge of the others. None when they share no history."""
        return program.run(self.path, "merge-base", a, *others, ok=(0, 1)).stdout.decode().strip() or None

    def changes(self, a: str, b: str) -> list[Change]:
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
        done = program.run(self.path, "bundle", "create", "--quiet", "-", *refs, f"^{since}", ok=(0, 128))
        if b"empty bundle" in done.stderr:
            return b""
        if done.returncode:
            raise program.failure("bundle", done.stderr)
        return done.stdout

    def restore(self, bundle: bytes) -> None:
        """Takes back what `export` gave. Its `since` must have been fetched."""
        if not bundle:
            return
        with tempfile.NamedTemporaryFile(dir=self.path, suffix=".bundle") as file:
            Path(file.name).write_bytes(bundle)
            refs = self.git("bundle", "unbundle", file.name).decode().splitlines()
        self.keep(*(line.split()[0] for line in refs))
