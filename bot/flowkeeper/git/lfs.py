"""Git LFS pointers. The content of one that a run has made is a blob, kept and exported under a ref."""

import hashlib
import os
import re
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from posixpath import basename
from typing import NamedTuple

from flowkeeper.git import objects, program
from flowkeeper.git.objects import SYMLINK, Content, TreeEntry, encode_path, split_records
from flowkeeper.git.repository import LFS_CONTENT, Repository

_VERSION = b"version https://git-lfs.github.com/spec/v1\n"
_POINTER = re.compile(re.escape(_VERSION) + rb"oid sha256:([0-9a-f]{64})\nsize ([1-9][0-9]{0,18})\n")
_POINTER_SIZES = range(126, 145)


class Pointer(NamedTuple):
    oid: str
    size: int

    @property
    def text(self) -> bytes:
        return _VERSION + f"oid sha256:{self.oid}\nsize {self.size}\n".encode()

    @property
    def path(self) -> str:
        """Where git-lfs keeps the content, beneath a git folder."""
        return f"lfs/objects/{self.oid[:2]}/{self.oid[2:4]}/{self.oid}"

    def is_in(self, git_folder: Path) -> bool:
        file = git_folder / self.path
        return file.exists() and file.stat().st_size == self.size


def pointers_among(repository: Repository, files: Mapping[str, TreeEntry | None]) -> dict[str, Pointer]:
    sizes = repository.sizes(files.values())
    small = {path: entry for path, entry in files.items() if sizes[entry] in _POINTER_SIZES}
    contents = repository.blobs(small.values())
    found = {path: _POINTER.fullmatch(contents[entry]) for path, entry in small.items()}
    return {path: Pointer(match[1].decode(), int(match[2])) for path, match in found.items() if match}


def tracked(repository: Repository, files: Mapping[str, TreeEntry | None], paths: Iterable[str]) -> list[str]:
    """Those of the paths that LFS tracks, by the attributes among `files`."""
    rules = {path: entry for path, entry in files.items() if entry and entry.is_file and _is_rules(path)}
    if not any(b"filter=lfs" in content for content in repository.blobs(rules.values()).values()):
        return []
    listing = b"".join(encode_path(f"{entry.mode} {entry.id}\t{path}\0") for path, entry in rules.items())
    asked = b"".join(encode_path(path) + b"\0" for path in paths)
    with tempfile.TemporaryDirectory() as folder:
        index = {"GIT_INDEX_FILE": f"{folder}/index"}
        program.run(repository.path, "update-index", "-z", "--index-info", stdin=listing, env=index)
        done = program.run(
            repository.path, "check-attr", "--cached", "-z", "--stdin", "filter", stdin=asked, env=index
        )
    fields = split_records(done.stdout)
    return [path for path, value in zip(fields[::3], fields[2::3], strict=True) if value == "lfs"]


def with_pointers(
    repository: Repository, parent_files: Mapping[str, TreeEntry], files: Mapping[str, Content | None]
) -> dict[str, Content | None]:
    """The files to commit, with a pointer for the content of each that LFS tracks."""
    rules = {
        path: file and TreeEntry(file.mode, _store(repository, file.data))
        for path, file in files.items()
        if _is_rules(path)
    }
    raw = {
        path: file
        for path, file in files.items()
        if file and file.data and file.mode != SYMLINK and not file.data.startswith(_VERSION)
    }
    pointed = dict(files)
    for path in tracked(repository, {**parent_files, **rules}, raw):
        mode, data = raw[path]
        pointer = Pointer(hashlib.sha256(data).hexdigest(), len(data))
        repository.git("update-ref", LFS_CONTENT + _store(repository, pointer.text), _store(repository, data))
        pointed[path] = Content(mode, pointer.text)
    return pointed


def made_here(repository: Repository, files: Mapping[str, TreeEntry | None]) -> dict[Pointer, bytes]:
    """The content of those of the files that are pointers which a run has made."""
    kept = repository.lfs_content()
    ours = {path: entry for path, entry in files.items() if entry and entry.id in kept}
    blobs = {
        pointer: TreeEntry(objects.FILE, kept[ours[path].id])
        for path, pointer in pointers_among(repository, ours).items()
    }
    contents = repository.blobs(blobs.values())
    return {pointer: contents[entry] for pointer, entry in blobs.items()}


def save(git_folder: Path, pointer: Pointer, chunks: Iterable[bytes]) -> bool:
    """Whether the chunks were the pointer's content. Nothing else is kept."""
    target, digest = git_folder / pointer.path, hashlib.sha256()
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=git_folder / "lfs") as folder:
        draft = Path(folder, pointer.oid)
        with draft.open("wb") as file:
            for chunk in chunks:
                digest.update(chunk)
                file.write(chunk)
                if file.tell() > pointer.size:
                    return False
            file.flush()
            os.fsync(file)
        if digest.hexdigest() == pointer.oid:
            draft.rename(target)
    return pointer.is_in(git_folder)


def _is_rules(path: str) -> bool:
    return basename(path) == ".gitattributes"


def _store(repository: Repository, data: bytes) -> str:
    return repository.git("hash-object", "-w", "--stdin", stdin=data).decode().strip()
