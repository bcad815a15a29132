"""Acts on one stored delivery. Every step can be repeated, so a crash midway does no harm."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from flowkeeper.definitions.catalog import flows_in
from flowkeeper.engine import events
from flowkeeper.engine.run import Run
from flowkeeper.engine.spec import RunSpec
from flowkeeper.github.models import Issue, Pull, Review
from flowkeeper.github.throttle import request_priority
from flowkeeper.handlers import commands, start
from flowkeeper.handlers.context import EventContext
from flowkeeper.handlers.pull_requests import judge_head, start_on_opening
from flowkeeper.handlers.validation import queue_validation
from flowkeeper.intake.commands import Mistake, Start, Steer, flow_of_label, parse
from flowkeeper.runs.dry_run import dry_run
from flowkeeper.runs.refusals import REFUSALS, AlreadyActive, reply_to
from flowkeeper.runs.trigger import command_for

# Labels that are added together arrive as one event each.
SAME_ACT = timedelta(seconds=10)


class Router:
    def __init__(self, context: EventContext) -> None:
        self._context, self._payload = context, context.payload

    @request_priority("command")
    def handle(self) -> None:
        context, payload = self._context, self._payload
        with self._answering_refusals():
            if payload.review:
                self._reviewed(payload.review)
            elif payload.comment:
                if context.from_writer:
                    kind = "issues" if payload.issue else "pulls"
                    self._commanded(parse(payload.comment.body), f"/{kind}/comments/{payload.comment.id}")
            elif payload.label and payload.subject:
                self._labelled(payload.subject, payload.label.name)
            elif payload.subject:
                self._changed()
                if payload.pull_request:
                    self._look_at(payload.pull_request)
            elif context.run and context.from_writer:
                self._clicked(context.run)

    def report_failure(self, reason: str) -> None:
        """To whoever asked for something. Opening, closing or pushing asks for nothing."""
        payload = self._payload
        if payload.comment or payload.review or payload.label or not payload.subject:
            self._context.say("failed", reason)

    @contextmanager
    def _answering_refusals(self) -> Iterator[None]:
        try:
            yield
        except REFUSALS as refusal:
            if not (isinstance(refusal, AlreadyActive) and self._is_labelled_with(refusal.other.spec)):
                self._context.say(*reply_to(refusal))

    def _is_labelled_with(self, other: RunSpec) -> bool:
        is_same_person = other.starter == self._payload.sender.login
        return (
            bool(self._payload.label) and is_same_person and self._context.at - other.started_at <= SAME_ACT
        )

    def _commanded(self, command: Start | Steer | Mistake | None, react_at: str = "") -> None:
        if react_at and isinstance(command, Start | Steer):
            self._context.repo.acknowledge(react_at)
        match command:
            case Mistake():
                self._context.say("mistake", command.message)
            case Start():
                self._start(command)
            case Steer():
                self._steer(command)

    def _labelled(self, issue: Issue, label: str) -> None:
        context = self._context
        if flow := flow_of_label(label):
            if context.from_writer:
                context.repo.acknowledge(f"/issues/{issue.number}")
                self._start(Start(flow=flow), label)
        elif issue.state == "open" and context.known_config.launch_of_label(label) and context.from_writer:
            # Such a label means something of its own, so it stays on when the run ends.
            launch = context.trigger.catalog.config.launch_of_label(label)
            self._commanded(command_for(launch) if launch else None, f"/issues/{issue.number}")

    def _clicked(self, run: Run) -> None:
        context = self._context
        if run.plan.judges_change and run.ending and not self._payload.requested_action:
            # GitHub's own "Re-run".
            self._start(Start(run.spec.flow.name), issue=context.repo.pull(run.thread))
        else:
            commands.take_click(context, run)

    def _start(self, command: Start, label: str | None = None, issue: Issue | None = None) -> None:
        context, issue = self._context, issue or self._payload.subject
        if issue is None or context.runs.was_triggered(context.key):
            return
        spec = start.prepare(context, issue, command, label)
        if command.dry_run:
            context.reply(dry_run(context.settings, spec, context.runs.database))
        else:
            start.launch(context, spec)

    def _steer(self, command: Steer) -> None:
        context = self._context
        if command.word == "help":
            context.say("help", flows_in(context.trigger.catalog))
        elif context.run is None:
            context.say("no_run")
        elif command.word == "export":
            link = f"{context.settings.base_url}/runs/{context.run.id}/export"
            context.say("export", link, bool(context.settings.public_url))
        elif command.word in ("status", "cancel") and not context.busy_with and context.judging:
            commands.take_comment(context, context.judging, command)
        else:
            commands.take_comment(context, context.run, command)

    def _reviewed(self, review: Review) -> None:
        context, run, pull = self._context, self._context.run, self._payload.pull_request
        if pull is None:
            return
        command, state = parse(review.body), review.state.lower()
        if self._payload.action == "submitted" and (run or command) and context.from_writer:
            with self._answering_refusals():
                if not (run and commands.take_review(context, run, review, pull)):
                    self._commanded(command)
        # After the answer, since the sweep that follows may dismiss this very review.
        if run and run.branch.pull == pull.number and state in ("approved", "dismissed"):
            changed = events.ReviewsChanged(
                at=context.at, review=review.id, commit=review.commit_id, dismissed=state == "dismissed"
            )
            context.runs.apply(run.id, changed)

    def _changed(self) -> None:
        context, run, payload = self._context, self._context.run, self._payload
        if run and run.ending and payload.pull_request and payload.pull_request.merged_at:
            context.runs.note_merge(context.repo.id, payload.number)
        if run is None or run is not context.busy_with or context.at < run.spec.started_at:
            return
        if payload.action in ("closed", "deleted", "transferred"):
            # Merging the pull request closes its issue too, and either event may come first.
            merged = run.branch.pull is not None and context.repo.pull(run.branch.pull).merged_at is not None
            context.runs.apply(run.id, events.Closed(at=context.at, number=payload.number, merged=merged))
        elif payload.pull_request and payload.number == run.branch.pull:
            if payload.action == "synchronize":
                context.runs.apply(
                    run.id, events.BranchMoved(at=context.at, head=payload.pull_request.head.sha)
                )
            elif payload.action == "edited":
                target = context.repo.pull(payload.number).base.ref
                context.runs.apply(run.id, events.Retargeted(at=context.at, target=target))

    def _look_at(self, pull: Pull) -> None:
        action = self._payload.action
        if not self._context.repo.app.serves(self._payload.repository.full_name.partition("/")[0]):
            return
        if action != "closed":
            judge_head(self._context, pull)
        elif (run := self._context.judging) and self._context.at >= run.spec.started_at:
            self._context.runs.apply(
                run.id, events.Closed(at=self._context.at, number=pull.number, merged=False)
            )
        if action in ("opened", "ready_for_review"):
            with self._answering_refusals():
                start_on_opening(self._context, pull)
        if action in ("opened", "reopened", "synchronize"):
            queue_validation(self._context, pull)
