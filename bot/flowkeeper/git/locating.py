"""The lines that a review's findings may cite."""

import re

from flowkeeper.engine.jobs import Located, LocateWork
from flowkeeper.git import objects
from flowkeeper.git.repository import Repository

# GitHub takes a comment on any line that its diff shows, and that has three lines of context.
_DIFF = ("diff-tree", "--find-renames", "--unified=3")
_HUNK = re.compile(rb"^@@ -[\d,]+ \+(\d+)(?:,(\d+))? @@", re.M)


def locate(repository: Repository, work: LocateWork) -> Located:
    wanted = set(work.paths) & set(repository.paths(work.on.commit))
    files = {
        path: entry for path, entry in repository.entries(work.on.commit, wanted).items() if entry.is_file
    }
    if work.since is None:
        contents = repository.blobs(files.values())
        return Located(
            ranges={path: [(1, len(contents[entry].splitlines()))] for path, entry in files.items()}
        )
    between = work.since.tree, work.on.tree
    old_names = _old_names(repository, between)
    ranges = {}
    for path in files:
        patch = repository.git(*_DIFF, "--patch", *between, "--", old_names.get(path, path), path)
        hunks = ((int(start), int(count or 1)) for start, count in _HUNK.findall(patch))
        ranges[path] = [(start, start + count - 1) for start, count in hunks if count]
    return Located(ranges=ranges)


def _old_names(repository: Repository, between: tuple[str, str]) -> dict[str, str]:
    renames = repository.git(
        "diff-tree", "-r", "-z", "--find-renames", "--name-status", "--diff-filter=R", *between, "--"
    )
    records = objects.split_records(renames)
    return dict(zip(records[2::3], records[1::3], strict=False))
