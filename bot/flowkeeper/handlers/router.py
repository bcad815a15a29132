"""Acts on one stored delivery. Every step can be repeated, so a crash midway does no harm."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from flowkeeper.definitions.catalog import flows_in
from flowkeeper.engine import events
from flowkeeper.engine.run import Run
from flowkeeper.engine.spec import RunSpec
from flowkeeper.github.models import Issue, Pull, Review
from flowkeeper.handlers import commands, earlier_pulls, questions, start
from flowkeeper.handlers.context import EventContext
from flowkeeper.handlers.follow_ups import queue_follow_up
from flowkeeper.handlers.pull_requests import judge_head, start_on_opening
from flowkeeper.handlers.remembering import dismiss_own_approval, remember
from flowkeeper.handlers.validation import queue_validation
from flowkeeper.intake.commands import Mistake, Start, Steer, flow_of_label, parse
from flowkeeper.intake.deliveries import may_command
from flowkeeper.intake.near_misses import near_miss
from flowkeeper.intake.questions import asks_outright
from flowkeeper.runs.dry_run import dry_run
from flowkeeper.runs.refusals import REFUSALS, AlreadyActive, reply_to
from flowkeeper.runs.trigger import command_for

# Labels that are added together arrive as one event each.
SAME_ACT = timedelta(seconds=10)


def handle(context: EventContext) -> None:
    payload = context.payload
    with _answering_refusals(context):
        if payload.review:
            _take_review(context, payload.review)
        elif payload.comment:
            if questions.may_be_for_us(context, payload.comment) and context.from_writer:
                kind = "issues" if payload.issue else "pulls"
                _take_text(context, payload.comment.body, f"/{kind}/comments/{payload.comment.id}")
        elif payload.label and payload.subject:
            _take_label(context, payload.subject, payload.label.name)
        elif payload.subject:
            _update_run(context)
            if payload.pull_request:
                _check_pull(context, payload.pull_request)
        elif context.run and context.from_writer:
            _take_click(context, context.run)


def report_failure(context: EventContext, reason: str) -> None:
    """To whoever asked for something. Opening, closing or pushing asks for nothing."""
    payload = context.payload
    if payload.comment or payload.review or payload.label or not payload.subject:
        context.say("failed", reason)


@contextmanager
def _answering_refusals(context: EventContext) -> Iterator[None]:
    try:
        yield
    except REFUSALS as refusal:
        if not (isinstance(refusal, AlreadyActive) and _is_labelled_with(context, refusal.other.spec)):
            context.say(*reply_to(refusal))


def _is_labelled_with(context: EventContext, other: RunSpec) -> bool:
    is_same_person = other.starter == context.payload.sender.login
    return bool(context.payload.label) and is_same_person and context.at - other.started_at <= SAME_ACT


def _take_text(context: EventContext, text: str | None, react_at: str = "") -> None:
    if command := parse(text):
        _take_command(context, command, react_at)
        if isinstance(command, Steer) and asks_outright(text, context.repo.app.login):
            _take_command(context, questions.asked_in(context, text))
    elif (miss := near_miss(text, context.repo.app.login)) and (
        meant := miss.meant(context.trigger.enabled_flows)
    ):
        context.say("near_miss", meant)
    else:
        _take_command(context, questions.asked_in(context, text), react_at)


def _take_command(context: EventContext, command: Start | Steer | Mistake | None, react_at: str = "") -> None:
    if react_at and isinstance(command, Start | Steer):
        context.repo.acknowledge(react_at)
    match command:
        case Mistake():
            context.say("mistake", command.message)
        case Start():
            _start(context, command)
        case Steer():
            _steer(context, command)


def _take_label(context: EventContext, issue: Issue, label: str) -> None:
    if flow := flow_of_label(label):
        if context.from_writer:
            context.repo.acknowledge(f"/issues/{issue.number}")
            _start(context, Start(flow=flow), label)
    elif issue.state == "open" and context.known_config.launch_of_label(label) and context.from_writer:
        # Such a label means something of its own, so it stays on when the run ends.
        launch = context.trigger.catalog.config.launch_of_label(label)
        _take_command(context, command_for(launch) if launch else None, f"/issues/{issue.number}")


def _take_click(context: EventContext, run: Run) -> None:
    if run.plan.judges_change and run.ending and not context.payload.requested_action:
        # GitHub's own "Re-run".
        _start(context, Start(run.spec.flow.name), issue=context.repo.pull(run.thread))
    else:
        commands.take_click(context, run)


def _start(
    context: EventContext, command: Start, label: str | None = None, issue: Issue | None = None
) -> None:
    issue = issue or context.payload.subject
    if issue is None or context.runs.was_triggered(context.key):
        return
    spec = start.prepare(context, issue, command, label)
    if command.dry_run:
        context.reply(dry_run(context.settings, spec, context.runs.database))
    else:
        start.launch(context, spec)


def _steer(context: EventContext, command: Steer) -> None:
    if command.word == "help":
        context.say("help", flows_in(context.trigger.catalog, context.settings.runs_flow))
    elif command.word == "remember":
        remember(context, command.text)
    elif context.run is None:
        context.say("no_run")
    elif command.word == "export":
        link = f"{context.settings.base_url}/runs/{context.run.id}/export"
        context.say("export", link, bool(context.settings.public_url))
    elif command.word in ("status", "cancel") and not context.busy_with and context.judging:
        commands.take_comment(context, context.judging, command)
    elif successor := earlier_pulls.successor(context):
        context.say("taken_over", successor.thread)
    else:
        commands.take_comment(context, context.run, command)


def _take_review(context: EventContext, review: Review) -> None:
    run, pull = context.run, context.payload.pull_request
    if pull is None:
        return
    state = review.state.lower()
    is_for_us = run or may_command(review.body, context.repo.app.login)
    if context.payload.action == "submitted" and is_for_us and context.from_writer:
        with _answering_refusals(context):
            if not (run and commands.take_review(context, run, review, pull)):
                _take_text(context, review.body)
            elif not commands.command_for_run(review):
                _take_command(context, parse(review.body) or questions.asked_in(context, review.body))
    if state == "approved":
        dismiss_own_approval(context, review, pull)
    # After the answer, since the sweep that follows may dismiss this very review.
    if not (run and run.branch.pull == pull.number):
        return
    # An outsider's approval counts for nothing, so it is worth no sweep.
    if state == "dismissed" or (
        state == "approved" and (context.payload.sender.is_bot or context.from_writer)
    ):
        changed = events.ReviewsChanged(
            at=context.at, review=review.id, commit=review.commit_id, dismissed=state == "dismissed"
        )
        context.runs.apply(run.id, changed)


def _update_run(context: EventContext) -> None:
    run, payload = context.run, context.payload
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
            context.runs.apply(run.id, events.BranchMoved(at=context.at, head=payload.pull_request.head.sha))
        elif payload.action == "edited":
            target = context.repo.pull(payload.number).base.ref
            context.runs.apply(run.id, events.Retargeted(at=context.at, target=target))


def _check_pull(context: EventContext, pull: Pull) -> None:
    action = context.payload.action
    if action != "closed":
        judge_head(context, pull)
    elif (run := context.judging) and context.at >= run.spec.started_at:
        context.runs.apply(run.id, events.Closed(at=context.at, number=pull.number, merged=False))
    if action in ("synchronize", "reopened", "ready_for_review"):
        queue_follow_up(context, pull)
    if action in ("opened", "ready_for_review"):
        with _answering_refusals(context):
            start_on_opening(context, pull)
    if action in ("opened", "reopened", "synchronize"):
        queue_validation(context, pull)
