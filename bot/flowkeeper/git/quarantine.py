"""Opens an agent's bundle away from the trusted repository, within limits."""

import io
import re
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from flowkeeper.engine.data import Snapshot
from flowkeeper.engine.protocol import MAX_BUNDLE_BYTES
from flowkeeper.git import objects, program
from flowkeeper.git.objects import FileChange, TreeEntry
from flowkeeper.git.repository import Repository

MAX_CHANGED_FILES = 5_000
MAX_UNPACKED_BYTES = 200_000_000
_MAX_OBJECTS = 4 * MAX_CHANGED_FILES
_LISTING_BYTES_PER_FILE = 1_000

_HEADER = re.compile(
    rb"# v[23] git bundle\n(?:@object-format=sha1\n)?(?:-[0-9a-f]{40}[^\n]*\n){0,16}"
    rb"(?P<commit>[0-9a-f]{40}) [^\n]+\n\n(?=PACK)"
)
_OFFSET_DELTA, _REF_DELTA = 6, 7
_REMEDY = "Remove generated files from the workspace, or list them in .gitignore."
DAMAGED = "The change arrived as a damaged git bundle."
TOO_MANY = f"The change touches more than {MAX_CHANGED_FILES:,} files. {_REMEDY}"
TOO_LARGE = f"The change unpacks to more than {MAX_UNPACKED_BYTES // 1_000_000} MB. {_REMEDY}"


class ChangeRefused(Exception):
    """None of the change was taken. The message says why, and is safe to show."""


@dataclass(frozen=True)
class Quarantine:
    # Sees the trusted repository's objects, and can add none to it.
    repository: Repository
    parent_files: dict[str, TreeEntry]
    changes: list[FileChange]


@contextmanager
def quarantined(trusted: Repository, bundle: bytes, parent: Snapshot) -> Iterator[Quarantine]:
    if len(bundle) > MAX_BUNDLE_BYTES:
        raise ChangeRefused(
            f"The change is over {MAX_BUNDLE_BYTES // 1_000_000} MB as a git bundle. {_REMEDY}"
        )
    header = _HEADER.match(bundle)
    if not header:
        raise ChangeRefused("The change must arrive as a git bundle of exactly one ref.")
    commit, pack = header["commit"].decode(), bundle[header.end() :]
    _weigh(pack)
    parent_listing = trusted.git("ls-tree", "-r", "-t", "-z", parent.tree)
    with tempfile.TemporaryDirectory(prefix="flowkeeper-quarantine-") as folder:
        repository = Repository(Path(folder))
        (repository.path / "objects/info/alternates").write_bytes(bytes(trusted.path / "objects"))
        tree = _unpack(repository, pack, commit, parent)
        # A few small trees that repeat each other can name billions of paths. Only `ls-tree` streams them.
        room = len(parent_listing) + MAX_CHANGED_FILES * _LISTING_BYTES_PER_FILE
        try:
            if (
                len(program.run_capped(repository.path, "ls-tree", "-r", "-t", "-z", tree, limit=room))
                == room
            ):
                raise ChangeRefused(TOO_MANY)
            changes = repository.changes(parent.tree, tree)
        except program.GitError:
            raise ChangeRefused(DAMAGED) from None
        if len(changes) > MAX_CHANGED_FILES:
            raise ChangeRefused(TOO_MANY)
        yield Quarantine(repository, objects.parse_listing(parent_listing), changes)


def _unpack(repository: Repository, pack: bytes, commit: str, parent: Snapshot) -> str:
    """Checks every object as `git fsck` does, and gives the commit's tree."""
    asked = "index-pack", "--stdin", "--fix-thin", "--strict"
    done = program.run(repository.path, *asked, stdin=pack, ok=range(-64, 256))
    if done.returncode:
        # Git's own words may quote the agent's, so only the name of the failed check is passed on.
        check = re.search(rb"^error: object [0-9a-f]{40}: (\w+):", done.stderr, re.MULTILINE)
        if check and check[1] == b"hasDotgit":
            raise ChangeRefused(
                "The change has a path that git could take for its own .git folder. Rename it."
            )
        raise ChangeRefused(f"The change fails git's {check[1].decode()} check." if check else DAMAGED)
    content = program.run(repository.path, "cat-file", "commit", commit, ok=(0, 128)).stdout
    found = re.match(rb"tree ([0-9a-f]{40})\nparent %b\nauthor " % parent.commit.encode(), content)
    if not found:
        raise ChangeRefused(f"The change must be one commit on top of {parent.commit[:7]}.")
    return found[1].decode()


def _weigh(pack: bytes) -> None:
    """Adds up what a pack would unpack to. Git has no such limit, and would fill the memory first."""
    stream = io.BytesIO(pack)
    count = int.from_bytes(stream.read(12)[8:])
    if count > _MAX_OBJECTS:
        raise ChangeRefused(TOO_MANY)
    room = MAX_UNPACKED_BYTES
    try:
        for _ in range(count):
            first = stream.read(1)[0]
            kind, size = first >> 4 & 7, first & 15 | (_number(stream) << 4 if first & 128 else 0)
            if kind == _OFFSET_DELTA:
                _number(stream)
            elif kind == _REF_DELTA:
                stream.read(20)
            if size > room:
                raise ChangeRefused(TOO_LARGE)
            start = _inflate(stream, size)
            if kind in (_OFFSET_DELTA, _REF_DELTA):
                # A delta opens with the sizes of its source and of its result.
                _number(start)
                size = max(size, _number(start))
            room -= size
            if room < 0:
                raise ChangeRefused(TOO_LARGE)
    except (IndexError, zlib.error):
        raise ChangeRefused(DAMAGED) from None


def _number(stream: io.BytesIO) -> int:
    """Seven bits to a byte, lowest first, for as long as the top bit is set."""
    value = 0
    for shift in range(0, 70, 7):
        byte = stream.read(1)[0]
        value |= (byte & 127) << shift
        if byte < 128:
            return value
    raise ChangeRefused(DAMAGED)


def _inflate(stream: io.BytesIO, size: int) -> io.BytesIO:
    """Steps over one compressed object, and gives its first bytes."""
    inflater, start = zlib.decompressobj(), b""
    while not inflater.eof:
        chunk = stream.read(4096)
        output = inflater.decompress(chunk)
        start += output[: 20 - len(start)]
        size -= len(output)
        if size < 0 or not chunk:
            raise ChangeRefused(DAMAGED)
    stream.seek(-len(inflater.unused_data), io.SEEK_CUR)
    return io.BytesIO(start)
