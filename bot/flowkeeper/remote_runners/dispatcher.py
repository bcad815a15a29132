"""Keeps one workflow run going for each stage or subtask that needs one, and notices when it won't report."""

import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime

from sqlalchemy import Connection

from flowkeeper.engine.events import JobProgress
from flowkeeper.engine.jobs import AgentWork, Job
from flowkeeper.engine.protocol import JobError
from flowkeeper.engine.run import Run
from flowkeeper.github.actions import Actions
from flowkeeper.github.client import GitHubError, Refused
from flowkeeper.github.models import WorkflowRun
from flowkeeper.jobs.claims import JobClaims
from flowkeeper.message import Message
from flowkeeper.remote_runners import claimants
from flowkeeper.remotes.github import failure
from flowkeeper.runs.apply import Runs
from flowkeeper.settings import Settings
from flowkeeper.store import dispatches, runs
from flowkeeper.store.dispatches import Dispatch


def remote_job(run: Run, attempt: str) -> Job | None:
    return next(
        (job for job in run.jobs.values() if (job.runs_on, job.attempt) == ("actions", attempt)), None
    )


def job_of(dispatch: Dispatch, run: Run) -> Job | None:
    return run.jobs.get(dispatch.claimant.job) if dispatch.claimant else remote_job(run, dispatch.attempt)


def can_take(dispatch: Dispatch, run: Run) -> bool:
    """Tests that count toward a proof never run on a machine where an agent has been."""
    if dispatch.claimant:
        return dispatch.claimant.job in run.jobs
    if job := remote_job(run, dispatch.attempt):
        return isinstance(job.work, AgentWork) or not dispatch.ran_agent
    # It waits while the host does a step of the same attempt.
    is_under_way = any(job.attempt == dispatch.attempt for job in run.jobs.values())
    return is_under_way and not run.ending and not run.waits


