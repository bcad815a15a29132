"""A run, an artifact or a month as a file. A page's address with no format offers the choice."""

import re
from datetime import UTC, datetime
from typing import Annotated, Any
from urllib.parse import quote, urlencode

from fastapi import APIRouter, Query
from fastapi.responses import Response

from flowkeeper.console.context import RequestContext, SignedIn
from flowkeeper.console.errors import HttpError
from flowkeeper.console.run_page.detail import detail_of
from flowkeeper.console.spending.months import Month
from flowkeeper.console.spending.overview import redacted_report
from flowkeeper.engine.run import Run
from flowkeeper.export.artifacts import artifact_source, latest_artifacts
from flowkeeper.export.converting import INSTALL, Busy, ExportError, NotInstalled, TooBig, convert
from flowkeeper.export.formats import FORMATS, SUFFIXES, Format, format_named
from flowkeeper.export.months import month_source
from flowkeeper.export.runs import run_source
from flowkeeper.export.source import Source
from flowkeeper.text.secrets import redact

pages, api = APIRouter(), APIRouter()
_STATUSES = {NotInstalled: 501, TooBig: 413, Busy: 503}
To = Annotated[str, Query(description=f"Required. One of: {SUFFIXES}.")]
_AS_A_FILE: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"description": "The file.", "content": {each.media_type: {} for each in FORMATS}}},
}


@api.get("/runs/{run_id}/export", **_AS_A_FILE)
def export_run(context: SignedIn, run_id: str, to: To = "", artifact: str = "") -> Response:
    """The whole run as a file, or only the `artifact` of that job or stage."""
    run = context.run(run_id)
    chosen = _chosen_format(context, to)
    return _download(context, _source(context, run, artifact), chosen)


@api.get("/spending/export", **_AS_A_FILE)
def export_month(context: SignedIn, to: To = "", month: str = "", repository: str = "") -> Response:
    """A month's report of spending as a file."""
    repos, chosen = context.repos(repository), _chosen_format(context, to)
    report = redacted_report(context, repos, _month(context, month))
    source = month_source(report, repos[0].name if repository else "", context.language)
    return _download(context, source, chosen)


@pages.get("/runs/{run_id}/export")
def run_page(context: SignedIn, run_id: str, to: str = "", artifact: str = "") -> Response:
    if to:
        return export_run(context, run_id, to, artifact)
    run = context.run(run_id)
    only = _source(context, run, artifact).name if artifact else ""
    query = {"artifact": artifact}
    shown = {"run": run, "detail": detail_of(context, run), "artifacts": latest_artifacts(run)}
    return _choices(context, "run.html", query, only=only, **shown)


@pages.get("/spending/export")
def month_page(context: SignedIn, to: str = "", month: str = "", repository: str = "") -> Response:
    if to:
        return export_month(context, to, month, repository)
    query = {"repository": repository and context.repo(repository).name, "month": _month(context, month)}
    return _choices(context, "month.html", query, **query)


def _choices(context: RequestContext, template: str, query: dict[str, str], /, **values: object) -> Response:
    kept = urlencode({name: value for name, value in query.items() if value})
    return context.page(f"downloads/{template}", query=kept, formats=FORMATS, install=INSTALL, **values)


def _month(context: RequestContext, text: str) -> str:
    return str(Month.read(text, datetime.now(UTC).date(), context.renderer))


def _source(context: RequestContext, run: Run, artifact: str) -> Source:
    with context.bot.database.reading() as connection:
        if not artifact:
            return run_source(connection, run, context.bot.known_secrets, context.language)
        if source := artifact_source(connection, run, artifact):
            return source
    raise HttpError(404, context.t("This run has no such artifact to export."))


def _chosen_format(context: RequestContext, to: str) -> Format:
    if found := format_named(to):
        return found
    raise HttpError(422, context.t("Give to= one of these formats: {formats}.", formats=SUFFIXES))


def _download(context: RequestContext, source: Source, to: Format) -> Response:
    secrets = context.bot.known_secrets
    try:
        content = convert(source, to, secrets, context.language)
    except ExportError as error:
        raise HttpError(_STATUSES.get(type(error), 500), redact(str(error), secrets)) from None
    name = source.file_name(to, secrets)
    in_ascii = re.sub(r"[^A-Za-z0-9.-]", "_", name)
    disposition = f"attachment; filename=\"{in_ascii}\"; filename*=UTF-8''{quote(name)}"
    return Response(content, media_type=to.media_type, headers={"content-disposition": disposition})
