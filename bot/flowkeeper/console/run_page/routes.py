"""A run's page, its tabs, its stream and its downloads."""

from typing import Literal
from urllib.parse import quote, urlencode

from fastapi import APIRouter
from fastapi.responses import Response
from pydantic import PositiveInt
from sqlalchemy import func, select

from flowkeeper.console.live import live_parts
from flowkeeper.console.run_page.api import api
from flowkeeper.console.run_page.artifacts import artifact_of
from flowkeeper.console.run_page.diff import diff_of, patch_of
from flowkeeper.console.run_page.paging import Page
from flowkeeper.console.run_page.panels import LIVE_PARTS, Panel, context_for
from flowkeeper.console.visit import Visit, Visitor
from flowkeeper.engine.run import Run
from flowkeeper.store.tables import checkpoints, claims, runs

__all__ = ["api", "pages"]
pages = APIRouter(prefix="/runs/{run_id}")


@pages.get("")
def overview(visit: Visitor, run_id: str, stage: str = "") -> Response:
    return _page(visit, visit.run(run_id), "overview", stage)


@pages.get("/diff")
def diff(
    visit: Visitor, run_id: str, page: Page = 1, path: str = "", file: PositiveInt | None = None
) -> Response:
    run = visit.run(run_id)
    found = diff_of(visit, run, page, path, file)
    return _page(visit, run, "diff", found.tree, diff=found, path=path, alone=bool(file))


@pages.get("/diff.patch")
def patch(visit: Visitor, run_id: str) -> Response:
    run = visit.run(run_id)
    return _download(patch_of(visit, run), f"{run.id}.patch")


@pages.get("/artifacts")
def artifacts(visit: Visitor, run_id: str) -> Response:
    return _page(visit, visit.run(run_id), "artifacts")


@pages.get("/artifacts/{job}")
def artifact(
    visit: Visitor, run_id: str, job: str, view: Literal["rendered", "raw", "file"] = "rendered"
) -> Response:
    run = visit.run(run_id)
    found = artifact_of(visit, run, job)
    if view == "file":
        return _download(found.text.encode(), found.name)
    return _page(visit, run, "artifact", artifact=found, raw=view == "raw" or found.kind == "patch")


@pages.get("/transcripts")
def transcripts(visit: Visitor, run_id: str) -> Response:
    return _page(visit, visit.run(run_id), "transcripts")


@pages.get("/transcripts/{job}")
def transcript(visit: Visitor, run_id: str, job: str, page: Page = 1) -> Response:
    return _page(visit, visit.run(run_id), "transcript", job, page)


@pages.get("/proof")
def proof(visit: Visitor, run_id: str) -> Response:
    return _page(visit, visit.run(run_id), "proof")


@pages.get("/task")
def task(visit: Visitor, run_id: str) -> Response:
    return _page(visit, visit.run(run_id), "task")


@pages.get("/audit")
def audit(visit: Visitor, run_id: str) -> Response:
    return _page(visit, visit.run(run_id), "audit")


@pages.get("/live")
def live(visit: Visitor, run_id: str, panel: Panel = "overview", name: str = "", page: Page = 1) -> Response:
    visit.run(run_id)

    def parts(now: Visit) -> dict[str, str]:
        context = context_for(now, now.run(run_id), panel, name, page)
        return {
            f"run-{part}": now.look.html(f"run_page/{part}.html", viewer=now.viewer, **context)
            for part in ("head", *LIVE_PARTS.get(panel, (panel,)))
        }

    return live_parts(visit, lambda now: _stamp(now, run_id), parts)


def _stamp(visit: Visit, run_id: str) -> object:
    """Neither an agent's activity nor its checkpoint changes the run's own version."""
    activity = select(func.sum(claims.c.updated_at)).where(claims.c.run_id == run_id)
    saved = select(func.sum(func.length(checkpoints.c.conversation))).where(checkpoints.c.run_id == run_id)
    stamp = select(runs.c.version, activity.scalar_subquery(), saved.scalar_subquery())
    with visit.bot.database.reading() as connection:
        return connection.execute(stamp.where(runs.c.id == run_id)).first()


def _page(visit: Visit, run: Run, panel: Panel, name: str = "", page: Page = 1, **more: object) -> Response:
    stream = f"/runs/{run.id}/live?{urlencode({'panel': panel, 'name': name, 'page': page})}"
    return visit.page(
        "run_page/page.html", stream=stream, **context_for(visit, run, panel, name, page), **more
    )


def _download(content: bytes, name: str) -> Response:
    headers = {"content-disposition": f"attachment; filename*=UTF-8''{quote(name)}"}
    return Response(content, media_type="text/plain", headers=headers)
