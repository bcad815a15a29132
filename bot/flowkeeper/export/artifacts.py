"""A run's artifacts, and one of them as a source."""

from dataclasses import dataclass
from pathlib import PurePosixPath

from sqlalchemy import Connection

from flowkeeper.definitions.flow import Stage
from flowkeeper.engine.run import Run
from flowkeeper.export.source import Prose, Source
from flowkeeper.store import blobs
from flowkeeper.text.markdown import fenced
from flowkeeper.text.visible import reveal


@dataclass(frozen=True)
class Artifact:
    stage: Stage
    subtask: str | None
    file: str
    # The key of the job that wrote it, or the stage's id where it was gathered from subtasks.
    job: str
    text: str


def latest_artifacts(run: Run) -> list[Artifact]:
    """In the flow's order."""
    found = []
    for stage in run.plan.stages:
        subtasks = run.breakdown.states if run.breakdown and stage.subtasks else {}
        for subtask, state in [*subtasks.items(), (None, run.stages[stage.id])]:
            file = f"{stage.id}-{subtask}.md" if subtask else run.plan.artifact(stage)
            if state.artifact:
                found.append(Artifact(stage, subtask, file, state.source or stage.id, state.artifact))
    return found


def artifact_source(connection: Connection, run: Run, name: str) -> Source | None:
    """`name` is a job's key, or else a stage or its artifact's file, for the latest."""
    name = name.strip()
    named = (
        each
        for each in reversed(latest_artifacts(run))
        if name.lower() in (each.job.lower(), each.stage.id.lower(), each.file.lower())
    )
    latest = next(named, None)
    job = latest.job if latest else name
    stored = blobs.read(connection, run.id, "artifact", job) if job.isprintable() else []
    if stored:
        text = stored[-1].decode(errors="replace")
    elif latest:
        text = latest.text
    else:
        return None
    stem = PurePosixPath(latest.file).stem if latest else job
    markdown = fenced(reveal(text), "diff") if job.endswith(".patch") else text
    return Source(f"{stem}-{run.id}", [Prose(markdown)])
