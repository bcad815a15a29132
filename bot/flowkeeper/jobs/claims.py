"""How every runner, here or elsewhere, takes a job: it claims it, sends heartbeats, and reports."""

import math
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial

from sqlalchemy import Connection
from sqlalchemy.exc import OperationalError

from flowkeeper.engine.events import JobDone, VersionsChosen
from flowkeeper.engine.jobs import Answered, Job, Outcome
from flowkeeper.engine.protocol import AgentSpec, Checkpoint, Guidance, JobError, Progress, Usage
from flowkeeper.engine.run import Run
from flowkeeper.engine.runtimes import VersionUsed
from flowkeeper.engine.stages import budget
from flowkeeper.message import Message
from flowkeeper.publish.wording import render
from flowkeeper.runs.apply import Runs
from flowkeeper.store import blobs, claims, dispatches, runs
from flowkeeper.store.blobs import Blob
from flowkeeper.store.database import retry_during_outage
from flowkeeper.store.disk import Disk
from flowkeeper.store.pruning import DAY

# An agent may say what it is doing many times a second.
ACTIVITY_SECONDS = 1


@dataclass
class Claim:
    # As it was when the job was claimed, or when its runner elsewhere last called.
    run: Run
    job: Job
    fence: int
    # How many of the run's notes are in the job's prompt.
    notes: int
    # What earlier claims of this job spent before they died, and this one so far.
    carried: Usage
    usage: Usage = field(default_factory=Usage)
    missing: list[str] | None = None
    versions: list[VersionUsed] = field(default_factory=list)
    activity: str = ""
    stored_activity: str = ""
    stored_usage: Usage = field(default_factory=Usage)
    stored_at: float = 0
    version: int = 0
    began: float = field(default_factory=time.monotonic)
    # Set when the runner is to stop, and leave the job for a later claim.
    withdrawn: bool = False
    guidance: Guidance = field(default_factory=Guidance)
    lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def dollars_left(self) -> float:
        """For this claim, leaving the day's budget aside."""
        allowed = budget.dollars_left(self.run) if self.job.dollars is None else self.job.dollars
        return allowed - self.carried.cost


def notes_since(run: Run, known: int) -> list[str]:
    """The agent that works out the setup, before any stage, is given nobody's words."""
    notes = [] if run.seeks_setup else run.notes[known:]
    return [render("prompt", "new_note", note, run=run) for note in notes]


def held_claim(
    connection: Connection, stored: runs.StoredRun, key: str, fence: int, notes: int | None = None
) -> Claim:
    """`notes` is given for a claim that a runner elsewhere made in an earlier request."""
    run, job = stored.run, stored.run.jobs[key]
    notes = len(run.notes) if notes is None else notes
    carried, guidance = claims.usage(connection, run.id, key), Guidance(notes=notes_since(run, notes))
    return Claim(run.seen_by(job), job, fence, notes, carried, version=stored.version, guidance=guidance)


