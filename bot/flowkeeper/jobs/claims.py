"""The runner protocol: claim a job, send heartbeats while it runs, and report its outcome."""

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from sqlalchemy import Connection

from flowkeeper.engine.events import JobDone
from flowkeeper.engine.jobs import Answered, Job, Outcome
from flowkeeper.engine.protocol import AgentSpec, Checkpoint, Guidance, JobError, Progress, Usage
from flowkeeper.engine.run import Run
from flowkeeper.jobs.prompts import note_text
from flowkeeper.runs.apply import Runs
from flowkeeper.store import blobs, claims, dispatches, runs
from flowkeeper.store.blobs import Blob

# An agent may say what it is doing many times a second.
ACTIVITY_SECONDS = 1


@dataclass
class Claim:
    # As it was when the job was claimed.
    run: Run
    job: Job
    fence: int
    # What earlier claims of this job spent before they died, and this one so far.
    carried: Usage
    usage: Usage = field(default_factory=Usage)
    missing: list[str] | None = None
    activity: str = ""
    stored_activity: str = ""
    stored_at: float = 0
    version: int = 0
    # Set when the runner is to stop, and leave the job for a later claim.
    withdrawn: bool = False
    guidance: Guidance = field(default_factory=Guidance)
    lock: threading.Lock = field(default_factory=threading.Lock)


def notes_since(run: Run, known: int) -> list[str]:
    return [note_text(note) for note in run.notes[known:]]


class JobClaims:
    def __init__(self, all_runs: Runs) -> None:
        self._runs, self._database = all_runs, all_runs.database

    def claim(self, run_id: str, key: str) -> Claim | None:
        """None when the job has been reported or cancelled. An earlier claim of it is void from now on."""
        with self._database.writing() as connection:
            stored = runs.get(connection, run_id)
            if stored is None or key not in stored.run.jobs:
                return None
            run = stored.run
            fence, carried = claims.take(connection, run, key)
        return Claim(run.seen_by(run.jobs[key]), run.jobs[key], fence, carried, version=stored.version)

    def heartbeat(self, claim: Claim, progress: Progress) -> Guidance:
        run, key = claim.run, claim.job.key
        if progress.checkpoint:
            self._keep(claim, progress.checkpoint)
        with claim.lock:
            claim.activity = progress.activity or claim.activity
            is_news = claim.activity != claim.stored_activity
            is_due = is_news and time.monotonic() > claim.stored_at + ACTIVITY_SECONDS
            if is_due or (progress.usage and progress.usage != claim.usage):
                claim.usage = progress.usage or claim.usage
                claim.stored_activity, claim.stored_at = claim.activity, time.monotonic()
                spent = claim.carried + claim.usage
                with self._database.writing() as connection:
                    if not claims.renew(connection, run.id, key, claim.fence, spent, activity=claim.activity):
                        return Guidance(cancel=True)
            with self._database.reading() as connection:
                if claim.withdrawn or not claims.is_held(connection, run.id, key, claim.fence):
                    return Guidance(cancel=True)
                changed = runs.version(connection, run.id) != claim.version
                latest = runs.get(connection, run.id) if changed else None
            if latest:
                notes = notes_since(latest.run, len(run.notes))
                claim.version = latest.version
                claim.guidance = Guidance(notes=notes, cancel=key not in latest.run.jobs)
            return claim.guidance

    def staff(self, claim: Claim, spec: AgentSpec) -> None:
        """Records who does the job, so that its spending is booked under them from the first call."""
        agent_config = spec.agent_config
        model = agent_config.routes[0].model if agent_config.routes else ""
        who = {"role": spec.role, "executor": agent_config.executor, "model": model}
        with self._database.writing() as connection:
            claims.renew(connection, claim.run.id, claim.job.key, claim.fence, None, **who)

    def _keep(self, claim: Claim, checkpoint: Checkpoint) -> None:
        run, key = claim.run, claim.job.key
        counted = checkpoint.model_copy(update={"notes_heard": len(run.notes) + checkpoint.notes_heard})
        with self._database.writing() as connection:
            if claims.is_held(connection, run.id, key, claim.fence):
                blobs.save_checkpoint(connection, run.id, key, counted)

    def resuming(self, claim: Claim, spec: AgentSpec) -> AgentSpec:
        """For a runner whose heartbeats come here, with what earlier claims of the job have left."""
        with self._database.reading() as connection:
            checkpoint = blobs.get_checkpoint(connection, claim.run.id, claim.job.key)
        unheard = notes_since(claim.run, checkpoint.notes_heard) if checkpoint else []
        return spec.model_copy(
            update={
                "spent": claim.carried,
                "takes_checkpoints": True,
                "checkpoint": checkpoint,
                "unheard": unheard,
            }
        )

    def held(self, connection: Connection, run: Run, key: str, fence: int) -> Claim:
        """A claim that a runner elsewhere made in an earlier request."""
        return Claim(run.seen_by(run.jobs[key]), run.jobs[key], fence, claims.usage(connection, run.id, key))

    def charge(self, run_id: str, key: str, model: str, usage: Usage) -> None:
        """Counts a call that the gateway has metered, even one that outlived its job."""
        with self._runs.transaction() as connection:
            total = claims.charge(connection, run_id, key, usage)
            if key not in runs.require(connection, run_id).jobs:
                self._finish(connection, run_id, key, Answered(model=model), total)

    def usage(self, run_id: str, key: str) -> Usage:
        with self._database.reading() as connection:
            return claims.usage(connection, run_id, key)

    def report(self, claim: Claim, outcome: Outcome, results: Sequence[Blob]) -> None:
        if claim.withdrawn:
            return
        own = outcome.usage if isinstance(outcome, Answered) else claim.usage
        with self._runs.transaction() as connection:
            is_remote = claim.job.runs_on == "actions"
            usage = own + (
                claims.usage(connection, claim.run.id, claim.job.key) if is_remote else claim.carried
            )
            model = outcome.model if isinstance(outcome, Answered) else ""
            if claims.renew(
                connection, claim.run.id, claim.job.key, claim.fence, usage, model=model, ended=True
            ):
                dispatches.release(connection, claim.run.id, claim.job.key)
                for blob in results:
                    blobs.add(connection, claim.run.id, blob)
                self._finish(connection, claim.run.id, claim.job.key, outcome, usage, claim.missing)

    def abandon(self, connection: Connection, run_id: str, key: str, problem: JobError) -> None:
        """Reports in the place of a runner that never will."""
        fence, usage = claims.take(connection, runs.require(connection, run_id), key)
        claims.renew(connection, run_id, key, fence, ended=True)
        self._finish(connection, run_id, key, problem, usage)

    def _finish(
        self,
        connection: Connection,
        run_id: str,
        key: str,
        outcome: Outcome,
        usage: Usage,
        missing: list[str] | None = None,
    ) -> None:
        blobs.discard_checkpoint(connection, run_id, key)
        if isinstance(outcome, Answered):
            outcome = outcome.model_copy(update={"usage": usage})
        elif isinstance(outcome, JobError) and usage != Usage():
            outcome = Answered(problem=outcome, usage=usage)
        self._runs.apply_in(
            connection, run_id, JobDone(at=datetime.now(UTC), job=key, outcome=outcome, missing=missing)
        )

    def spent_today(self, installation: int) -> float:
        midnight = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
        with self._database.reading() as connection:
            return claims.cost_since(connection, installation, midnight.timestamp())

    def bundles(self, run_id: str) -> list[bytes]:
        with self._database.reading() as connection:
            return blobs.read(connection, run_id, "bundle")
