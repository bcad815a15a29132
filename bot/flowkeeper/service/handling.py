"""Acts on one stored delivery. Every step can be repeated, so a crash midway does no harm."""

from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from flowkeeper.definitions.catalog import Catalog
from flowkeeper.definitions.errors import DefinitionError
from flowkeeper.definitions.flow import Flow
from flowkeeper.engine import events
from flowkeeper.engine.decide import start
from flowkeeper.engine.plan import Plan
from flowkeeper.engine.run import Run
from flowkeeper.github.models import Pull, Review, ReviewComment
from flowkeeper.intake.commands import Mistake, Start, Steer, flow_of_label, parse
from flowkeeper.intake.deliveries import Delivery
from flowkeeper.publish.once import comment_once
from flowkeeper.publish.wording import body, render
from flowkeeper.service.charters import CannotStart, new_run_id
from flowkeeper.service.github_home import GitHubHome
from flowkeeper.service.runs import AlreadyActive, Runs
from flowkeeper.service.staffing import check_model, dry_run
from flowkeeper.service.starting import Starter
from flowkeeper.settings import Settings
from flowkeeper.store.writes import Writes
from flowkeeper.text.visible import visible_text

COMMANDS: dict[str, type[events.Command]] = {
    "approve": events.Approve,
    "revise": events.Revise,
    "note": events.AddNote,
    "status": events.Status,
    "resume": events.Resume,
    "retry": events.Retry,
    "skip": events.Skip,
    "cancel": events.Cancel,
}
# Labels that are added together arrive as one event each.
SAME_ACT = timedelta(seconds=10)


