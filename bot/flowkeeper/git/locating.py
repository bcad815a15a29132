"""The lines that a review's findings may cite."""

from flowkeeper.engine.jobs import Located, LocateWork
from flowkeeper.git import objects
from flowkeeper.git.objects import TreeEntry
from flowkeeper.git.repository import Repository

# Git's own test for a binary file is a NUL in so many bytes.
_SNIFFED = 8000

Ranges = list[tuple[int, int]]


def locate(repository: Repository, work: LocateWork) -> Located:
    # An agent wrote the paths, and git refuses some, such as one that leaves the tree.
    wanted = set(work.paths) & set(repository.paths(work.on.commit))
    entries = repository.entries(work.on.commit, wanted)
    files = {path: entry for path, entry in entries.items() if entry.is_file}
    before = _earlier_versions(repository, work.since.tree, work.on.tree) if work.since else {}
    # With no change every line may be cited, as in a file that is new.
    cited = {path: entry for path, entry in files.items() if path in before or not work.since}
    contents = repository.blobs(entry for path, entry in cited.items() if not before.get(path))
    return Located(
        ranges={
            path: _hunks(repository, old, new) if (old := before.get(path)) else _whole(contents[new])
            for path, new in cited.items()
        }
    )


def _earlier_versions(repository: Repository, old_tree: str, new_tree: str) -> dict[str, str | None]:
    """For each changed path, the blob that it was made from, under whichever name. None for a new file."""
    listing = repository.git("diff-tree", "-r", "-z", "--find-renames", old_tree, new_tree, "--")
    records, versions = iter(objects.split_records(listing)), {}
    for facts in records:
        _, _, old_id, _, status = facts.split(" ")
        path = next(records)
        # A rename gives its old path, then its new one.
        versions[next(records) if status[0] == "R" else path] = old_id if status[0] in "MR" else None
    return versions


def _hunks(repository: Repository, old_id: str, new: TreeEntry) -> Ranges:
    # GitHub takes a comment on any line that its diff shows, and that has three lines of context.
    hunks = objects.parse_hunks(repository.git("diff", "--unified=3", old_id, new.id))
    return [(lines.start + 1, lines.stop) for _, lines in hunks if lines.stop > lines.start]


def _whole(content: bytes) -> Ranges:
    if not content or b"\0" in content[:_SNIFFED]:
        return []
    # As git counts them: a lone carriage return ends no line.
    return [(1, content.count(b"\n") + (not content.endswith(b"\n")))]
