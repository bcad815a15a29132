"""Writes the difference between a run's view and what was last written."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import structlog

from flowkeeper.engine.checks.follow_ups import is_news
from flowkeeper.engine.events import Event, MadePublic, RoundPosted
from flowkeeper.engine.notices import Notice
from flowkeeper.github.client import Refused, Throttled, Unavailable
from flowkeeper.github.repo import Repo
from flowkeeper.github.throttle import request_priority
from flowkeeper.publish.advisory_writer import AdvisoryWriter
from flowkeeper.publish.check_writer import CheckWriter
from flowkeeper.publish.checks import commit_for_checks
from flowkeeper.publish.idempotent import (
    answer_once,
    comment_once,
    create_once,
    digest,
    edit_surely,
    find_marked,
    marked,
)
from flowkeeper.publish.review_threads import resolve_mended
from flowkeeper.publish.reviews import forms_of_review
from flowkeeper.publish.view import View
from flowkeeper.store.writes import Writes, Written

log = structlog.get_logger()
DONE = Written(digest="done")
# Progress that has given way for this long is written as if it were urgent.
LONGEST_DEFERRAL = 600
Part = Callable[[], None]


@dataclass(frozen=True)
class Publisher:
    repo: Repo
    writes: Writes
    view: View
    tell_run: Callable[[Event], object]

    def publish(self) -> None:
        """Raises Unavailable when something is left to write later."""
        run = self.view.run
        view = replace(self.view, links=replace(self.view.links, comment=self._comment_url))
        if run.spec.is_confidential and not run.plan.answers:
            # The comments link to it, and a writer must be able to read what they are asked about.
            advisory = AdvisoryWriter(self.repo, self.writes, self.view)
            advisory.write()
            replace(self, view=replace(view, advisory=advisory.url))._write()
        elif not run.spec.relies_on_privacy or self._is_still_private():
            replace(self, view=view)._write()

    def _comment_url(self, index: int) -> str:
        """Of a long diff's comments, the first."""
        run, key = self.view.run, f"notice-{index}"
        number, comment = run.notices[index].where, self.writes.get(f"{key}-0").id or self.writes.get(key).id
        is_issue = number == run.spec.subject.number and run.spec.subject.kind == "issue"
        page = f"{self.repo.url}/{'issues' if is_issue else 'pull'}/{number}"
        return f"{page}#issuecomment-{comment}" if comment else ""

    def _is_still_private(self) -> bool:
        """If it isn't, the run becomes confidential, and is published again."""
        try:
            if self.repo.info().private:
                return True
            self.tell_run(MadePublic(at=self.view.run.now))
        except Refused as refused:
            log.warning("read refused", run=self.view.run.id, error=str(refused))
        return False

    def _write(self) -> None:
        run, checks = self.view.run, CheckWriter(self.repo, self.writes, self.view)
        if run.plan.answers:
            self._write_each([self._notices, self._take_label_off])
            return
        # The status comment comes first in its thread, but a gate matters more than an edit to it.
        urgent: list[Part] = [self._notices]
        progress: list[Part] = []
        if not (run.plan.judges_change or run.spec.follows_push):
            (progress if self.writes.get("status").id else urgent).insert(0, self._status)
        if any(each.kind == "review" for each in run.notices):
            progress.append(self._resolve_threads)
        if run.branch.own and run.branch.pull and not run.is_embargoed:
            progress.append(partial(self._describe, run.branch.pull))
        if commit := commit_for_checks(run):
            progress += [partial(checks.write, commit, stage) for stage in run.plan.stages]
        self._write_each([*urgent, partial(self._show, [*progress, checks.close_old, self._take_label_off])])

    def _show(self, progress: list[Part]) -> None:
        """Near a rate limit this waits, and only the latest state is written afterwards."""
        run, since = self.view.run, self.writes.get("deferred").intent
        left = (since or time.time()) + LONGEST_DEFERRAL - time.time()
        try:
            with request_priority("progress" if left > 0 else "urgent"):
                self._write_each(progress)
        except Throttled as error:
            if not since:
                self.writes.put("deferred", Written(intent=time.time()))
            if run.round and (commit := commit_for_checks(run)):
                # It holds the gate's buttons.
                CheckWriter(self.repo, self.writes, self.view).write(commit, run.plan.stage(run.round.stage))
            raise Throttled(min(error.wait, left) if left > 0 else error.wait) from None
        if since:
            self.writes.put("deferred", Written())

    def _write_each(self, parts: list[Part]) -> None:
        run, delays = self.view.run, []
        for part in parts:
            try:
                part()
            except Refused as refused:
                log.warning("write refused", run=run.id, error=str(refused))
            except Unavailable as error:
                delays.append(error)
                if error.unsent:
                    break
        if delays:
            raise max(delays, key=lambda error: error.wait)

    def _status(self) -> None:
        body, number = self.view.status_comment(), self.view.run.spec.subject.number
        record = comment_once(self.repo, self.writes, "status", number, body)
        if record.id is None or record.digest == digest(body):
            return
        edit = partial(self.repo.edit_comment, record.id, marked(self.writes, "status", body))
        try:
            done = record.model_copy(update={"digest": digest(body)})
            edit_surely(self.repo, self.writes, "status", edit, done)
        except Refused as refused:
            if refused.status != 404:
                raise
            self.writes.put("status", Written())
            comment_once(self.repo, self.writes, "status", number, body)

    def _notices(self) -> None:
        for index, notice in enumerate(self.view.run.notices):
            key = f"notice-{index}"
            if not self.writes.get(key).digest:
                try:
                    self._notice(key, notice)
                except Refused as refused:
                    log.warning("notice refused", run=self.view.run.id, kind=notice.kind, error=str(refused))
                    # A deleted thread must not hold back the rest, but a question is asked until it is seen.
                    if not notice.round:
                        self.writes.put(key, DONE)
            self._report_posted(notice, self.writes.get(key))

    def _notice(self, key: str, notice: Notice) -> None:
        if notice.kind == "review-request":
            self.repo.request_reviews(notice.where, notice.to)
            self.writes.put(key, DONE)
            return
        is_reviewed = notice.kind == "review" and (
            not is_news(self.view.run) or self._review(f"{key}-review", notice)
        )
        bodies = [] if is_reviewed else self.view.comments(notice)
        if not bodies:
            self.writes.put(key, DONE)
            return
        *earlier, last = bodies
        for part, body in enumerate(earlier):
            comment_once(self.repo, self.writes, f"{key}-{part}", notice.where, body)
        # An agent's reply to a remark makes no sense without the remark.
        post = comment_once if notice.kind == "thread-reply" else answer_once
        record = post(self.repo, self.writes, key, notice.where, last, notice.thread)
        if not record.digest:
            self.writes.put(key, record.model_copy(update={"digest": DONE.digest}))

    def _review(self, key: str, notice: Notice) -> bool:
        """False when it can't be a review, as on an issue, or when a forced push has removed its commit."""
        if not self.writes.get(key).digest:
            self.writes.put(key, Written(id=self._post_fullest_review(key, notice), digest="settled"))
        return self.writes.get(key).id is not None

    def _post_fullest_review(self, key: str, notice: Notice) -> int | None:
        repo, writes, pull = self.repo, self.writes, notice.where
        for review in forms_of_review(self.view, notice):
            fields = review.model_dump(exclude_none=True) | {"body": marked(writes, key, review.body)}
            create = partial(repo.create_review, pull, fields)
            try:
                made, _ = create_once(
                    repo, writes, key, create, lambda: find_marked(repo, writes, key, repo.reviews(pull))
                )
                return made.id
            except Refused as refused:
                if refused.status != 422:
                    raise
                log.info("review not taken", comments=len(review.comments), error=str(refused))
        return None

    def _resolve_threads(self) -> None:
        """Once, so that a thread stays open if a person opens it again."""
        if self.view.run.check_results.follow_up and not self.writes.get("threads").digest:
            resolve_mended(self.repo, self.view.run)
            self.writes.put("threads", DONE)

    def _report_posted(self, notice: Notice, record: Written) -> None:
        current = self.view.run.round
        is_asked_here = current and notice.round and notice.round.number == current.number
        if current and is_asked_here and record.at and not current.posted:
            self.tell_run(RoundPosted(at=record.at, round=current.number, comment=record.id))

    def _describe(self, pull: int) -> None:
        # Each is written only when ours changes, so a person's edit to the other stays.
        wanted = {"title": self.view.title(), "body": self.view.description()}
        changed = {
            field: text
            for field, text in wanted.items()
            if self.writes.get(f"{field}-{pull}").digest != digest(text)
        }
        # One request, inside a record for each field.
        edit: Callable[[], object] = partial(self.repo.edit_pull, pull, **changed)
        for field, text in changed.items():
            done = Written(digest=digest(text))
            edit = partial(edit_surely, self.repo, self.writes, f"{field}-{pull}", edit, done)
        if changed:
            edit()

    def _take_label_off(self) -> None:
        run = self.view.run
        if run.ending and run.spec.label and not self.writes.get("label").digest:
            self.repo.remove_label(run.spec.subject.number, run.spec.label)
            self.writes.put("label", DONE)
