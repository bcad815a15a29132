"""Gives a new review of a pull request what the last one found, and what has changed since."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache

from flowkeeper.engine.check_results import PostedFinding
from flowkeeper.engine.checks.follow_ups import record_of
from flowkeeper.engine.earlier_reviews import EarlierReview, ReviewRecord
from flowkeeper.engine.plan import Plan
from flowkeeper.engine.run import Run
from flowkeeper.engine.spec import RunSpec
from flowkeeper.git import since_review
from flowkeeper.git.program import GitError
from flowkeeper.github.models import User
from flowkeeper.github.repo import Repo
from flowkeeper.publish.review_threads import threads_by_finding
from flowkeeper.remotes.github import GitHubRemote


def last_review(runs: Iterable[Run], flow: str) -> ReviewRecord | None:
    """`runs` are newest first."""
    return next(filter(None, (record_of(run) for run in runs if run.spec.flow.name == flow)), None)


def following(remote: GitHubRemote, spec: RunSpec, last: ReviewRecord | None, *, after_push: bool) -> RunSpec:
    """A review that a person asks for reads the whole change, but repeats nothing either."""
    if last is None or spec.since is None or not Plan(spec).follows_pull:
        return spec
    repository, head, delta = remote.repository, spec.base.commit, None
    if not repository.has(last.head):
        # A forced push has left it behind, and GitHub may no longer have it.
        with suppress(GitError):
            repository.fetch(remote.git_remote(), last.head)
    if after_push and not last.is_unexplained and repository.has_all([last.head, last.since]):
        delta = since_review.delta(repository, last, spec.since.commit, head)
    findings = _as_people_left_them(remote.repo, spec.subject.number, last.findings, after_push)
    record = last.model_copy(update={"findings": since_review.moved(repository, findings, head)})
    earlier = EarlierReview(record=record, follows_push=after_push, delta=delta)
    return spec.model_copy(update={"earlier_review": earlier})


def _as_people_left_them(
    repo: Repo, number: int, findings: list[PostedFinding], after_push: bool
) -> list[PostedFinding]:
    """One that has no thread can't be dismissed, so a review that a person asks for judges it afresh."""
    threads = threads_by_finding(repo, number) if findings else {}
    can_write = cache(lambda login: not login.endswith("[bot]") and repo.can_write(User(login=login)))

    def is_dismissed(finding: PostedFinding) -> bool:
        # A pull request's author may resolve its threads, even with no access to the repository.
        thread = threads.get(finding.id)
        by = thread.resolved_by if thread and thread.is_resolved else None
        return by is not None and can_write(by.login)

    return [
        each.model_copy(update={"is_dismissed": is_dismissed(each)})
        for each in findings
        if after_push or each.id in threads
    ]
