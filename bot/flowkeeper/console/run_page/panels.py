"""What each tab of the page is given, and which of its parts are kept up to date."""

from typing import Literal

from flowkeeper.console.context import RequestContext
from flowkeeper.console.delays import delays
from flowkeeper.console.errors import HttpError
from flowkeeper.console.run_page.artifacts import artifacts_of
from flowkeeper.console.run_page.detail import RunDetail, asked, detail_of, own_headline, words_for
from flowkeeper.console.run_page.graph import graph_of
from flowkeeper.console.run_page.paging import Page
from flowkeeper.console.run_page.round_summary import round_summary
from flowkeeper.console.run_page.transcripts import transcript_of, transcripts_of
from flowkeeper.engine.run import Run
from flowkeeper.export import audit_trail
from flowkeeper.publish.i18n import phrases
from flowkeeper.store import audit
from flowkeeper.text.markdown import fit
from flowkeeper.text.secrets import redact

Panel = Literal[
    "overview", "diff", "artifacts", "artifact", "transcripts", "transcript", "proof", "task", "audit"
]
# Each is a template, and an element's id. A diff and an artifact are large, and are sent once.
LIVE_PARTS: dict[Panel, tuple[str, ...]] = {
    "overview": ("figures", "now", "activity", "controls", "asked", "graph", "stage"),
    "diff": ("outdated",),
    "artifact": (),
}
MAX_EXCERPT_BYTES = 40_000


def values_for(context: RequestContext, run: Run, panel: Panel, name: str, page: Page) -> dict[str, object]:
    """`name` is the overview's stage, a transcript's job, or the tree that a diff was made of."""
    detail = detail_of(context, run)
    values: dict[str, object] = {
        "run": run,
        "detail": detail,
        "words": words_for(context, run),
        "delays": delays(context, run.id),
        "panel": panel,
        "name": name,
        "home": f"/runs/{run.id}",
        "titles": {stage.id: stage.title for stage in detail.stages},
    }
    match panel:
        case "overview":
            values |= _overview(context, run, detail, name)
        case "artifacts" | "artifact":
            values["artifacts"] = artifacts_of(context, run)
        case "transcripts":
            values["transcripts"] = transcripts_of(context, run)
        case "transcript":
            values["transcript"] = transcript_of(context, run, name, page)
        case "audit":
            with context.bot.database.reading() as connection:
                entries, said = audit.of_run(connection, run.id), phrases(context.language)
            values["entries"] = [
                (each, audit_trail.action_of(each, said), audit_trail.detail_of(each, said))
                for each in entries
            ]
    return values


def _overview(context: RequestContext, run: Run, detail: RunDetail, name: str) -> dict[str, object]:
    wanted = name or run.current or run.plan.stages[0].id
    chosen = next((stage for stage in detail.stages if stage.id == wanted), None)
    if chosen is None:
        raise HttpError(404, context.t("This run has no such stage."))
    notice, secrets = asked(run), context.bot.known_secrets
    question = redact(notice.text, secrets) if notice else ""
    # An earlier stage may have written what is asked about.
    names = {each.job: each.name for each in artifacts_of(context, run)} if notice and notice.source else {}
    written = redact(run.stages[chosen.id].artifact, secrets) if chosen.artifact else ""
    cut = context.t("*Only its beginning is shown here.*")
    return {
        "graph": graph_of(detail.stages),
        "chosen": chosen,
        "own_headline": own_headline(context, run, detail),
        "asked": notice,
        "round_summary": round_summary(context, run),
        "asked_name": notice and names.get(notice.source),
        "asked_text": fit(question, MAX_EXCERPT_BYTES, cut),
        # At its gate, it is shown once.
        "written": fit(written, MAX_EXCERPT_BYTES, cut) if written != question else "",
    }
