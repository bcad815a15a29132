"""Creates each thing on GitHub once, and leaves it as it was last edited, whatever is killed or times out."""

import hashlib
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from pydantic import BaseModel

from flowkeeper.github.client import Refused, Unavailable
from flowkeeper.github.models import Authored, Comment, Issue
from flowkeeper.github.repo import Repo
from flowkeeper.store import missed
from flowkeeper.store.writes import Writes, Written

Made = TypeVar("Made", bound=BaseModel)
Post = TypeVar("Post", bound=Authored)


REPEATED = "repeated "


class Repeated(BaseModel):
    """A comment that was sent again while its first try might still land. `duplicates.py` looks later."""

    installation: int
    repository_id: int
    repository: str
    number: int
    in_thread: bool
    scope: str
    key: str
    at: float

    @property
    def bookmark(self) -> str:
        return f"{REPEATED}{self.scope} {self.key}"


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def create_once(
    repo: Repo, writes: Writes, key: str, create: Callable[[], Made], find: Callable[[], Made | None]
) -> tuple[Made, bool]:
    """The object, and whether this call made it. The caller records its id."""
    record = writes.get(key)
    if record.intent is not None:
        in_flight_for = _in_flight_for(repo, record)
        if found := find():
            return found, False
        if in_flight_for > 0:
            raise Unavailable("An earlier request may still land.", wait=in_flight_for)
    writes.put(key, record.model_copy(update={"intent": time.time()}))
    try:
        return create(), True
    except (Refused, Unavailable) as error:
        if isinstance(error, Refused) or error.unsent:
            writes.put(key, record.model_copy(update={"intent": None}))
        raise


def edit_surely(
    repo: Repo, writes: Writes, key: str, edit: Callable[[], object], done: Written, **maybe: object
) -> None:
    """Records `done`. `maybe` is what to assume for as long as it isn't known whether the edit has landed."""
    record = writes.get(key)
    in_flight_for = _in_flight_for(repo, record)
    writes.put(key, record.model_copy(update={**maybe, "digest": "", "intent": time.time()}))
    try:
        edit()
    except (Refused, Unavailable) as error:
        if isinstance(error, Refused) or error.unsent:
            writes.put(key, record)
        raise
    if in_flight_for > 0:
        writes.put(key, done.model_copy(update={"digest": "", "intent": record.intent}))
        raise Unavailable("An earlier edit may still land on top of this one.", wait=in_flight_for)
    writes.put(key, done.model_copy(update={"intent": None}))


def _in_flight_for(repo: Repo, record: Written) -> float:
    return (record.intent or 0) + 2 * repo.app.settings.github_timeout - time.time()


def marked(writes: Writes, key: str, body: str) -> str:
    return f"<!-- flowkeeper {writes.scope} {key} -->\n{body}"


def find_marked(repo: Repo, writes: Writes, key: str, posts: Iterable[Post]) -> Post | None:
    return next(all_marked(repo, writes, key, posts), None)


def all_marked(repo: Repo, writes: Writes, key: str, posts: Iterable[Post]) -> Iterator[Post]:
    # Anyone can copy a marker, so only the App's own posts count.
    ours = (each for each in posts if each.author == repo.app.login)
    return (each for each in ours if (each.body or "").startswith(marked(writes, key, "")))


def issue_once(repo: Repo, writes: Writes, key: str, title: str, body: str) -> Issue:
    if number := writes.get(key).id:
        return repo.issue(number)
    issue, _ = create_once(
        repo,
        writes,
        key,
        lambda: repo.open_issue(title, marked(writes, key, body)),
        lambda: find_marked(repo, writes, key, repo.own_issues()),
    )
    writes.put(key, Written(id=issue.number))
    return issue


def comment_once(
    repo: Repo, writes: Writes, key: str, number: int, body: str, thread: int | None = None
) -> Written:
    """With `thread`, a reply to that review comment."""
    if writes.get(key).id:
        return writes.get(key)
    was_tried = writes.get(key).intent is not None

    def create() -> Comment:
        if was_tried:
            repeated = Repeated(
                installation=repo.installation, repository_id=repo.id, repository=repo.name, number=number,
                in_thread=bool(thread), scope=writes.scope, key=key, at=time.time(),
            )  # fmt: skip
            with writes.database.writing() as connection:
                missed.put_cursor(connection, repeated.bookmark, repeated.at, repeated)
        text = marked(writes, key, body)
        return repo.reply_in_thread(number, thread, text) if thread else repo.comment(number, text)

    def find() -> Comment | None:
        comments: Iterable[Comment] = repo.review_comments(number) if thread else repo.comments(number)
        return find_marked(repo, writes, key, comments)

    comment, fresh = create_once(repo, writes, key, create, find)
    writes.put(key, Written(id=comment.id, at=comment.created_at, digest=digest(body) if fresh else ""))
    return writes.get(key)


def answer_once(repo: Repo, writes: Writes, key: str, number: int, body: str, thread: int | None) -> Written:
    """In the review thread or, if that has been deleted, in the conversation."""
    try:
        return comment_once(repo, writes, key, number, body, thread)
    except Refused as refused:
        if not thread or refused.status not in (404, 422):
            raise
    # Under a key of its own, since a doubtful try is looked for where it was sent.
    writes.put(key, comment_once(repo, writes, f"{key}-unthreaded", number, body))
    return writes.get(key)
