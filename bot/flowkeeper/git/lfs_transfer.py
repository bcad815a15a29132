"""Brings the content of LFS files to the host, and sends on what a run has added."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from pathspec import GitIgnoreSpec

from flowkeeper.git import checkout, lfs
from flowkeeper.git.lfs import Pointer
from flowkeeper.git.objects import TreeEntry
from flowkeeper.git.program import GitError
from flowkeeper.git.repository import Repository
from flowkeeper.git.source import Source

MAX_DOWNLOAD_BYTES = 10 << 30


def wanted(repository: Repository, trusted: str | None, files: Mapping[str, TreeEntry]) -> dict[str, Pointer]:
    """The LFS files that a clone would download."""
    paths = lfs.tracked(repository, files, files)
    config = repository.config_file(trusted, ".lfsconfig") if paths and trusted else {}
    include, exclude = (
        GitIgnoreSpec.from_lines(part.strip() for part in patterns.split(","))
        for patterns in (config.get("lfs.fetchinclude") or "*", config.get("lfs.fetchexclude", ""))
    )
    chosen = {
        path: files[path] for path in paths if include.match_file(path) and not exclude.match_file(path)
    }
    return lfs.pointers_among(repository, chosen)


def fetch(
    source: Source,
    repository: Repository,
    trusted: str | None,
    url: str,
    pointers: Mapping[str, Pointer],
    copies: Sequence[Path],
) -> None:
    """Raises GitError for what it can't get. `copies` are the person's working trees and git folders."""
    for path, pointer in pointers.items():
        for file in (folder / name for folder in copies for name in (pointer.path, path)):
            with suppress(OSError):
                if not pointer.is_in(repository.path) and file.stat().st_size == pointer.size:
                    lfs.save(repository.path, pointer, _chunks(file))
    lacking = sorted({each for each in pointers.values() if not each.is_in(repository.path)})
    if sum(each.size for each in lacking) > MAX_DOWNLOAD_BYTES:
        raise GitError(
            f"They are over {MAX_DOWNLOAD_BYTES >> 30} GB. Narrow them by lfs.fetchexclude in .lfsconfig."
        )
    if lacking:
        # Most runs never need the HTTP client, which is slow to load.
        from flowkeeper.git.lfs_server import lfs_server

        with lfs_server(source, repository, trusted, url) as server:
            server.download(lacking, repository.path)


def send(source: Source, repository: Repository, trusted: str, parent: str, tree: str) -> None:
    """The content of the pointers that `tree` adds, which must arrive before they do. Raises GitError."""
    if not repository.lfs_content():
        return
    contents = lfs.made_here(
        repository, {change.path: change.new for change in repository.changes(parent, tree)}
    )
    if contents and source.checkout:
        # The person's own push uploads it from there.
        folder = source.checkout / checkout.ask(source.checkout, "rev-parse", "--git-common-dir")
        for pointer, content in contents.items():
            lfs.save(folder, pointer, [content])
    elif contents:
        from flowkeeper.git.lfs_server import lfs_server

        with lfs_server(source, repository, trusted, source.url) as server:
            server.upload(contents)


def _chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(partial(file.read, 1 << 20), b"")
