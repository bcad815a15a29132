"""Reviews of a pull request, and their comments on lines of its diff."""

from __future__ import annotations

from typing import TYPE_CHECKING

from flowkeeper.playground.github.issues import MAX_BODY, Post, checked_comment
from flowkeeper.playground.github.payloads.pulls import pull_summary_json, review_comment_json, review_json
from flowkeeper.playground.github.refusal import Refusal, check_length
from flowkeeper.playground.github.site import MAINTAINER, locked

if TYPE_CHECKING:
    from flowkeeper.playground.github.pulls import Pull

VERDICTS = ("APPROVED", "CHANGES_REQUESTED")


class Review(Post):
    def __init__(self, pull: Pull, state: str, body: str, by: str, commit: str) -> None:
        super().__init__(pull.repo, by)
        if state not in (*VERDICTS, "COMMENTED"):
            raise Refusal.invalid("A review's state is approved, changes_requested or commented")
        if state in VERDICTS and self.user is pull.user:
            raise Refusal.invalid("Can not approve or request changes on your own pull request")
        check_length("Body", body, MAX_BODY)
        self.pull = pull
        self.state = state
        self.body = body
        self.commit = commit
        self.comments: list[ReviewComment] = []

    def __repr__(self) -> str:
        return f"<Review by {self.author}: {self.state} at {self.commit[:7]}>"

    def submit(self) -> None:
        if self.state != "APPROVED" and not self.body.strip() and not self.comments:
            raise Refusal.invalid("A review that does not approve needs a comment")
        pull = self.pull
        pull.reviews.append(self)
        pull.requested_reviewers = [login for login in pull.requested_reviewers if login != self.author]
        self._announce("submitted", self.author)
        for comment in self.comments:
            self.repo.emit(
                "pull_request_review_comment",
                "created",
                self.author,
                comment=review_comment_json(comment),
                pull_request=pull_summary_json(pull),
            )

    def require_dismissable(self) -> None:
        if self.state not in VERDICTS:
            raise Refusal(422, f"Can not dismiss a {self.state.lower()} pull request review")

    @locked
    def dismiss(self, message: str = "No longer applies.", *, by: str = MAINTAINER) -> None:
        self.repo.require_role(by, "write")
        self.require_dismissable()
        self.pull.record(by, f"dismissed {self.author}'s review: {checked_comment(message)}")
        self.state = "DISMISSED"
        self._announce("dismissed", by)

    def _announce(self, action: str, by: str) -> None:
        # Webhooks differ from REST: the state is in lower case, and an empty body is null.
        review = review_json(self) | {"state": self.state.lower(), "body": self.body or None}
        self.repo.emit(
            "pull_request_review", action, by, review=review, pull_request=pull_summary_json(self.pull)
        )


class ReviewComment(Post):
    def __init__(
        self,
        review: Review,
        path: str,
        line: int,
        body: str,
        start_line: int | None = None,
        in_reply_to: ReviewComment | None = None,
    ) -> None:
        super().__init__(review.repo, review.author)
        self.review = review
        self.path = path
        self.line = line
        self.start_line = start_line
        self.body = checked_comment(body)
        self.in_reply_to = in_reply_to
        self.commit: str = in_reply_to.commit if in_reply_to else review.commit
        # Of a thread's first comment.
        self.resolved_by: str | None = None
        self.position: int
        self.diff_hunk: str
        # The lines that a suggestion would replace.
        self.quoted: tuple[str, ...]
        self.position, self.diff_hunk, self.quoted = (
            (in_reply_to.position, in_reply_to.diff_hunk, in_reply_to.quoted)
            if in_reply_to
            else self._locate()
        )

    def __repr__(self) -> str:
        return f"<ReviewComment by {self.author} on {self.path}:{self.line}: {self.body!r}>"

    @property
    def replies(self) -> list[ReviewComment]:
        return [comment for comment in self.review.pull.review_comments if comment.in_reply_to is self]

    @locked
    def reply(self, text: str, *, by: str = MAINTAINER) -> ReviewComment:
        """GitHub wraps a reply in a review of its own, which has no body."""
        if self.in_reply_to:
            raise Refusal.invalid("Replies to replies are not supported")
        pull = self.review.pull
        review = Review(pull, "COMMENTED", "", by, pull.head)
        review.comments = [ReviewComment(review, self.path, self.line, text, self.start_line, self)]
        review.submit()
        return review.comments[0]

    @locked
    def resolve(self, *, by: str = MAINTAINER) -> None:
        """The pull request's author needs no access for this."""
        if by != self.review.pull.author:
            self.repo.require_role(by, "write")
        self.resolved_by = self.resolved_by or by

    def _locate(self) -> tuple[int, str, tuple[str, ...]]:
        if self.start_line is not None and self.start_line >= self.line:
            raise Refusal.invalid("start line must precede the end line")
        for file in self.repo.git.diff(self.review.pull.base_sha, self.commit):
            if file.path == self.path and (position := file.position_of(self.line)):
                span = file.span(self.start_line or self.line, self.line)
                if span is None:
                    raise Refusal.invalid("start line must be part of the same hunk as the line")
                return position, file.hunk_up_to(position), tuple(line.text[1:] for line in span)
        raise Refusal.invalid(f"line must be part of the diff: {self.path}:{self.line}")
