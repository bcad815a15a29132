"""Pull requests. As on GitHub by default, a push leaves earlier approvals standing."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from flowkeeper.playground.github.issues import Issue
from flowkeeper.playground.github.payloads.accounts import user_json
from flowkeeper.playground.github.payloads.pulls import pull_json
from flowkeeper.playground.github.refusal import Refusal
from flowkeeper.playground.github.reviews import Review, ReviewComment
from flowkeeper.playground.github.site import MAINTAINER, Account, locked

if TYPE_CHECKING:
    from flowkeeper.playground.github.bare import Commit
    from flowkeeper.playground.github.checks import CheckRun
    from flowkeeper.playground.github.diffs import FileDiff
    from flowkeeper.playground.github.repos import Repo

CLOSING_KEYWORD = re.compile(r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +#(\d+)\b", re.IGNORECASE)


class Pull(Issue):
    is_pull = True
    permission = "pull_requests"
    head: str
    """The head commit; `branch` is the branch that it is on."""
    base_sha: str

    def __init__(
        self,
        repo: Repo,
        title: str,
        body: str | None,
        by: str,
        head_repo: Repo,
        branch: str,
        base: str,
        draft: bool,
    ) -> None:
        super().__init__(repo, title, body, by)
        if draft and not repo.drafts_supported:
            raise Refusal.invalid("Draft pull requests are not supported in this repository.")
        self.head_repo = head_repo
        self.branch = branch
        self.base = base
        self.draft = draft
        self.merged_by: Account | None = None
        self.merge_commit: str | None = None
        self.reviews: list[Review] = []
        self.requested_reviewers: list[str] = []
        self._check_can_target(base)
        self._take_head()

    @property
    def merged(self) -> bool:
        return self.merged_by is not None

    @property
    def head_label(self) -> str:
        return f"{self.head_repo.owner.login}:{self.branch}"

    @property
    def commits(self) -> list[Commit]:
        return self.repo.git.commits_between(self.base_sha, self.head)

    @property
    def files(self) -> list[FileDiff]:
        return self.repo.git.diff(self.base_sha, self.head)

    @property
    def checks(self) -> dict[str, CheckRun]:
        """The latest run of each name on the head commit."""
        return {run.name: run for run in self.repo.check_runs if run.head_sha == self.head}

    @property
    def review_comments(self) -> list[ReviewComment]:
        return [comment for review in self.reviews for comment in review.comments]

    def publish(self, labels: Iterable[str] = ()) -> None:
        self._record_commits(self.commits, self.author)
        for issue in self.repo.issues:
            if self.mentions(issue):
                issue.record(self.author, "mentioned this in", f"pull request #{self.number}", self.path)
        super().publish(labels)

    @locked
    def review(
        self,
        state: str,
        body: str = "",
        *,
        by: str = MAINTAINER,
        commit: str | None = None,
        inline: Iterable[tuple[str, int, str] | tuple[str, int, str, int | None]] = (),
    ) -> Review:
        """`state` is approved, changes_requested or commented.

        `inline` holds (path, line, text) and, for a range, the line at which it starts.
        """
        review = Review(self, state.upper(), body, by, self.repo.resolve(commit) if commit else self.head)
        review.comments = [ReviewComment(review, *comment) for comment in inline]
        review.submit()
        return review

    @locked
    def request_reviews(self, logins: list[str], *, by: str = MAINTAINER) -> None:
        accounts = [self.site.find_user(login) for login in logins]
        if self.user in accounts:
            raise Refusal(422, "Review cannot be requested from pull request author.")
        reviewers = [account for account in accounts if account and account.login in self.repo.roles]
        if len(reviewers) < len(logins):
            raise Refusal(422, "Reviews may only be requested from collaborators.")
        for reviewer in reviewers:
            if reviewer.login not in self.requested_reviewers:
                self.requested_reviewers.append(reviewer.login)
                self.record(by, "requested a review from", reviewer.login)
                self.announce("review_requested", by, requested_reviewer=user_json(self.site, reviewer))

    @locked
    def mark_ready(self, *, by: str = MAINTAINER) -> None:
        self._require_author_or("write", by)
        self._require_open()
        if self.draft:
            self.draft = False
            self.record(by, "marked this pull request as ready for review")
            self.announce("ready_for_review", by)

    @locked
    def make_draft(self, *, by: str = MAINTAINER) -> None:
        self._require_author_or("write", by)
        self._require_open()
        if not self.draft:
            self.draft = True
            self.record(by, "marked this pull request as draft")
            self.announce("converted_to_draft", by)

    @locked
    def change_base(self, base: str, *, by: str = MAINTAINER) -> None:
        self._require_author_or("write", by)
        self._require_open()
        if base != self.base:
            self._check_can_target(base)
            changes = {"base": {"ref": {"from": self.base}, "sha": {"from": self.base_sha}}}
            self.base, self.base_sha = base, self.repo.branches[base]
            self.record(by, "changed the base branch to", base)
            self.announce("edited", by, changes=changes)

    @locked
    def merge(self, *, by: str = MAINTAINER) -> None:
        self.repo.require_role(by, "write")
        self._require_open()
        if self.draft:
            raise Refusal(405, "Pull Request is still a draft")
        if refusal := self.repo.branch_rules.merge_refusal(self.base, self.commits):
            raise Refusal(405, refusal)
        message = f"Merge pull request #{self.number} from {self.head_label}"
        self.repo.git.merge(self.base, self.head, message=message, author=by)
        self.repo.notice_push(by)
        self.merged_by, self.merge_commit = self.site.user(by), self.repo.branches[self.base]
        self._end("merged this", by)
        if self.base == self.repo.default_branch:
            texts = [self.body or "", *(commit.message for commit in self.commits)]
            named = CLOSING_KEYWORD.findall("\n".join(texts))
            for thread in self.repo.threads:
                if str(thread.number) in named:
                    thread.close(by=by)

    def test_merge(self) -> str:
        """The commit that the pull request's workflows run on."""
        base = self.repo.branches[self.base]
        sha = self.repo.git.merge(base, self.head, message=f"Merge {self.head} into {base}", author="GitHub")
        self.repo.git.run("update-ref", f"refs/pull/{self.number}/merge", sha)
        return sha

    def follow_branch(self, by: str) -> None:
        tip = self.head_repo.branches.get(self.branch)
        if tip is None:
            self._end("closed this by deleting its branch", by)
        elif tip != self.head:
            before, earlier = self.head, {commit.sha for commit in self.commits}
            self._take_head()
            self._record_commits([commit for commit in self.commits if commit.sha not in earlier], by)
            self.announce("synchronize", by, before=before, after=self.head)

    def announce(self, action: str, by: str, **fields: Any) -> None:
        self.updated_at = self.site.now()
        self.repo.emit("pull_request", action, by, number=self.number, pull_request=pull_json(self), **fields)

    def _prepare_to_reopen(self) -> None:
        if self.merged:
            raise Refusal.invalid("A merged pull request cannot be reopened.")
        self._check_can_target(self.base)
        self._take_head()

    def _require_open(self) -> None:
        if self.state != "open":
            raise Refusal.invalid("The pull request is closed.")

    def _check_can_target(self, base: str) -> None:
        if base not in self.repo.branches:
            raise Refusal.invalid(f"base is invalid: there is no branch {base}")
        if self.branch not in self.head_repo.branches:
            raise Refusal.invalid(f"head is invalid: there is no branch {self.branch}")
        for other in self.repo.pulls:
            if (other.state, other.head_label, other.base) == ("open", self.head_label, base):
                raise Refusal.invalid(f"A pull request already exists for {self.head_label}.")
        base_sha, head = self.repo.branches[base], self._fetch_head()
        if not self.repo.git.commits_between(base_sha, head):
            raise Refusal.invalid(f"No commits between {base} and {self.branch}")
        # git refuses to compare branches that have no history in common, and so does GitHub.
        self.repo.git.diff(base_sha, head)

    def _fetch_head(self) -> str:
        if self.head_repo is not self.repo:
            self.repo.git.run("fetch", str(self.head_repo.git.path), f"refs/heads/{self.branch}")
        return self.head_repo.branches[self.branch]

    def _take_head(self) -> None:
        self.head = self._fetch_head()
        self.base_sha = self.repo.branches.get(self.base) or self.base_sha
        self.repo.git.run("update-ref", f"refs/pull/{self.number}/head", self.head)

    def _record_commits(self, commits: list[Commit], by: str) -> None:
        for commit in commits:
            subject = commit.message.partition("\n")[0]
            self.record(by, f"pushed “{subject}”", commit.sha[:7])
