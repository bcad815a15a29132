"""Writes commits straight from objects, so no index, filter or line-ending rule can alter a file."""

import re
from collections.abc import Mapping
from datetime import datetime

from flowkeeper.engine.data import Snapshot
from flowkeeper.git.objects import FOLDER, Author, Content, TreeEntry, encode_path
from flowkeeper.git.repository import Repository

Edits = Mapping[str, TreeEntry | Content | None]

FLOWKEEPER = Author("Flowkeeper", "flowkeeper@localhost")
_NEEDS_ESCAPE = re.compile(rb'["\\\x00-\x1f]')


def commit_on(
    repository: Repository,
    parent: str,
    edits: Edits,
    message: str,
    *,
    tree: str | None = None,
    author: Author = FLOWKEEPER,
    when: datetime | None = None,
    merges: str | None = None,
) -> Snapshot:
    """Commits `tree` (else the parent's) with the edits, where None deletes. No change gives the parent.

    The same arguments give the same commit: without `when`, it takes the parent's time.
    `merges` is a second parent, and makes a commit even of no change.
    """
    parent, parent_tree, parent_time = repository.describe(parent, "%H %T %ct").split()
    if not edits and not merges and tree in (None, parent_tree):
        return Snapshot(commit=parent, tree=parent_tree)
    name, email = (re.sub(r"[<>\n\0]", "", part) for part in (author.name, author.email))
    seconds = int(when.timestamp()) if when else parent_time
    script = [
        f"commit refs/importing\nmark :1\ncommitter {name} <{email}> {seconds} +0000\n".encode(),
        _data(message.replace("\0", "").strip().encode(errors="replace") + b"\n"),
        (f"from {parent}\n" + (f"merge {merges}\n" if merges else "")).encode(),
        f'M {FOLDER} {tree or parent_tree} ""\n'.encode(),
        # Deletions go first, so that a file can take the place of a folder.
        *(_edit(path, edits[path]) for path in sorted(edits, key=lambda path: edits[path] is not None)),
        # The reset leaves no branch behind for another thread to trip over.
        b'\nget-mark :1\nls :1 ""\nreset refs/importing\n\ndone\n',
    ]
    output = repository.git("fast-import", "--quiet", "--done", stdin=b"".join(script))
    commit, _, _, new_tree = output.decode().split()[:4]
    if new_tree == parent_tree and not merges:
        return Snapshot(commit=parent, tree=parent_tree)
    repository.keep(commit)
    return Snapshot(commit=commit, tree=new_tree)


def _edit(path: str, file: TreeEntry | Content | None) -> bytes:
    quoted = b'"%b"' % _NEEDS_ESCAPE.sub(lambda found: b"\\%03o" % found[0][0], encode_path(path))
    if file is None:
        return b"D %b\n" % quoted
    if isinstance(file, TreeEntry):
        return b"M %b %b %b\n" % (file.mode.encode(), file.id.encode(), quoted)
    return b"M %b inline %b\n%b" % (file.mode.encode(), quoted, _data(file.data))


def _data(content: bytes) -> bytes:
    return b"data %d\n%b\n" % (len(content), content)
