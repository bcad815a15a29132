"""Commit statuses, the older way for a CI service to report."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Literal

from flowkeeper.playground.github.payloads.accounts import Json, identity, timestamp
from flowkeeper.playground.github.payloads.repos import commit_json

if TYPE_CHECKING:
    from flowkeeper.playground.github.repos import Repo

State = Literal["pending", "success", "failure", "error"]


@dataclass(frozen=True)
class Status:
    repo: Repo
    id: int
    sha: str
    context: str
    state: State
    description: str | None
    target_url: str | None
    created_at: datetime


def combined_state(statuses: list[Status]) -> str:
    """GitHub calls a commit with no statuses at all pending."""
    states = {status.state for status in statuses}
    if states & {"failure", "error"}:
        return "failure"
    return "success" if states == {"success"} else "pending"


def status_json(status: Status) -> Json:
    return {
        **identity("SC", status.id),
        **dict.fromkeys(("created_at", "updated_at"), timestamp(status.created_at)),
        "context": status.context,
        "state": status.state,
        "description": status.description,
        "target_url": status.target_url,
        "avatar_url": None,
        "url": f"{status.repo.api_url}/statuses/{status.sha}",
    }


def status_event_json(status: Status) -> Json:
    repo, sha = status.repo, status.sha
    commit = commit_json(repo, sha)
    tip = {"sha": sha, "url": commit["url"]}
    return {
        **{name: value for name, value in status_json(status).items() if name not in ("node_id", "url")},
        "sha": sha,
        "name": repo.full_name,
        "commit": commit,
        "branches": [
            {"name": branch, "commit": tip, "protected": repo.branch_rules.protects(branch)}
            for branch in repo.branches
            if repo.branches[branch] == sha
        ],
    }
