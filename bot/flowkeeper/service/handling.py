"""Acts on one stored delivery. Every step can be repeated, so a crash midway does no harm."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from typing import Any

from flowkeeper.engine import events
from flowkeeper.engine.charter import Charter
from flowkeeper.engine.run import Run
from flowkeeper.github.budget import giving_way
from flowkeeper.github.models import Issue, Pull, Review
from flowkeeper.intake.commands import Mistake, Start, Steer, flow_of_label, parse
from flowkeeper.intake.deliveries import Delivery
from flowkeeper.service import launching
from flowkeeper.service.act import Act
from flowkeeper.service.commanding import Commander
from flowkeeper.service.github_home import GitHubHome
from flowkeeper.service.opened_pulls import judge_head, start_on_opening
from flowkeeper.service.previewing import dry_run
from flowkeeper.service.refusals import REFUSALS, reply_to
from flowkeeper.service.runs import AlreadyActive, Runs
from flowkeeper.service.starting import command_for, flows_in
from flowkeeper.service.validating import validate_pull
from flowkeeper.settings import Settings

# Labels that are added together arrive as one event each.
SAME_ACT = timedelta(seconds=10)


class Handler:
    def __init__(
        self, settings: Settings, runs: Runs, home: GitHubHome, delivery: Delivery, secrets: list[str]
    ) -> None:
        self._act, self._payload = Act(settings, runs, home, delivery, secrets), delivery.payload

    def handle(self) -> None:
        act, payload = self._act, self._payload
        with self._answering_refusals():
            if payload.review:
                self._reviewed(payload.review)
            elif payload.comment:
                if act.from_writer:
                    kind = "issues/comments" if payload.issue else "pulls/comments"
                    self._commanded(parse(payload.comment.body), kind, payload.comment.id)
            elif payload.label and payload.subject:
                self._labelled(payload.subject, payload.label.name)
            elif payload.subject:
                self._changed()
                if payload.pull_request:
                    self._look_at(payload.pull_request)
            elif act.run and act.from_writer:
                self._clicked(act.run)

    def report_failure(self, reason: str) -> None:
        """To whoever asked for something. Opening, closing or pushing asks for nothing."""
        payload = self._payload
        if payload.comment or payload.review or payload.label or not payload.subject:
            self._act.say("failed", reason)

    @contextmanager
    def _answering_refusals(self) -> Iterator[None]:
        try:
            yield
        except REFUSALS as refusal:
            if not (isinstance(refusal, AlreadyActive) and self._is_labelled_with(refusal.other.charter)):
                self._act.say(*reply_to(refusal))

    def _is_labelled_with(self, other: Charter) -> bool:
        is_same_person = other.starter == self._payload.sender.login
        return bool(self._payload.label) and is_same_person and self._act.at - other.started_at <= SAME_ACT

    def _commanded(self, command: Start | Steer | Mistake | None, kind: Any = None, target: int = 0) -> None:
        if isinstance(command, Mistake):
            self._act.say("mistake", command.message)
        elif command:
            with self._act.repo.acknowledging(kind, target) if kind else nullcontext():
                if isinstance(command, Start):
                    self._start(command)
                else:
                    self._steer(command)

    def _labelled(self, issue: Issue, label: str) -> None:
        act = self._act
        if flow := flow_of_label(label):
            if act.from_writer:
                with act.repo.acknowledging("issues", issue.number):
                    self._start(Start(flow=flow), label)
        elif issue.state == "open" and act.known_config.launch_of_label(label) and act.from_writer:
            # Such a label means something of its own, so it stays on when the run ends.
            launch = act.starter.catalog()[0].config.launch_of_label(label)
            self._commanded(command_for(launch) if launch else None, "issues", issue.number)

    def _clicked(self, run: Run) -> None:
        act = self._act
        if run.plan.judges_change and run.ending and not self._payload.requested_action:
            # GitHub's own "Re-run".
            self._start(Start(run.charter.flow.name), issue=act.repo.pull(run.thread))
        else:
            Commander(act, run).take_click()

    def _start(self, command: Start, label: str | None = None, issue: Issue | None = None) -> None:
        act, issue = self._act, issue or self._payload.subject
        if issue is None or act.runs.was_triggered(act.key):
            return
        prepared = launching.prepare(act, issue, command, label)
        if command.dry_run:
            act.reply(dry_run(act.settings, prepared.charter, act.runs.database))
        else:
            launching.launch(act, prepared)

    def _steer(self, command: Steer) -> None:
        act = self._act
        if command.word == "help":
            act.say("help", flows_in(act.starter.catalog()[0]))
        elif act.run is None:
            act.say("no_run")
        elif command.word == "export":
            link = f"{act.settings.base_url}/runs/{act.run.id}/export"
            act.say("export", link, bool(act.settings.public_url))
        elif command.word in ("status", "cancel") and not act.busy_with and act.judging:
            Commander(act, act.judging).steer(command)
        else:
            Commander(act, act.run).steer(command)

    def _reviewed(self, review: Review) -> None:
        act, run, pull = self._act, self._act.run, self._payload.pull_request
        if pull is None:
            return
        command, state = parse(review.body), review.state.lower()
        if self._payload.action == "submitted" and (run or command) and act.from_writer:
            with self._answering_refusals():
                if not (run and Commander(act, run).take_review(review, pull)):
                    self._commanded(command)
        # After the answer, since the sweep that follows may dismiss this very review.
        if run and run.branch.pull == pull.number and state in ("approved", "dismissed"):
            changed = events.ReviewsChanged(
                at=act.at, review=review.id, commit=review.commit_id, dismissed=state == "dismissed"
            )
            act.runs.apply(run.id, changed)

    def _changed(self) -> None:
        act, run, payload = self._act, self._act.run, self._payload
        if run and run.ending and payload.pull_request and payload.pull_request.merged_at:
            act.runs.note_merge(act.repo.id, payload.number)
        if run is None or run is not act.busy_with or act.at < run.charter.started_at:
            return
        if payload.action in ("closed", "deleted", "transferred"):
            # Merging the pull request closes its issue too, and either event may come first.
            merged = run.branch.pull is not None and act.repo.pull(run.branch.pull).merged_at is not None
            act.runs.apply(run.id, events.Closed(at=act.at, number=payload.number, merged=merged))
        elif payload.pull_request and payload.number == run.branch.pull:
            if payload.action == "synchronize":
                act.runs.apply(run.id, events.BranchMoved(at=act.at, head=payload.pull_request.head.sha))
            elif payload.action == "edited":
                target = act.repo.pull(payload.number).base.ref
                act.runs.apply(run.id, events.Retargeted(at=act.at, target=target))

    def _look_at(self, pull: Pull) -> None:
        action = self._payload.action
        if not self._act.repo.app.serves(self._payload.repository.full_name.partition("/")[0]):
            return
        if action != "closed":
            judge_head(self._act, pull)
        elif (run := self._act.judging) and self._act.at >= run.charter.started_at:
            self._act.runs.apply(run.id, events.Closed(at=self._act.at, number=pull.number, merged=False))
        if action in ("opened", "ready_for_review"):
            with self._answering_refusals():
                start_on_opening(self._act, pull)
        if action in ("opened", "reopened", "synchronize"):
            # Anyone can push to a fork without end, and would use up what gates and replies need.
            with giving_way("urgent" if pull.is_from(self._act.repo.id) else "progress"):
                validate_pull(self._act, pull)
