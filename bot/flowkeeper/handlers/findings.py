"""Which of a review's findings a thread is about. A comment can be edited, so only its marker is read."""

from flowkeeper.engine.checks.follow_ups import finding_id
from flowkeeper.engine.run import Run
from flowkeeper.handlers.context import EventContext
from flowkeeper.publish.review_threads import finding_in
from flowkeeper.runs.fixing import ReviewFinding
from flowkeeper.runs.refusals import CannotStart
from flowkeeper.store.writes import Writes


def finding_of(context: EventContext) -> ReviewFinding | None:
    """None outside a thread that our review began. Raises CannotStart when it can't be told which it is."""
    thread = context.review_thread
    comments = context.repo.review_comments(context.payload.number) if thread else []
    first = next((each for each in comments if each.id == thread), None)
    if first is None or first.author != context.repo.app.login:
        return None
    name = finding_in(first.body or "") or ""
    stored = context.runs.get(name.rpartition("-")[0])
    # An edited marker could name a run of any repository.
    if stored and first.pull_request_review_id in _reviews_of(context, stored.run):
        found = stored.run.check_results.findings
        for index, each in enumerate(found.kept if found else []):
            if (finding_id(stored.run, index), each.path, each.last) == (
                name,
                first.path,
                first.original_line,
            ):
                return ReviewFinding(stored.run, each)
    raise CannotStart("unknown_finding")


def _reviews_of(context: EventContext, run: Run) -> set[int]:
    records = Writes(context.runs.database, run.id).records
    return {record.id for key, record in records.items() if key.endswith("-review") and record.id}