class Handler:
    def __init__(
        self, settings: Settings, runs: Runs, home: GitHubHome, delivery: Delivery, secrets: list[str]
    ) -> None:
        self._settings, self._runs, self._home, self._secrets = settings, runs, home, secrets
        self._repo, self._delivery, self._payload = home.repo, delivery, delivery.payload

    def handle(self) -> None:
        try:
            self._dispatch()
        except CannotStart as refusal:
            self.reply(str(refusal))
        except DefinitionError as error:
            self.reply(render("replies", "broken_definition", str(error)))
        except AlreadyActive as clash:
            if not self._payload.label or self._at - clash.other.charter.started_at > SAME_ACT:
                self.reply(render("replies", "already_active", clash.other.charter.flow.name))

    def reply(self, text: str) -> None:
        number = self._payload.number or (self._run.thread if self._run else 0)
        if number and self._from_writer:
            text = body(render("replies", "to", self._payload.sender.login, text), self._secrets)
            comment_once(self._repo, Writes(self._runs.database, self._key), "reply", number, text)

    def _dispatch(self) -> None:
        payload = self._payload
        if payload.review:
            self._reviewed(payload.review)
        elif payload.comment:
            if self._from_writer:
                kind = "issues/comments" if payload.issue else "pulls/comments"
                self._commanded(parse(payload.comment.body), kind, payload.comment.id)
        elif payload.label:
            if self._from_writer:
                self._commanded(Start(flow=flow_of_label(payload.label.name) or ""), "issues", payload.number)
        elif payload.subject:
            self._changed()
        elif self._run and self._from_writer:
            self._clicked(self._run)

    @cached_property
    def _from_writer(self) -> bool:
        return self._repo.can_write(self._payload.sender)

    @cached_property
    def _run(self) -> Run | None:
        payload = self._payload
        if payload.check_run is None:
            return self._runs.about(payload.repository.id, payload.number)
        stored = self._runs.get((payload.check_run.external_id or "").partition(":")[0])
        return (
            stored.run
            if stored and stored.run.charter.subject.repository_id == payload.repository.id
            else None
        )

    @property
    def _key(self) -> str:
        """Names the act rather than the delivery, where GitHub gives it an id."""
        made = self._payload.review or self._payload.comment
        return (
            f"{self._delivery.event}-{self._payload.repository.id}-{made.id if made else self._delivery.guid}"
        )

    @property
    def _at(self) -> datetime:
        """GitHub's time for the act, where it gives one."""
        payload = self._payload
        if payload.review:
            return payload.review.submitted_at or self._delivery.received_at
        if payload.comment:
            return payload.comment.created_at
        if payload.subject and payload.subject.updated_at:
            return payload.subject.updated_at
        return max(self._delivery.received_at, self._run.now) if self._run else self._delivery.received_at

    def _commanded(self, command: Start | Steer | Mistake | None, kind: Any = None, target: int = 0) -> None:
        if isinstance(command, Mistake):
            self.reply(command.message)
        elif command:
            if kind:
                self._repo.acknowledge(kind, target)
            if isinstance(command, Start):
                self._start(command)
            else:
                self._steer(command)

    def _start(self, command: Start) -> None:
        issue, label = self._payload.subject, self._payload.label
        if issue is None or self._runs.was_triggered(self._key):
            return
        if self._run and not self._run.ending and not command.dry_run:
            raise AlreadyActive(self._run)
        earlier = self._runs.all_about(self._payload.repository.id, issue.number)
        charter, pull_branch = self._starter.prepare(issue, command, label.name if label else None, earlier)
        if command.dry_run:
            self.reply(dry_run(self._settings, charter))
            return
        check_model(self._settings, charter)
        if charter.subject.kind == "fork" and Plan(charter).changes_code:
            self.reply(render("replies", "fork"))
        self._runs.add(start(new_run_id(), charter, pull_branch), self._key)

    @property
    def _starter(self) -> Starter:
        return Starter(self._settings, self._home, self._payload, self._at)

    def _steer(self, command: Steer) -> None:
        comment = self._payload.comment
        if command.word == "help":
            self.reply(render("replies", "help", _flows(self._starter.catalog()[0])))
        elif command.word == "export":
            self.reply(render("replies", "no_export"))
        elif self._run is None:
            self.reply(render("replies", "no_run"))
        elif command.word == "revise":
            self._command(self._run, "revise", command.text, threads=self._threads())
        else:
            ordered = comment and self._payload.issue
            self._command(
                self._run, command.word, command.text, comment=comment.id if comment and ordered else None
            )

    def _reviewed(self, review: Review) -> None:
        run, pull = self._run, self._payload.pull_request
        if pull and self._payload.action == "submitted" and (run or parse(review.body)) and self._from_writer:
            self._answered_by_review(review, pull)
        # After the answer, since the sweep that follows may dismiss this very review.
        if (
            run
            and pull
            and run.branch.pull == pull.number
            and review.state.lower() in ("approved", "dismissed")
        ):
            dismissed = review.state.lower() == "dismissed"
            changed = events.ReviewsChanged(
                at=self._at, review=review.id, commit=review.commit_id, dismissed=dismissed
            )
            self._runs.apply(run.id, changed)

    def _answered_by_review(self, review: Review, pull: Pull) -> None:
        run, state, command = self._run, review.state.lower(), parse(review.body)
        word = command.word if isinstance(command, Steer) else None
        if run is None or isinstance(command, Start) or word not in (None, "approve", "revise", "note"):
            self._commanded(command)
        elif state == "changes_requested":
            if command or _is_for_the_run(run, review, pull):
                self._command(run, "revise", review.body or "", review=True, threads=self._threads())
        elif word == "approve" or (state == "approved" and not command and run.branch.pull == pull.number):
            # The dismissal may have been delivered first.
            dismissed = self._repo.review(pull.number, review.id).state == "DISMISSED"
            is_command = word == "approve" and review.commit_id == pull.head.sha and not dismissed
            text = command.text if isinstance(command, Steer) else review.body or ""
            via = "command" if is_command else "review"
            self._command(
                run, "approve", text, via=via, review=review.id, commit=review.commit_id, dismissed=dismissed
            )
        else:
            self._commanded(command)

    def _threads(self) -> list[events.Thread]:
        payload = self._payload
        comments: list[ReviewComment] = []
        if payload.review:
            on_pull = self._repo.review_comments(payload.number)
            comments = [each for each in on_pull if each.pull_request_review_id == payload.review.id]
        elif payload.comment and payload.pull_request:
            comments = [payload.comment]
        return [
            events.Thread(
                id=each.in_reply_to_id or each.id,
                pull=payload.number,
                path=each.path,
                line=each.line or each.original_line,
                text=visible_text(each.body or ""),
            )
            for each in comments
        ]

    def _clicked(self, run: Run) -> None:
        button, check = self._payload.requested_action, self._payload.check_run
        if button is None:
            # GitHub's own "Re-run", on one check run or on all of them.
            self._command(run, "retry", (check.external_id or "::").split(":")[1] if check else "")
            return
        word, _, number = button.identifier.partition(":")
        if word in COMMANDS and number.isdecimal():
            self._command(run, word, "", round=int(number), via="button")

    def _command(self, run: Run, word: str, text: str, **details: Any) -> None:
        where = self._payload.number or run.thread
        actor, text = self._payload.sender.login, visible_text(text).strip()
        command = COMMANDS[word](at=self._at, key=self._key, actor=actor, where=where, text=text, **details)
        news: list[events.Event] = []
        if run.branch.pull and word in ("approve", "revise", "resume", "retry"):
            # News of a push or a change of base may still be on its way.
            pull = self._repo.pull(run.branch.pull)
            if run.ending and pull.state != "open":
                raise CannotStart("closed")
            news = [
                events.BranchMoved(at=self._at, head=pull.head.sha),
                events.Retargeted(at=self._at, target=pull.base.ref),
            ]
        self._runs.apply(run.id, *news, command)

    def _changed(self) -> None:
        run, payload = self._run, self._payload
        if run is None or run.ending or self._at < run.charter.started_at:
            return
        if payload.action in ("closed", "deleted", "transferred"):
            # Merging the pull request closes its issue too, and either event may come first.
            merged = run.branch.pull is not None and self._repo.pull(run.branch.pull).merged_at is not None
            self._runs.apply(run.id, events.Closed(at=self._at, number=payload.number, merged=merged))
        elif payload.pull_request and payload.number == run.branch.pull:
            if payload.action == "synchronize":
                self._runs.apply(run.id, events.BranchMoved(at=self._at, head=payload.pull_request.head.sha))
            else:
                self._runs.apply(
                    run.id, events.Retargeted(at=self._at, target=self._repo.pull(payload.number).base.ref)
                )


def _is_for_the_run(run: Run, review: Review, pull: Pull) -> bool:
    """A fork's reviews are for its author. So are those of a person's own work, once the run is over."""
    is_persons = run.ending and not run.branch.own and review.commit_id != run.branch.handed_over
    return run.branch.pull == pull.number and not is_persons


def _flows(catalog: Catalog) -> dict[str, Flow | str]:
    """Each flow, or why it can't run."""
    flows: dict[str, Flow | str] = {}
    for name in catalog.flow_names:
        try:
            flows[name] = catalog.flow(name)
        except DefinitionError as error:
            flows[name] = str(error)
    return flows
