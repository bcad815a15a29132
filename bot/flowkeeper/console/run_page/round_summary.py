"""What the run's comments say beside a question: what has changed, and which notes no agent will get."""

from markupsafe import Markup

from flowkeeper.console.context import RequestContext
from flowkeeper.console.run_page.detail import words_for
from flowkeeper.engine.gates import notes
from flowkeeper.engine.run import Run
from flowkeeper.engine.versions import Changes


def round_summary(context: RequestContext, run: Run) -> Markup:
    changes, url = _changes(run), ""
    if changes and changes.source:
        url = context.bot.publishing.view(run).links.artifact(changes.source)
    unread = notes.remarks(notes.unread(run)) if run.round else []
    return words_for(context, run).html("rounds", "beside_question", changes, url, unread, run.round)


def _changes(run: Run) -> Changes | None:
    if run.round:
        return next(each.changes for each in reversed(run.notices) if each.round)
    if run.ending == "done":
        return next((each.changes for each in reversed(run.notices) if each.kind == "ended"), None)
    return None