class JobClaims:
    """A server gives its `disk`. Its jobs outlast an outage of the database, and wait for room to run."""

    def __init__(
        self,
        all_runs: Runs,
        disk: Disk | None = None,
        daily_dollars: float = math.inf,
        daily_tokens: float = math.inf,
    ) -> None:
        self.runs, self.database, self.disk = all_runs, all_runs.database, disk
        self._daily_dollars, self._daily_tokens = daily_dollars, daily_tokens

    def claim(self, run_id: str, key: str) -> Claim | None:
        """None when the job has been reported or cancelled. An earlier claim of it is void from now on."""
        with self.database.writing() as connection:
            stored = runs.get(connection, run_id)
            if stored is None or key not in stored.run.jobs:
                return None
            return held_claim(connection, stored, key, claims.take(connection, stored.run, key))

    def postpone(self, claim: Claim) -> None:
        """The job waits for GitHub's rate limit or for room on the disk, which uses up none of its tries."""
        with self.database.writing() as connection:
            claims.renew(connection, claim.run.id, claim.job.key, claim.fence, postponed_at=claim.fence)

    def tries(self, claim: Claim) -> int:
        with self.database.reading() as connection:
            return claim.fence - claims.postponed_at(connection, claim.run.id, claim.job.key)

    def heartbeat(self, claim: Claim, progress: Progress) -> Guidance:
        # The next checkpoint leaves out the files that it takes for stored, so this must not fail unseen.
        if progress.checkpoint:
            self._save_checkpoint(claim, progress.checkpoint)
        if any(each not in claim.run.versions_used for each in progress.versions):
            # The job's report has them too.
            with suppress(OperationalError):
                self.runs.apply(
                    claim.run.id, VersionsChosen(at=datetime.now(UTC), versions=progress.versions)
                )
            claim.versions = progress.versions
        if progress.before_call:
            # What is spent during an outage can't be counted against the day's budget, so the agent waits.
            ask = partial(self._ask_for_call, claim, progress)
            return retry_during_outage(ask) if self.disk else ask()
        try:
            return self._renew(claim, progress)
        except OperationalError:
            return Guidance(cancel=True) if claim.withdrawn else claim.guidance

    def _ask_for_call(self, claim: Claim, progress: Progress) -> Guidance:
        """Its spending is stored first, so that no agent has more than one call that others can't see."""
        if claim.withdrawn:
            return Guidance(cancel=True)
        return self._renew(claim, progress).model_copy(update={"refusal": self.daily_refusal(claim.run)})

    def _renew(self, claim: Claim, progress: Progress) -> Guidance:
        run, key = claim.run, claim.job.key
        with claim.lock:
            claim.activity = progress.activity or claim.activity
            is_news = claim.activity != claim.stored_activity
            is_due = is_news and time.monotonic() > claim.stored_at + ACTIVITY_SECONDS
            if is_due or (progress.usage and progress.usage != claim.stored_usage):
                claim.usage = progress.usage or claim.usage
                claim.stored_activity, claim.stored_at = claim.activity, time.monotonic()
                # A runner elsewhere gives no usage: the gateway charges its calls meanwhile.
                spent = progress.usage and claim.carried + progress.usage
                with self.database.writing() as connection:
                    if not claims.renew(connection, run.id, key, claim.fence, spent, activity=claim.activity):
                        return Guidance(cancel=True)
                claim.stored_usage = claim.usage
            with self.database.reading() as connection:
                if claim.withdrawn or not claims.is_held(connection, run.id, key, claim.fence):
                    return Guidance(cancel=True)
                changed = runs.version(connection, run.id) != claim.version
                latest = runs.get(connection, run.id) if changed else None
            if latest:
                notes, claim.version = notes_since(latest.run, claim.notes), latest.version
                claim.guidance = Guidance(notes=notes, cancel=key not in latest.run.jobs)
            return claim.guidance

    def record_agent(self, claim: Claim, spec: AgentSpec) -> None:
        """Records who does the job, so that its spending is booked under them from the first call."""
        agent_config = spec.agent_config
        model = agent_config.routes[0].model if agent_config.routes else ""
        who = {"role": spec.role, "executor": agent_config.executor, "model": model}
        with self.database.writing() as connection:
            claims.renew(connection, claim.run.id, claim.job.key, claim.fence, None, **who)

    def _save_checkpoint(self, claim: Claim, checkpoint: Checkpoint) -> None:
        run, key = claim.run, claim.job.key
        counted = checkpoint.model_copy(update={"notes_read": claim.notes + checkpoint.notes_read})
        with self.database.writing() as connection:
            if claims.is_held(connection, run.id, key, claim.fence):
                blobs.save_checkpoint(connection, run.id, key, counted)

    def resuming(self, claim: Claim, spec: AgentSpec) -> AgentSpec:
        """For a runner whose heartbeats come here, with what earlier claims of the job have left."""
        with self.database.reading() as connection:
            checkpoint = blobs.get_checkpoint(connection, claim.run.id, claim.job.key)
        unread_notes = notes_since(claim.run, checkpoint.notes_read) if checkpoint else []
        return spec.model_copy(
            update={
                "spent": claim.carried,
                "takes_checkpoints": True,
                "checkpoint": checkpoint,
                "unread_notes": unread_notes,
            }
        )

    def charge(self, run_id: str, key: str, model: str, usage: Usage) -> None:
        """Counts a call that the gateway has metered, even one that outlived its job."""
        with self.runs.database.writing() as connection:
            total = claims.charge(connection, run_id, key, usage)
            if key not in runs.require(connection, run_id).jobs:
                self._finish(connection, run_id, key, Answered(model=model), total)

    def usage(self, run_id: str, key: str) -> Usage:
        with self.database.reading() as connection:
            return claims.usage(connection, run_id, key)

    def report(self, claim: Claim, outcome: Outcome, results: Sequence[Blob]) -> None:
        if self._waits_for_room(claim, outcome):
            claim.withdrawn = True
            retry_during_outage(partial(self.postpone, claim))
        elif not claim.withdrawn:
            store = partial(self._store_report, claim, outcome, results)
            retry_during_outage(store) if self.disk else store()

    def _waits_for_room(self, claim: Claim, outcome: Outcome) -> bool:
        """Tests fail on a full disk, and are no evidence. Only the job that filled it is reported."""
        if not self.disk or claim.job.runs_on != "host":
            return False
        problem = outcome.problem if isinstance(outcome, Answered) else outcome
        if isinstance(problem, JobError) and problem.cause == "disk":
            return problem.retry_after is not None
        return self.disk.was_full_since(claim.began)

    def _store_report(self, claim: Claim, outcome: Outcome, results: Sequence[Blob]) -> None:
        run_id, key = claim.run.id, claim.job.key
        own = outcome.usage if isinstance(outcome, Answered) else claim.usage
        with self.runs.database.writing() as connection:
            is_metered = claim.job.runs_on == "actions"
            usage = own + (claims.usage(connection, run_id, key) if is_metered else claim.carried)
            model = outcome.model if isinstance(outcome, Answered) else ""
            if claims.renew(connection, run_id, key, claim.fence, usage, model=model, ended=True):
                if claim.job.runs_on != "host":
                    dispatches.release(connection, run_id, key)
                for blob in results:
                    blobs.add(connection, run_id, blob)
                self._finish(connection, run_id, key, outcome, usage, claim)

    def abandon(self, connection: Connection, run_id: str, key: str, problem: JobError) -> None:
        """Reports in the place of a runner that never will."""
        fence = claims.take(connection, runs.require(connection, run_id), key)
        claims.renew(connection, run_id, key, fence, ended=True)
        self._finish(connection, run_id, key, problem, claims.usage(connection, run_id, key))

    def _finish(
        self,
        connection: Connection,
        run_id: str,
        key: str,
        outcome: Outcome,
        usage: Usage,
        claim: Claim | None = None,
    ) -> None:
        blobs.discard_checkpoint(connection, run_id, key)
        if isinstance(outcome, Answered):
            outcome = outcome.model_copy(update={"usage": usage})
        elif isinstance(outcome, JobError) and usage != Usage():
            outcome = Answered(problem=outcome, usage=usage)
        missing, versions = (claim.missing, claim.versions) if claim else (None, [])
        done = JobDone(at=datetime.now(UTC), job=key, outcome=outcome, missing=missing, versions=versions)
        self.runs.apply_in(connection, run_id, done)

    def daily_refusal(self, run: Run) -> JobError | None:
        """Why the run's agents may call no model today. Jobs under way count, in every process."""
        installation = run.spec.subject.installation
        if self.spent_today(installation) >= self._daily_dollars:
            message = Message("Today's budget of ${amount:.2f} is spent.", self._daily_dollars)
        elif self.has_spent_tokens(installation):
            message = Message(
                "Today's budget of {number:,} tokens for models with no known price is spent.",
                self._daily_tokens,
            )
        else:
            return None
        return JobError(cause="daily-cost", message=message, retry_after=math.ceil(DAY - time.time() % DAY))

    def spent_today(self, installation: int) -> float:
        with self.database.reading() as connection:
            return claims.cost_since(connection, installation, _midnight())

    def has_spent_tokens(self, installation: int) -> bool:
        with self.database.reading() as connection:
            return claims.unpriced_tokens_since(connection, installation, _midnight()) >= self._daily_tokens


def _midnight() -> float:
    return datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0).timestamp()
