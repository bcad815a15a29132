"""Endpoints for issues. On a pull request they need that permission instead of `issues`."""

from pydantic import AwareDatetime, BaseModel

from flowkeeper.playground.github.api.call import Call, Endpoints
from flowkeeper.playground.github.api.repos import REPO
from flowkeeper.playground.github.issues import Comment, Issue, Post
from flowkeeper.playground.github.payloads.accounts import Json
from flowkeeper.playground.github.payloads.issues import (
    REACTIONS,
    comment_json,
    issue_json,
    label_json,
    reaction_json,
)
from flowkeeper.playground.github.refusal import Refusal, find

endpoints = Endpoints(REPO + "/issues")


class Text(BaseModel):
    body: str


class NewIssue(BaseModel):
    title: str
    body: str = ""


class IssueFilter(BaseModel):
    state: str = "open"
    creator: str = ""

    def admits(self, issue: Issue) -> bool:
        return self.state in ("all", issue.state) and self.creator in ("", issue.author)


class NewReaction(BaseModel):
    content: str


class Since(BaseModel):
    since: AwareDatetime | None = None

    def admits(self, post: Post) -> bool:
        return self.since is None or post.updated_at >= self.since


def _issue(call: Call, level: str) -> Issue:
    issue = call.repo().issue(call["number"])
    call.repo(issue.permission, level)
    return issue


def _comment(call: Call, level: str) -> Comment:
    comments = (comment for thread in call.repo().threads for comment in thread.comments)
    comment = find(comments, id=call["id"])
    call.repo(comment.issue.permission, level)
    return comment


def react(call: Call, post: Post) -> Json:
    content = call.body(NewReaction).content
    if content not in REACTIONS:
        raise Refusal.invalid(f"content must be one of {', '.join(REACTIONS)}")
    earlier = list(post.reactions)
    reaction = post.react(content, by=call.actor)
    call.status = 200 if reaction in earlier else 201
    return reaction_json(call.site, reaction)


@endpoints.on("GET", "")
def list_issues(call: Call) -> list[Json]:
    newest_first = reversed(call.repo("issues").threads)
    return call.page(list(filter(call.query(IssueFilter).admits, newest_first)), issue_json)


@endpoints.on("POST", "", 201)
def create_issue(call: Call) -> Json:
    new = call.body(NewIssue)
    return issue_json(call.repo("issues", "write").open_issue(new.title, new.body, by=call.actor))


@endpoints.on("GET", "/{number:int}")
def get_issue(call: Call) -> Json:
    return issue_json(_issue(call, "read"))


@endpoints.on("GET", "/{number:int}/comments")
def list_comments(call: Call) -> list[Json]:
    comments = _issue(call, "read").comments
    return call.page(list(filter(call.query(Since).admits, comments)), comment_json)


@endpoints.on("POST", "/{number:int}/comments", 201)
def create_comment(call: Call) -> Json:
    return comment_json(_issue(call, "write").comment(call.body(Text).body, by=call.actor))


@endpoints.on("GET", "/comments/{id:int}")
def get_comment(call: Call) -> Json:
    return comment_json(_comment(call, "read"))


@endpoints.on("PATCH", "/comments/{id:int}")
def edit_comment(call: Call) -> Json:
    comment = _comment(call, "write")
    comment.edit(call.body(Text).body, by=call.actor)
    return comment_json(comment)


@endpoints.on("DELETE", "/comments/{id:int}", 204)
def delete_comment(call: Call) -> None:
    _comment(call, "write").delete(by=call.actor)


@endpoints.on("POST", "/{number:int}/reactions")
def react_to_issue(call: Call) -> Json:
    return react(call, _issue(call, "write"))


@endpoints.on("POST", "/comments/{id:int}/reactions")
def react_to_comment(call: Call) -> Json:
    return react(call, _comment(call, "write"))


@endpoints.on("DELETE", "/{number:int}/labels/{name:path}")
def remove_label(call: Call) -> list[Json]:
    issue = _issue(call, "write")
    issue.unlabel(call["name"], by=call.actor)
    return [label_json(issue.repo, name) for name in issue.labels]
