"""Which of a review's findings a thread is about. A comment can be edited, so its text is never read."""

from flowkeeper.engine.run import Run
from flowkeeper.handlers.context import EventContext
from flowkeeper.runs.fixing import ReviewFinding
from flowkeeper.runs.refusals import CannotStart
from flowkeeper.store.writes import Writes


def finding_of(context: EventContext) -> ReviewFinding | None:
    """None outside a thread that our review began. Raises CannotStart when it can't be told which it is."""
    thread, number = context.review_thread, context.payload.number
    comments = context.repo.review_comments(number) if thread else []
    first = next((each for each in comments if each.id == thread), None)
    if first is None or first.author != context.repo.app.login:
        return None
    posted, path, line = first.pull_request_review_id, first.path, first.original_line
    on_line = sorted(
        each.id
        for each in comments
        if (each.pull_request_review_id, each.path, each.original_line) == (posted, path, line)
        and not each.in_reply_to_id
    )
    for run in context.runs.all_about(context.repo.id, number):
        if run.check_results.findings and posted in _reviews_of(context, run):
            kept = run.check_results.findings.kept
            found = [each for each in kept if each.located and (each.path, each.last) == (path, line)]
            if len(found) == len(on_line):
                return ReviewFinding(run, found[on_line.index(first.id)])
    raise CannotStart("unknown_finding")


def _reviews_of(context: EventContext, run: Run) -> set[int]:
    records = Writes(context.runs.database, run.id).records
    return {record.id for key, record in records.items() if key.endswith("-review") and record.id}
