"""Reads waiting runs' pull requests again, for what neither a webhook nor GitHub's log has told us."""

import itertools
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import structlog
from pydantic import BaseModel

from flowkeeper.engine.run import Run
from flowkeeper.github.client import PAGE_SIZE, GitHubError, Throttled
from flowkeeper.github.models import Identified, Pull, Review, User
from flowkeeper.github.repo import Repo
from flowkeeper.github.throttle import request_priority
from flowkeeper.handlers.context import key_of
from flowkeeper.intake.deliveries import Delivery, Payload
from flowkeeper.store import missed, runs
from flowkeeper.store.database import Database

log = structlog.get_logger()

RUNS_AT_ONCE = 100
# A run is read in at most one pass out of so many.
PASSES_BETWEEN = 10
# Each run could take a whole timeout while GitHub is down.
LONGEST_PASS = 60
REVIEW_EVENT = "pull_request_review"
# A pull request doesn't say who changed it.
NOBODY = User(login="ghost")


class Versions(BaseModel):
    # By address.
    etags: dict[str, str] = {}


@dataclass(frozen=True)
class Resync:
    """What it finds goes into the inbox as a delivery, and so through the same checks."""

    database: Database
    repo_of: Callable[[Run], Repo]
    store: Callable[[Delivery], None]
    every_seconds: float
    clock: Callable[[], float] = time.time

    def reread(self) -> None:
        began, read = self.clock(), {}
        with self.database.reading() as connection:
            due = missed.waiting_runs(connection, began - PASSES_BETWEEN * self.every_seconds, RUNS_AT_ONCE)
        with request_priority("background"):
            for run_id in itertools.takewhile(lambda _: self.clock() < began + LONGEST_PASS, due):
                read[run_id] = self._read(run_id)
        if read:
            with self.database.writing() as connection:
                for run_id, versions in read.items():
                    missed.put_cursor(connection, run_id, began, versions)

    def _read(self, run_id: str) -> Versions:
        """A run that can't be read goes to the back too, or it would hold up the rest."""
        with self.database.reading() as connection:
            run = runs.require(connection, run_id)
            known = missed.get_cursor(connection, run_id, Versions) or Versions()
        if run.access_loss or not run.branch.pull:
            return known
        reading = _Reading(self.repo_of(run), run, run.branch.pull, dict(known.etags))
        try:
            for delivery in reading.deliveries():
                self.store(delivery)
        except GitHubError as error:
            if not isinstance(error, Throttled):
                log.warning("a waiting run could not be read", run=run_id, error=str(error))
            return known
        return Versions(etags=reading.etags)


@dataclass(frozen=True)
class _Reading:
    repo: Repo
    run: Run
    number: int
    etags: dict[str, str]

    def deliveries(self) -> Iterator[Delivery]:
        reviews = [(action, each) for each in self._changed_reviews() if (action := self._news_in(each))]
        changed = self._if_changed(f"/pulls/{self.number}")
        if not (reviews or changed):
            return
        pull = Pull.model_validate(changed) if changed else self.repo.pull(self.number)
        if not ((changes := self._changes_to(pull)) or reviews):
            return
        about = Payload(
            repository=self.repo.info(),
            installation=Identified(id=self.run.spec.subject.installation),
            sender=NOBODY,
            pull_request=pull,
        )
        for action, review in reviews:
            details = {"action": action, "review": review, "sender": review.user}
            yield _delivery(f"{action} {review.id}", REVIEW_EVENT, about.model_copy(update=details))
        for action in changes:
            name = f"{action} {self.run.id} {pull.head.sha} {pull.updated_at}"
            yield _delivery(name, "pull_request", about.model_copy(update={"action": action}))

    def _if_changed(self, path: str, page: int = 0) -> Any:
        address, query = f"{path} {page}", {"per_page": PAGE_SIZE, "page": page} if page else None
        answer = self.repo.request("GET", f"/repos/{{repo}}{path}", query, self.etags.get(address))
        if answer.body is not None:
            self.etags[address] = answer.headers.get("etag", "")
        return answer.body

    def _changed_reviews(self) -> Iterator[Review]:
        path = f"/pulls/{self.number}/reviews"
        for page in itertools.count(1):
            listed = self._if_changed(path, page)
            yield from map(Review.model_validate, listed or [])
            is_full = f"{path} {page + 1}" in self.etags if listed is None else len(listed) == PAGE_SIZE
            if not is_full:
                return

    def _news_in(self, review: Review) -> str | None:
        """A mere remark is left out: any writer may have edited a command into it since."""
        run = self.run
        if not (review.user and review.submitted_at) or review.submitted_at < run.spec.started_at:
            return None
        if review.state == "DISMISSED":
            counted = [each.review for each in run.round.approved] if run.round else []
            return "dismissed" if review.id in counted or review.author in run.branch.standing else None
        is_heard = review.id in run.reviews or key_of(REVIEW_EVENT, self.repo.id, review.id) in run.seen
        return "submitted" if review.state in ("APPROVED", "CHANGES_REQUESTED") and not is_heard else None

    def _changes_to(self, pull: Pull) -> list[str]:
        branch = self.run.branch
        if pull.state != "open":
            return ["closed"]
        differences = {
            "synchronize": pull.head.sha != branch.head,
            "edited": pull.base.ref != (branch.retargeted or self.run.spec.subject.target),
        }
        return [action for action, differs in differences.items() if differs]


def _delivery(name: str, event: str, payload: Payload) -> Delivery:
    return Delivery(guid=f"reread {name}", event=event, received_at=datetime.now(UTC), payload=payload)
