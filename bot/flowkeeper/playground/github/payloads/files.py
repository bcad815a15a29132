"""A file, and what a pull request or a push did to files."""

from __future__ import annotations

import base64
from typing import TYPE_CHECKING

from flowkeeper.playground.github.payloads.accounts import Json, timestamp
from flowkeeper.playground.github.refusal import found

if TYPE_CHECKING:
    from flowkeeper.playground.github.bare import Commit
    from flowkeeper.playground.github.pulls import Pull
    from flowkeeper.playground.github.repos import Repo

NO_COMMIT = "0" * 40
STATUSES = {"A": "added", "D": "removed", "M": "modified", "T": "modified", "R": "renamed"}


def file_json(repo: Repo, path: str) -> Json:
    blob = found(repo.git.find(f"refs/heads/{repo.default_branch}:{path}"))
    content, url = repo.git.run("cat-file", "blob", blob), f"{repo.api_url}/git/blobs/{blob}"
    return {
        **dict.fromkeys(("url", "git_url", "html_url", "download_url"), url),
        "_links": dict.fromkeys(("self", "git", "html"), url),
        "type": "file",
        "name": path.rpartition("/")[2],
        "path": path,
        "sha": blob,
        "size": len(content),
        "encoding": "base64",
        "content": base64.encodebytes(content).decode(),
    }


def _changes(repo: Repo, *revisions: str) -> list[tuple[str, str, str]]:
    """Each file's status, old path and new path."""
    fields = iter(repo.git.text("diff", "--name-status", "-z", *revisions, "--").split("\0")[:-1])
    return [
        (STATUSES[letter[0]], (old := next(fields)), next(fields) if letter[0] == "R" else old)
        for letter in fields
    ]


def changed_files_json(pull: Pull) -> list[Json]:
    changes = _changes(pull.repo, "--find-renames", f"{pull.base_sha}...{pull.head}")
    return [
        {
            **dict.fromkeys(("blob_url", "raw_url", "contents_url"), f"{pull.html_url}/files"),
            **({"previous_filename": old} if old != new else {}),
            **({"patch": "\n".join(line.text for line in diff.lines)} if diff.lines else {}),
            "sha": pull.head,
            "filename": new,
            "status": status,
            "additions": diff.count("added"),
            "deletions": diff.count("removed"),
            "changes": diff.count("added") + diff.count("removed"),
        }
        for (status, old, new), diff in zip(changes, pull.files, strict=True)
    ]


def push_json(repo: Repo, branch: str, before: str | None, after: str | None, by: str) -> Json:
    since = before or repo.branches.get(repo.default_branch)
    commits = repo.git.commits_between(since, after) if since and after else []
    listed = [_pushed_commit_json(repo, commit) for commit in commits]
    continues = any(before in commit.parents for commit in commits)
    return {
        "ref": f"refs/heads/{branch}",
        "before": before or NO_COMMIT,
        "after": after or NO_COMMIT,
        "created": before is None,
        "deleted": after is None,
        "forced": bool(before and after) and not continues,
        "base_ref": None,
        "compare": f"{repo.html_url}/compare/{before}...{after}",
        "commits": listed,
        "head_commit": listed[-1] if listed else None,
        "pusher": {"name": by},
    }


def _pushed_commit_json(repo: Repo, commit: Commit) -> Json:
    changes = _changes(repo, "--no-renames", commit.parents[0], commit.sha) if commit.parents else []
    return {
        **{role: {"name": commit.author, "email": None} for role in ("author", "committer")},
        **{
            kind: [path for status, _, path in changes if status == kind]
            for kind in ("added", "removed", "modified")
        },
        "id": commit.sha,
        "tree_id": commit.tree,
        "distinct": True,
        "message": commit.message,
        "timestamp": timestamp(repo.site.now()),
        "url": f"{repo.html_url}/commit/{commit.sha}",
    }
