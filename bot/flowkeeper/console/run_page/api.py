"""A run's data as JSON."""

from fastapi import APIRouter
from pydantic import PositiveInt

from flowkeeper.console.context import SignedIn
from flowkeeper.console.run_page.artifacts import Artifact, ArtifactSummary, artifact_of, artifacts_of
from flowkeeper.console.run_page.detail import RunDetail, detail_of
from flowkeeper.console.run_page.diff import Diff, diff_of
from flowkeeper.console.run_page.paging import Page
from flowkeeper.console.run_page.transcripts import (
    Transcript,
    TranscriptSummary,
    transcript_of,
    transcripts_of,
)
from flowkeeper.store import audit

api = APIRouter(prefix="/runs/{run_id}")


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
