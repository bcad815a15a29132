"""What has happened to a pull request since a review: the author's changes, and where cited lines now are."""

from flowkeeper.engine.check_results import PostedFinding
from flowkeeper.engine.earlier_reviews import Delta, ReviewRecord
from flowkeeper.engine.jobs import LocateWork
from flowkeeper.git import locating, merging, objects, patches, program
from flowkeeper.git.repository import Repository
from flowkeeper.text.visible import reveal

MAX_PATCH_BYTES = 40_000
MAX_FILES = 300


def delta(repository: Repository, last: ReviewRecord, since: str, head: str) -> Delta | None:
    """The reviewed head is moved onto today's base, and compared. None when the whole is better read."""
    reviewed, conflicts = merging.merge(repository, last.since, last.head, since)
    paths = [change.path for change in repository.changes(reviewed.commit, head)]
    # The base wins a conflict here. So if the author let it win too, their lost work would not show.
    if len(paths) > MAX_FILES or not set(conflicts) <= set(map(objects.printable, paths)):
        return None
    ranges = locating.locate(
        repository, LocateWork(on=repository.snapshot(head), since=reviewed, paths=paths)
    ).ranges
    options = "--patch", "--text", "--find-renames", reviewed.commit, head, "--"
    patch = program.run_capped(repository.path, "diff-tree", *options, limit=MAX_PATCH_BYTES + 1)
    return Delta(
        ranges={objects.printable(path): ranges.get(path, []) for path in paths},
        patch=reveal(patches.readable(patch)) if len(patch) <= MAX_PATCH_BYTES else "",
    )


def moved(repository: Repository, findings: list[PostedFinding], head: str) -> list[PostedFinding]:
    """Each on its lines at `head`. One whose commit or file is gone keeps its old place."""
    commits = filter(repository.has, {each.commit for each in findings})
    changes = {commit: _changes(repository, commit, head) for commit in commits}
    return [
        each.model_copy(update={"commit": head, **_place(repository, each, changes.get(each.commit))})
        for each in findings
    ]


def _changes(repository: Repository, old: str, new: str) -> dict[str, tuple[str, str, str, str]]:
    """By a file's old path: git's letter for its change, its new path, and both blobs."""
    listing = repository.git("diff-tree", "-r", "-z", "--find-renames", old, new, "--")
    records, changes = iter(objects.split_records(listing)), {}
    for facts in records:
        old_mode, new_mode, old_id, new_id, status = facts.split(" ")
        path = next(records)
        kind = "T" if objects.SUBMODULE in (old_mode[1:], new_mode) else status[0]
        changes[path] = kind, next(records) if status[0] == "R" else path, old_id, new_id
    return changes


def _place(
    repository: Repository, finding: PostedFinding, changes: dict[str, tuple[str, str, str, str]] | None
) -> dict[str, object]:
    if changes is None or finding.path not in changes:
        return {"is_untouched": changes is not None}
    kind, path, old_id, new_id = changes[finding.path]
    if kind not in "MR":
        return {"is_untouched": False}
    hunks = objects.parse_hunks(repository.git("diff", "--text", "--unified=0", old_id, new_id))

    def now(line: int) -> int:
        for old, new in reversed(hunks):
            if old.stop < line:
                return int(line + new.stop - old.stop)
            if old.start < line:
                return int(max(min(line + new.start - old.start, new.stop), 1))
        return line

    is_touched = any(old.start < finding.last and finding.first <= old.stop for old, _ in hunks)
    return {
        "path": objects.printable(path),
        "first": now(finding.first),
        "last": now(finding.last),
        "is_untouched": not is_touched,
    }
