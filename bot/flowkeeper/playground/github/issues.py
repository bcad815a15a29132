"""Issues and their comments. A pull request is an issue with more to it."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any

from flowkeeper.playground.github.payloads.issues import comment_json, issue_json, label_json
from flowkeeper.playground.github.refusal import Refusal, check_length
from flowkeeper.playground.github.site import MAINTAINER, Account, locked

if TYPE_CHECKING:
    from flowkeeper.playground.github.repos import Repo

MAX_BODY = 65_536
MAX_TITLE = 256


@dataclass(frozen=True)
class Reaction:
    id: int
    user: Account
    content: str
    created_at: datetime


@dataclass(frozen=True)
class TimelineEvent:
    """A one-line entry in a timeline: `user`, then `text`, then `subject`."""

    id: int
    user: Account
    created_at: datetime
    text: str
    subject: str = ""
    link: str | None = None


class Post:
    """Something that an account wrote in a repository."""

    def __init__(self, repo: Repo, by: str) -> None:
        self.repo = repo
        self.site = repo.site
        self.id = self.site.next_id()
        self.user = self.site.user(by)
        self.author = self.user.login
        self.created_at = self.updated_at = self.site.now()
        self.reactions: list[Reaction] = []

    @locked
    def react(self, content: str, *, by: str) -> Reaction:
        user = self.site.user(by)
        for reaction in self.reactions:
            if (reaction.user, reaction.content) == (user, content):
                return reaction
        self.reactions.append(Reaction(self.site.next_id(), user, content, self.site.now()))
        return self.reactions[-1]

    def _require_author_or(self, role: str, by: str) -> None:
        if self.site.user(by) is not self.user:
            self.repo.require_role(by, role)


def checked_comment(body: str) -> str:
    if not body.strip():
        raise Refusal.invalid("Body cannot be blank")
    check_length("Body", body, MAX_BODY)
    return body


class Comment(Post):
    def __init__(self, issue: Issue, body: str, by: str) -> None:
        super().__init__(issue.repo, by)
        self.issue = issue
        self.body = checked_comment(body)

    def __repr__(self) -> str:
        return f"<Comment by {self.author}: {self.body!r}>"

    @property
    def html_url(self) -> str:
        return f"{self.issue.html_url}#issuecomment-{self.id}"

    @locked
    def edit(self, body: str, *, by: str = MAINTAINER) -> None:
        self._require_author_or("write", by)
        before, self.body = self.body, checked_comment(body)
        self.updated_at = self.site.now()
        self.announce("edited", by, changes={"body": {"from": before}})

    @locked
    def delete(self, *, by: str = MAINTAINER) -> None:
        self._require_author_or("write", by)
        self.issue.comments = [comment for comment in self.issue.comments if comment is not self]
        self.announce("deleted", by)

    def announce(self, action: str, by: str, **fields: Any) -> None:
        self.issue.updated_at = self.site.now()
        issue, comment = issue_json(self.issue), comment_json(self)
        self.repo.emit("issue_comment", action, by, issue=issue, comment=comment, **fields)


class Issue(Post):
    is_pull = False
    permission = "issues"

    def __init__(self, repo: Repo, title: str, body: str | None, by: str) -> None:
        _check_text(title, body)
        super().__init__(repo, by)
        self.number = len(repo.threads) + 1
        self.title = title
        self.body = body or None
        self.closed_at: datetime | None = None
        self.labels: list[str] = []
        self.comments: list[Comment] = []
        self.timeline_events: list[TimelineEvent] = []

    def __repr__(self) -> str:
        return f"<{type(self).__name__} #{self.number} {self.title!r}, {self.state}>"

    @property
    def state(self) -> str:
        return "closed" if self.closed_at else "open"

    @property
    def path(self) -> str:
        return f"/{self.repo.full_name}/{'pull' if self.is_pull else 'issues'}/{self.number}"

    @property
    def html_url(self) -> str:
        return self.site.url + self.path

    def mentions(self, other: Issue) -> bool:
        return (
            re.search(rf"(#|{re.escape(other.repo.full_name)}/issues/){other.number}\b", self.body or "")
            is not None
        )

    def publish(self, labels: Iterable[str] = ()) -> None:
        self.labels = list(labels)
        self.repo.threads.append(self)
        self.announce("opened", self.author)
        for name in self.labels:
            self.announce("labeled", self.author, label=label_json(self.repo, name))

    @locked
    def comment(self, text: str, *, by: str = MAINTAINER) -> Comment:
        comment = Comment(self, text, by)
        self.comments.append(comment)
        comment.announce("created", by)
        return comment

    @locked
    def edit(self, *, title: str | None = None, body: str | None = None, by: str = MAINTAINER) -> None:
        self._require_author_or("write", by)
        _check_text(title, body)
        changes = {}
        if title is not None and title != self.title:
            changes["title"], self.title = {"from": self.title}, title
        if body is not None and body != (self.body or ""):
            changes["body"], self.body = {"from": self.body or ""}, body or None
        if changes:
            self.announce("edited", by, changes=changes)

    @locked
    def label(self, name: str, *, by: str = MAINTAINER) -> None:
        self.repo.require_role(by, "triage")
        if self._label_named(name) is None:
            self.labels.append(name)
            self.record(by, "added the label", name)
            self.announce("labeled", by, label=label_json(self.repo, name))

    @locked
    def unlabel(self, name: str, *, by: str = MAINTAINER) -> None:
        self.repo.require_role(by, "triage")
        label = self._label_named(name)
        if label is None:
            raise Refusal(404, "Label does not exist")
        self.labels.remove(label)
        self.record(by, "removed the label", label)
        self.announce("unlabeled", by, label=label_json(self.repo, label))

    @locked
    def close(self, *, by: str = MAINTAINER) -> None:
        self._require_author_or("triage", by)
        if self.state == "open":
            self._end("closed this", by)

    @locked
    def reopen(self, *, by: str = MAINTAINER) -> None:
        self._require_author_or("triage", by)
        if self.state == "closed":
            self._prepare_to_reopen()
            self.closed_at = None
            self.record(by, "reopened this")
            self.announce("reopened", by)

    def record(self, by: str, text: str, subject: str = "", link: str | None = None) -> None:
        site = self.site
        self.timeline_events.append(
            TimelineEvent(site.next_id(), site.user(by), site.now(), text, subject, link)
        )

    def announce(self, action: str, by: str, **fields: Any) -> None:
        self.updated_at = self.site.now()
        self.repo.emit("issues", action, by, issue=issue_json(self), **fields)

    def _end(self, how: str, by: str) -> None:
        self.closed_at = self.site.now()
        self.record(by, how)
        self.announce("closed", by)

    def _prepare_to_reopen(self) -> None:
        """Any closed issue can be reopened; a pull request has conditions."""

    def _label_named(self, name: str) -> str | None:
        return next((label for label in self.labels if label.lower() == name.lower()), None)


def _check_text(title: str | None, body: str | None) -> None:
    if title is not None and not title.strip():
        raise Refusal.invalid("Title cannot be blank")
    check_length("Title", title, MAX_TITLE)
    check_length("Body", body, MAX_BODY)
