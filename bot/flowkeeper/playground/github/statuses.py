"""Commit statuses, the older way for a CI service to report."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Literal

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
