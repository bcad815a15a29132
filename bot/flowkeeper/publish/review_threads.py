"""Finds the thread that a finding began, and resolves it once the finding is mended."""

import re

from flowkeeper.engine.run import Run
from flowkeeper.github import review_threads
from flowkeeper.github.repo import Repo
from flowkeeper.github.review_threads import ReviewThread

_MARKER = re.compile(r"<!-- flowkeeper finding (\S+) -->")


def marked(finding: str, body: str) -> str:
    return f"<!-- flowkeeper finding {finding} -->\n{body}"


def finding_in(body: str) -> str | None:
    found = _MARKER.match(body)
    return found[1] if found else None


def threads_by_finding(repo: Repo, number: int) -> dict[str, ReviewThread]:
    """Other workflows share a job's login and can copy a marker, but only after us. So the first counts."""
    threads: dict[str, ReviewThread] = {}
    for thread in review_threads.own_threads(repo, number):
        if finding := finding_in(thread.body):
            threads.setdefault(finding, thread)
    return threads


def resolve_mended(repo: Repo, run: Run) -> None:
    """Safe to repeat."""
    since = run.check_results.follow_up
    if not (since and since.mended):
        return
    threads = threads_by_finding(repo, run.spec.subject.number)
    for finding in since.mended:
        if (thread := threads.get(finding.id)) and not thread.is_resolved:
            review_threads.resolve(repo, thread)
