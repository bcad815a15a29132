"""A run's page, its tabs, its stream and its downloads, and the same as JSON."""

from typing import Any, Literal
from urllib.parse import quote, urlencode

from fastapi import APIRouter
from fastapi.responses import Response
from pydantic import PositiveInt
from sqlalchemy import Select, func, select

from flowkeeper.console.context import RequestContext, SignedIn
from flowkeeper.console.delays import delays
from flowkeeper.console.live import live_parts
from flowkeeper.console.run_page.artifacts import Artifact, ArtifactSummary, artifact_of, artifacts_of
from flowkeeper.console.run_page.detail import RunDetail, detail_of
from flowkeeper.console.run_page.diff import Diff, diff_of, patch_of
from flowkeeper.console.run_page.paging import Page
from flowkeeper.console.run_page.panels import LIVE_PARTS, Panel, values_for
from flowkeeper.console.run_page.transcripts import (
    Transcript,
    TranscriptSummary,
    transcript_of,
    transcripts_of,
)
from flowkeeper.engine.run import Run
from flowkeeper.store import audit
from flowkeeper.store.tables import checkpoints, claims, runs
from flowkeeper.text.visible import reveal

api = APIRouter(prefix="/runs/{run_id}")
pages = APIRouter(prefix="/runs/{run_id}")


@api.get("")
def get_run(context: SignedIn, run_id: str) -> RunDetail:
    """A run: what it waits for, its stages, jobs, cost, proof, task and notes."""
    return detail_of(context, context.run(run_id))


@api.get("/artifacts")
def list_artifacts(context: SignedIn, run_id: str) -> list[ArtifactSummary]:
    """The artifacts of every attempt, without their text."""
    return artifacts_of(context, context.run(run_id))


@api.get("/artifacts/{job}")
def get_artifact(context: SignedIn, run_id: str, job: str) -> Artifact:
    """One artifact, whole."""
    return artifact_of(context, context.run(run_id), job)


@api.get("/transcripts")
def list_transcripts(context: SignedIn, run_id: str) -> list[TranscriptSummary]:
    """Every agent's job, and whether its conversation can be read."""
    return transcripts_of(context, context.run(run_id))


@api.get("/transcripts/{job}")
def get_transcript(context: SignedIn, run_id: str, job: str, page: Page = 1) -> Transcript:
    """One agent's conversation, 100 remarks a page."""
    return transcript_of(context, context.run(run_id), job, page)


@api.get("/diff")
def get_diff(
    context: SignedIn, run_id: str, page: Page = 1, path: str = "", file: PositiveInt | None = None
) -> Diff:
    """The change so far, 25 files a page. `path` filters by name, and `file` gives more of one alone."""
    return diff_of(context, context.run(run_id), page, path, file)


@api.get("/audit")
def get_audit(context: SignedIn, run_id: str) -> list[audit.AuditEntry]:
    """Who did what to the run, oldest first."""
    run = context.run(run_id)
    with context.bot.database.reading() as connection:
        return audit.of_run(connection, run.id)


@pages.get("")
def overview(context: SignedIn, run_id: str, stage: str = "") -> Response:
    return _page(context, context.run(run_id), "overview", stage)


@pages.get("/diff")
def diff(
    context: SignedIn, run_id: str, page: Page = 1, path: str = "", file: PositiveInt | None = None
) -> Response:
    run = context.run(run_id)
    found = diff_of(context, run, page, path, file)
    return _page(context, run, "diff", found.tree, diff=found, path=path, alone=bool(file))


@pages.get("/diff.patch")
def patch(context: SignedIn, run_id: str) -> Response:
    run = context.run(run_id)
    return _download(patch_of(context, run), f"{run.id}.patch")


@pages.get("/artifacts")
def artifacts(context: SignedIn, run_id: str) -> Response:
    return _page(context, context.run(run_id), "artifacts")


@pages.get("/artifacts/{job}")
def artifact(
    context: SignedIn, run_id: str, job: str, view: Literal["rendered", "raw", "file"] = "rendered"
) -> Response:
    run = context.run(run_id)
    found = artifact_of(context, run, job)
    if view == "file":
        return _download(found.text.encode(), found.name)
    if raw := view == "raw" or found.kind == "patch":
        found.text = reveal(found.text)
    return _page(context, run, "artifact", artifact=found, raw=raw)


@pages.get("/transcripts")
def transcripts(context: SignedIn, run_id: str) -> Response:
    return _page(context, context.run(run_id), "transcripts")


@pages.get("/transcripts/{job}")
def transcript(context: SignedIn, run_id: str, job: str, page: Page = 1) -> Response:
    return _page(context, context.run(run_id), "transcript", job, page)


@pages.get("/proof")
def proof(context: SignedIn, run_id: str) -> Response:
    return _page(context, context.run(run_id), "proof")


@pages.get("/task")
def task(context: SignedIn, run_id: str) -> Response:
    return _page(context, context.run(run_id), "task")


@pages.get("/audit")
def audit_trail(context: SignedIn, run_id: str) -> Response:
    return _page(context, context.run(run_id), "audit")


@pages.get("/live")
async def live(
    context: SignedIn, run_id: str, panel: Panel = "overview", name: str = "", page: Page = 1
) -> Response:
    def parts(now: RequestContext) -> dict[str, str]:
        values = values_for(now, now.run(run_id), panel, name, page)
        return {
            f"run-{part}": now.renderer.html(f"run_page/{part}.html", viewer=now.viewer, **values)
            for part in ("head", *LIVE_PARTS.get(panel, (panel,)))
        }

    return await live_parts(context, lambda now: _stamp(now, run_id, panel, name), parts)


def _stamp(context: RequestContext, run_id: str, panel: Panel, job: str) -> object:
    """The queue, activity and checkpoints don't change the run's version. A tab follows what it shows."""
    followed: list[Select[Any]] = []
    activity = select(func.sum(claims.c.updated_at)).where(claims.c.run_id == run_id)
    if panel in ("overview", "transcripts"):
        followed.append(activity)
    elif panel == "transcript":
        saved = select(func.length(checkpoints.c.conversation)).where(checkpoints.c.run_id == run_id)
        followed += activity.where(claims.c.job == job), saved.where(checkpoints.c.job == job)
    stamp = select(runs.c.version, runs.c.due, *(each.scalar_subquery() for each in followed))
    with context.bot.database.reading() as connection:
        row = connection.execute(stamp.where(runs.c.id == run_id)).first()
    is_queued = row and row.due and run_id in context.bot.stage_queue.places()
    return row, is_queued, delays(context, run_id)


def _page(
    context: RequestContext, run: Run, panel: Panel, name: str = "", page: Page = 1, **more: object
) -> Response:
    live = f"/runs/{run.id}/live?{urlencode({'panel': panel, 'name': name, 'page': page})}"
    return context.page(
        "run_page/page.html", live=live, **values_for(context, run, panel, name, page), **more
    )


def _download(content: bytes, name: str) -> Response:
    headers = {"content-disposition": f"attachment; filename*=UTF-8''{quote(name)}"}
    return Response(content, media_type="text/plain", headers=headers)
