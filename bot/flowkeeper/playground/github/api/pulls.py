"""Endpoints for pull requests and their reviews."""

from typing import Literal

from pydantic import BaseModel, Field

from flowkeeper.playground.github.api.call import Call, Endpoints
from flowkeeper.playground.github.api.issues import Since, Text, react
from flowkeeper.playground.github.api.repos import REPO
from flowkeeper.playground.github.issues import checked_comment
from flowkeeper.playground.github.payloads.accounts import Json
from flowkeeper.playground.github.payloads.files import changed_files_json
from flowkeeper.playground.github.payloads.pulls import (
    positioned_comment_json,
    pull_json,
    pull_summary_json,
    review_comment_json,
    review_json,
)
from flowkeeper.playground.github.pulls import Pull
from flowkeeper.playground.github.refusal import Refusal, find
from flowkeeper.playground.github.reviews import Review

REVIEW_STATES = {"APPROVE": "approved", "REQUEST_CHANGES": "changes_requested", "COMMENT": "commented"}

endpoints = Endpoints(REPO + "/pulls")


class PullFilter(BaseModel):
    state: Literal["open", "closed", "all"] = "open"
    head: str = ""
    base: str = ""

    def admits(self, pull: Pull) -> bool:
        # GitHub ignores a head that lacks its `owner:`.
        head_matches = ":" not in self.head or self.head == pull.head_label
        return head_matches and self.state in ("all", pull.state) and self.base in ("", pull.base)


class NewPull(BaseModel):
    title: str = Field(min_length=1)
    head: str
    base: str = Field(min_length=1)
    body: str = ""
    draft: bool = False


class PullChange(BaseModel):
    title: str | None = None
    body: str | None = None
    base: str | None = None
    state: Literal["open", "closed"] | None = None


class LineComment(BaseModel):
    path: str
    body: str
    line: int
    start_line: int | None = None
    # The playground takes no comments on deleted lines.
    side: Literal["RIGHT"] = "RIGHT"
    start_side: Literal["RIGHT"] = "RIGHT"


class NewReview(BaseModel):
    # Without an event GitHub keeps the review pending, where nobody sees it.
    event: Literal["APPROVE", "REQUEST_CHANGES", "COMMENT"]
    commit_id: str | None = None
    body: str = ""
    comments: list[LineComment] = []


class Dismissal(BaseModel):
    message: str


class Reviewers(BaseModel):
    reviewers: list[str]


def _review(call: Call, level: str) -> Review:
    return find(call.pull(level).reviews, id=call["id"])


@endpoints.on("GET", "")
def list_pulls(call: Call) -> list[Json]:
    newest_first = reversed(call.repo("pull_requests").pulls)
    return call.page(list(filter(call.query(PullFilter).admits, newest_first)), pull_summary_json)


@endpoints.on("POST", "", 201)
def create_pull(call: Call) -> Json:
    if "ghu_" in call.request.headers.get("authorization", ""):
        repo, author = call.named_repo(), call.user_token().account.login
        repo.require_role(author, "write")
    else:
        repo, author = call.repo("pull_requests", "write"), call.actor
        call.repo("contents")
    new = call.body(NewPull)
    head = new.head.removeprefix(f"{repo.owner.login}:")
    return pull_json(
        repo.open_pull(head, new.base, by=author, title=new.title, body=new.body, draft=new.draft)
    )


@endpoints.on("GET", "/{number:int}")
def get_pull(call: Call) -> Json:
    return pull_json(call.pull("read"))


@endpoints.on("GET", "/{number:int}/files")
def list_files(call: Call) -> list[Json]:
    pull = call.pull("read")
    return call.page(changed_files_json(pull), dict)


@endpoints.on("PATCH", "/{number:int}")
def change_pull(call: Call) -> Json:
    pull, change = call.pull("write"), call.body(PullChange)
    pull.edit(title=change.title, body=change.body, by=call.actor)
    if change.state == "open":
        pull.reopen(by=call.actor)
    if change.base:
        pull.change_base(change.base, by=call.actor)
    if change.state == "closed":
        pull.close(by=call.actor)
    return pull_json(pull)


@endpoints.on("GET", "/{number:int}/reviews")
def list_reviews(call: Call) -> list[Json]:
    return call.page(call.pull("read").reviews, review_json)


@endpoints.on("POST", "/{number:int}/reviews")
def create_review(call: Call) -> Json:
    call.has_plain_errors = True
    pull, new = call.pull("write"), call.body(NewReview)
    if new.event != "APPROVE" and not new.body:
        raise Refusal.invalid(f"body is required for {new.event}")
    if new.commit_id not in (None, *(commit.sha for commit in pull.commits)):
        raise Refusal.invalid("The commit is not part of the pull request")
    inline = [(each.path, each.line, each.body, each.start_line) for each in new.comments]
    state = REVIEW_STATES[new.event]
    return review_json(pull.review(state, new.body, by=call.actor, commit=new.commit_id, inline=inline))


@endpoints.on("GET", "/{number:int}/reviews/{id:int}")
def get_review(call: Call) -> Json:
    return review_json(_review(call, "read"))


@endpoints.on("PUT", "/{number:int}/reviews/{id:int}")
def edit_review(call: Call) -> Json:
    review = _review(call, "write")
    review.body = checked_comment(call.body(Text).body)
    return review_json(review)


@endpoints.on("GET", "/{number:int}/reviews/{id:int}/comments")
def list_comments_of_review(call: Call) -> list[Json]:
    return call.page(_review(call, "read").comments, positioned_comment_json)


@endpoints.on("PUT", "/{number:int}/reviews/{id:int}/dismissals")
def dismiss_review(call: Call) -> Json:
    review, message = _review(call, "write"), call.body(Dismissal).message
    review.require_dismissable()
    if review.repo.dismissals == "refused":
        raise Refusal(403, "Branch protections do not permit dismissing this review")
    if review.repo.dismissals == "allowed":
        review.dismiss(message, by=call.actor)
    return review_json(review) | {"state": "DISMISSED"}


@endpoints.on("GET", "/{number:int}/comments")
def list_review_comments(call: Call) -> list[Json]:
    comments = call.pull("read").review_comments
    return call.page(list(filter(call.query(Since).admits, comments)), review_comment_json)


@endpoints.on("POST", "/comments/{id:int}/reactions")
def react_to_review_comment(call: Call) -> Json:
    comments = (each for pull in call.repo("pull_requests", "write").pulls for each in pull.review_comments)
    return react(call, find(comments, id=call["id"]))


@endpoints.on("DELETE", "/comments/{id:int}", 204)
def delete_review_comment(call: Call) -> None:
    comments = (each for pull in call.repo("pull_requests", "write").pulls for each in pull.review_comments)
    comment = find(comments, id=call["id"])
    comment.review.comments.remove(comment)


@endpoints.on("POST", "/{number:int}/comments/{id:int}/replies", 201)
def reply_to_review_comment(call: Call) -> Json:
    comment = find(call.pull("write").review_comments, id=call["id"])
    return review_comment_json(comment.reply(call.body(Text).body, by=call.actor))


@endpoints.on("POST", "/{number:int}/requested_reviewers", 201)
def request_reviewers(call: Call) -> Json:
    pull = call.pull("write")
    pull.request_reviews(call.body(Reviewers).reviewers, by=call.actor)
    return pull_summary_json(pull)