@dataclass(frozen=True)
class Dispatcher:
    settings: Settings
    runs: Runs
    job_claims: JobClaims
    actions_of: Callable[[Run], Actions]
    # Has `reconcile` called for a run after so many seconds.
    schedule: Callable[[Connection, str, float], None]
    up_since: float = field(default_factory=time.time)

    def reconcile(self, run_id: str) -> None:
        """Only one thread at a time calls this for a run."""
        with self.runs.database.writing() as connection:
            retired = []
            for dispatch in dispatches.of_run(connection, run_id):
                if self._retire(connection, dispatch, runs.require(connection, run_id)):
                    retired.append(dispatch)
                else:
                    self.watch(connection, dispatch)
            run = runs.require(connection, run_id)
        for dispatch in retired:
            if dispatch.workflow_run and _was_cut_short(dispatch):
                # Its next request is refused, which ends it too.
                with suppress(GitHubError):
                    self.actions_of(run).cancel(dispatch.workflow_run)
        for attempt in dict.fromkeys(job.attempt for job in run.jobs.values() if job.runs_on == "actions"):
            if planned := self._plan(run_id, attempt):
                self._dispatch(run, planned)

    def workflow_ended(self, repository_id: int, ended: WorkflowRun) -> None:
        with self.runs.database.writing() as connection:
            dispatch = dispatches.of_workflow_run(connection, ended.id)
            # Anyone can put the id in a pull request's title, but only an App dispatches as a bot.
            may_be_ours = (
                ended.event == "workflow_dispatch" and ended.actor is not None and ended.actor.is_bot
            )
            for word in ended.display_title.split() if dispatch is None and may_be_ours else []:
                named = dispatches.get(connection, word)
                dispatch = named if named and named.workflow_run is None else dispatch
            if (
                dispatch
                and runs.require(connection, dispatch.run_id).spec.subject.repository_id == repository_id
            ):
                dispatch.conclusion = ended.conclusion or "unknown"
                dispatches.save(connection, dispatch)
                self.schedule(connection, dispatch.run_id, 0)

    def watch(self, connection: Connection, dispatch: Dispatch) -> None:
        """Saves the dispatch, with a timer that fires by its deadline."""
        now = time.time()
        if not now < dispatch.timer <= dispatch.deadline:
            dispatch.timer = dispatch.deadline
            self.schedule(connection, dispatch.run_id, dispatch.deadline - now)
        dispatches.save(connection, dispatch)

    def show(self, connection: Connection, run: Run, dispatch: Dispatch, activity: str = "") -> None:
        job = job_of(dispatch, run)
        if job and dispatch.claimant:
            claimants.show(self.runs, connection, run, job, dispatch.claimant.login, activity)
        elif job and dispatch.workflow_run:
            url = self.actions_of(run).url_of(dispatch.workflow_run)
            progress = JobProgress(at=datetime.now(UTC), stage=job.stage, url=url, activity=activity)
            self.runs.apply_in(connection, run.id, progress)

    def _retire(self, connection: Connection, dispatch: Dispatch, run: Run) -> bool:
        """Whether it is over. Its tokens stop working, and a job that it owed fails or is open again."""
        job, held = job_of(dispatch, run), dispatch.held
        is_wanted = held.key in run.jobs if held else can_take(dispatch, run)
        if dispatch.secret:
            # While we were down, its heartbeats had nowhere to go.
            dispatch.deadline = max(dispatch.deadline, self.up_since + self.settings.actions_silence_seconds)
        if is_wanted and not dispatch.conclusion and time.time() < dispatch.deadline:
            return False
        dispatches.remove(connection, dispatch)
        if held and not is_wanted:
            # What it has spent still counts.
            self.job_claims.abandon(
                connection, run.id, held.key, JobError(cause="cancelled", message=Message("Cancelled."))
            )
        elif job and dispatch.claimant:
            claimants.reopen(self.runs, connection, run, job, None)
        elif job and is_wanted:
            self.job_claims.abandon(
                connection, run.id, job.key, JobError(cause="actions", message=self._why_over(dispatch))
            )
        return True

    def _why_over(self, dispatch: Dispatch) -> str:
        number = dispatch.workflow_run
        job = Message("The Actions job (run {number})", number) if number else Message("The Actions job")
        if dispatch.conclusion:
            return Message(
                "{job} ended as {conclusion} before it reported. Its log has the cause.",
                job,
                dispatch.conclusion,
            )
        if dispatch.secret:
            return Message(
                "{job} went silent for {number} seconds.", job, self.settings.actions_silence_seconds
            )
        return Message(
            "{job} did not start within {number} seconds.", job, self.settings.actions_start_seconds
        )

    def _plan(self, run_id: str, attempt: str) -> Dispatch | None:
        """Stored first and never sent twice. If the request is lost in a crash, the deadline says so."""
        deadline = time.time() + self.settings.actions_start_seconds
        dispatch = Dispatch(id=secrets.token_hex(16), run_id=run_id, attempt=attempt, deadline=deadline)
        with self.runs.database.writing() as connection:
            others = dispatches.of_run(connection, run_id)
            is_served = any(each.attempt == attempt and not each.claimant for each in others)
            if is_served or not remote_job(runs.require(connection, run_id), attempt):
                return None
            self.watch(connection, dispatch)
        return dispatch

    def _dispatch(self, run: Run, planned: Dispatch) -> None:
        workflow_run, problem = None, None
        try:
            workflow_run = self.actions_of(run).dispatch(run.spec.subject.default_branch, planned.id)
        except Refused as refused:
            problem = JobError(
                cause="actions", message=Message("The workflow could not be started. {detail}", refused)
            )
        except GitHubError as error:
            problem = failure(error, is_final=False)
        with self.runs.database.writing() as connection:
            dispatch, job = dispatches.get(connection, planned.id), remote_job(run, planned.attempt)
            if dispatch is None or dispatch.secret or job is None:
                return
            if problem:
                dispatches.remove(connection, dispatch)
                if problem.retry_after:
                    self.schedule(connection, run.id, problem.retry_after)
                else:
                    self.job_claims.abandon(connection, run.id, job.key, problem)
            elif workflow_run:
                dispatch.workflow_run = workflow_run
                dispatches.save(connection, dispatch)
                self.show(connection, run, dispatch, "waiting for a runner")


def _was_cut_short(dispatch: Dispatch) -> bool:
    """One that is between jobs ends by itself, and stays green."""
    return not dispatch.conclusion and (dispatch.held is not None or dispatch.secret is None)
