"""A run, an artifact or a month as a file. A page's address with no format offers the choice."""

from datetime import UTC, datetime
from urllib.parse import urlencode

from fastapi import APIRouter
from fastapi.responses import Response

from flowkeeper.console.downloads.sending import AS_A_FILE, To, chosen_format, download
from flowkeeper.console.spending.months import Month
from flowkeeper.console.spending.overview import redacted_report
from flowkeeper.console.trouble import Trouble
from flowkeeper.console.visit import Visit, Visitor
from flowkeeper.engine.run import Run
from flowkeeper.export.artifacts import artifact_source, latest_artifacts
from flowkeeper.export.converting import INSTALL
from flowkeeper.export.formats import FORMATS
from flowkeeper.export.months import month_source
from flowkeeper.export.runs import run_source
from flowkeeper.export.source import Source

pages, api = APIRouter(), APIRouter()


@api.get("/runs/{run_id}/export", **AS_A_FILE)
def export_run(visit: Visitor, run_id: str, to: To = "", artifact: str = "") -> Response:
    """The whole run as a file, or only the `artifact` of that job or stage."""
    run = visit.run(run_id)
    chosen = chosen_format(visit, to)
    return download(visit, _source(visit, run, artifact), chosen)


@api.get("/spending/export", **AS_A_FILE)
def export_month(visit: Visitor, to: To = "", month: str = "", repository: str = "") -> Response:
    """A month's report of spending as a file."""
    places, chosen = visit.places(repository), chosen_format(visit, to)
    report = redacted_report(visit, places, _month(visit, month))
    source = month_source(report, places[0].name if repository else "", visit.look.language)
    return download(visit, source, chosen)


@pages.get("/runs/{run_id}/export")
def run_page(visit: Visitor, run_id: str, to: str = "", artifact: str = "") -> Response:
    if to:
        return export_run(visit, run_id, to, artifact)
    run = visit.run(run_id)
    only = _source(visit, run, artifact).name if artifact else ""
    query = {"artifact": artifact}
    return _choices(visit, "run.html", query, run=run, only=only, artifacts=latest_artifacts(run))


@pages.get("/spending/export")
def month_page(visit: Visitor, to: str = "", month: str = "", repository: str = "") -> Response:
    if to:
        return export_month(visit, to, month, repository)
    query = {"repository": repository and visit.place(repository).name, "month": _month(visit, month)}
    return _choices(visit, "month.html", query, **query)


def _choices(visit: Visit, template: str, query: dict[str, str], /, **context: object) -> Response:
    kept = urlencode({name: value for name, value in query.items() if value})
    return visit.page(f"downloads/{template}", query=kept, formats=FORMATS, install=INSTALL, **context)


def _month(visit: Visit, text: str) -> str:
    return str(Month.read(text, datetime.now(UTC).date(), visit.look))


def _source(visit: Visit, run: Run, artifact: str) -> Source:
    with visit.bot.database.reading() as connection:
        if not artifact:
            return run_source(connection, run, visit.bot.known_secrets, visit.look.language)
        if source := artifact_source(connection, run, artifact):
            return source
    raise Trouble(404, visit.t("This run has no such artifact to export."))
