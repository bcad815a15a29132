"""Turns a writer's words, reviews and clicks into commands for a run."""

from typing import Any

from flowkeeper.definitions.flow import ASK
from flowkeeper.engine import events
from flowkeeper.engine.decide import decide
from flowkeeper.engine.run import Run
from flowkeeper.github.models import Pull, Review, ReviewComment
from flowkeeper.handlers import permissions
from flowkeeper.handlers.context import EventContext, key_of
from flowkeeper.intake.commands import Mistake, Start, Steer, parse
from flowkeeper.runs.refusals import CannotStart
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


def take_comment(context: EventContext, run: Run, command: Steer) -> None:
    payload = context.payload
    if command.word == "revise":
        _apply(context, run, "revise", command.text, threads=_threads(context))
    else:
        comment = payload.comment.id if payload.comment and payload.issue else None
        _apply(context, run, command.word, command.text, comment=comment)


def take_review(context: EventContext, run: Run, review: Review, pull: Pull) -> bool:
    """False when the review is no answer to the run, and its text counts as a comment's would."""
    state, command = review.state.lower(), command_for_run(review)
    word = command.word if isinstance(command, Steer) else None
    if isinstance(command, Start) or word not in (None, "approve", "revise", "note"):
        return False
    is_at_gate = run.round is not None and run.round.kind == "gate"
    if not (command or run.plan.changes_code or is_at_gate):
        # People go on reviewing a pull request while a flow reads it.
        return False
    if state == "changes_requested":
        if command or _is_for_the_run(run, review, pull):
            _request_changes(context, run, review.body or "")
        return True
    if word != "approve" and (state != "approved" or command or run.branch.pull != pull.number):
        return False
    # The dismissal may have been delivered first.
    dismissed = context.repo.review(pull.number, review.id).state == "DISMISSED"
    is_command = word == "approve" and review.commit_id == pull.head.sha and not dismissed
    text = command.text if isinstance(command, Steer) else review.body or ""
    via = "command" if is_command else "review"
    _apply(
        context, run, "approve", text, via=via, review=review.id, commit=review.commit_id, dismissed=dismissed
    )
    return True


def command_for_run(review: Review) -> Start | Steer | Mistake | None:
    """A question or a rule is dealt with apart from the run, and leaves the review's verdict standing."""
    command = parse(review.body)
    is_rule = isinstance(command, Steer) and command.word == "remember"
    return None if is_rule or _asks(command) else command


def _request_changes(context: EventContext, run: Run, body: str) -> None:
    threads = _threads(context)
    only_asks = _asks(parse(body)) and body.lstrip().lower().startswith("/flow") and not threads
    if not only_asks:
        _apply(context, run, "revise", body, review=True, threads=threads)


def is_feedback(run: Run, review: Review, pull: Pull) -> bool:
    """Whether the run's agents get the review's words and its inline comments, as a request for changes."""
    command = command_for_run(review)
    if run.ending and not run.can_follow_up:
        return False
    if command:
        return isinstance(command, Steer) and command.word == "revise"
    # The review may have been handled already, and have taken the run away from its gate.
    is_heard = key_of("pull_request_review", run.spec.subject.repository_id, review.id) in run.seen
    takes_reviews = is_heard or run.plan.changes_code or (run.round is not None and run.round.kind == "gate")
    return (
        review.state.lower() == "changes_requested" and takes_reviews and _is_for_the_run(run, review, pull)
    )


def take_click(context: EventContext, run: Run) -> None:
    button, check = context.payload.requested_action, context.payload.check_run
    if button is None:
        # GitHub's own "Re-run", on one check run or on all of them.
        _apply(context, run, "retry", (check.external_id or "::").split(":")[1] if check else "")
        return
    word, _, number = button.identifier.partition(":")
    if word in COMMANDS and number.isdecimal():
        _apply(context, run, word, "", round=int(number), via="button")


def _threads(context: EventContext) -> list[events.Thread]:
    payload = context.payload
    comments: list[ReviewComment] = []
    if payload.review:
        on_pull = context.repo.review_comments(payload.number)
        in_review = (each for each in on_pull if each.pull_request_review_id == payload.review.id)
        comments = [each for each in in_review if not _asks(parse(each.body))]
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


def _asks(command: Start | Steer | Mistake | None) -> bool:
    return isinstance(command, Start) and command.flow == ASK


def _apply(context: EventContext, run: Run, word: str, text: str, **details: Any) -> None:
    news, command = events_for(context, run, word, text, **details)
    context.runs.apply(run.id, *news, command)


def events_for(
    context: EventContext, run: Run, word: str, text: str, **details: Any
) -> tuple[list[events.Event], events.Command]:
    """What the run must hear first, and the command. Raises CannotStart or DefinitionError."""
    where, actor = context.payload.number or run.thread, context.payload.sender.login
    details |= {"where": where, "thread": context.review_thread, "text": visible_text(text).strip()}
    command = COMMANDS[word](at=context.at, key=context.key, actor=actor, **details)
    news: list[events.Event] = []
    if run.branch.pull and word in ("approve", "revise", "resume", "retry"):
        # News of a push or a change of base may still be on its way.
        pull = context.repo.pull(run.branch.pull)
        if run.ending and pull.state != "open":
            raise CannotStart("closed")
        news = [
            events.BranchMoved(at=context.at, head=pull.head.sha),
            events.Retargeted(at=context.at, target=pull.base.ref),
        ]
    if run.ending and not decide(run, command).run.ending:
        permissions.check_starter(context, run.spec.flow.name)
    return news, permissions.with_teams(context, run, command)


def _is_for_the_run(run: Run, review: Review, pull: Pull) -> bool:
    """A fork's reviews are for its author. So are those of a person's own work, once the run is over."""
    is_persons = run.ending and not run.branch.own and review.commit_id != run.branch.handed_over
    return run.branch.pull == pull.number and not is_persons
