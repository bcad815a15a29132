"""The part of the runner API that admits writers' own agents, gives them the code and answers them."""

import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass

from flowkeeper.engine.jobs import Job
from flowkeeper.engine.results import may_ask
from flowkeeper.engine.run import Run
from flowkeeper.github.models import User
from flowkeeper.github.repo import Repo
from flowkeeper.jobs.claims import Claim
from flowkeeper.publish.wording import render
from flowkeeper.remote_runners import claimants
from flowkeeper.remote_runners.api import GONE, RunnerApi, RunnerRefused, token_for
from flowkeeper.runner.messages import ExternalClaimReply, HistoryRequest, ReportReply, ReportRequest
from flowkeeper.store import dispatches, runs
from flowkeeper.store.dispatches import Claimant, Dispatch
from flowkeeper.store.sessions import TRUST_SECONDS
from flowkeeper.text.secrets import redact

# Git's empty tree.
NO_HISTORY = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"


class NotOpen(Exception):
    def __init__(self, holder: str | None) -> None:
        self.holder = holder


@dataclass(frozen=True)
class Editors:
    runner_api: RunnerApi
    repo_of: Callable[[Run], Repo]

    def can_write(self, run: Run, login: str) -> bool:
        return self.repo_of(run).can_write(User(login=login))

    def authenticate(self, token: str) -> str:
        """The dispatch's id. Heartbeats keep a claim for days, so write access is asked about again."""
        dispatch, all_runs = self.runner_api.authenticate(token), self.runner_api.dispatcher.runs
        if dispatch.claimant is None or time.time() < dispatch.claimant.checked_at + TRUST_SECONDS:
            return dispatch.id
        with all_runs.database.reading() as connection:
            run = runs.require(connection, dispatch.run_id)
        if not self.can_write(run, dispatch.claimant.login):
            self.runner_api.dismiss(dispatch.id)
            raise RunnerRefused(*GONE)
        with all_runs.database.writing() as connection:
            if (latest := dispatches.get(connection, dispatch.id)) and latest.claimant:
                latest.claimant.checked_at = time.time()
                dispatches.save(connection, latest)
        return dispatch.id

    def admit(self, run_id: str, claimant: Claimant) -> ExternalClaimReply:
        """For someone who can write. Raises NotOpen."""
        dispatcher = self.runner_api.dispatcher
        silence = dispatcher.settings.actions_silence_seconds
        with dispatcher.runs.database.writing() as connection:
            run = runs.require(connection, run_id)
            job = run.jobs.get(claimant.job)
            if job is None or job not in run.unclaimed:
                raise NotOpen(job.holder if job else None)
            dispatch = Dispatch(
                id=secrets.token_hex(16),
                run_id=run_id,
                attempt=job.attempt,
                claimant=claimant.model_copy(update={"checked_at": time.time()}),
                secret=secrets.token_hex(32),
                deadline=time.time() + silence,
            )
            dispatcher.watch(connection, dispatch)
            dispatcher.show(connection, run, dispatch)
            claimants.record(connection, run, job, claimant.login, "claimed")
        return ExternalClaimReply(
            token=token_for(dispatch, "runner"), silence_seconds=silence, may_ask=may_ask(run, job)
        )

    def history(self, dispatch_id: str, request: HistoryRequest) -> bytes:
        """An Actions job fetches this from GitHub. A writer's agent is given no token to do that with."""
        dispatch, claim = self.runner_api.holding(dispatch_id)
        if dispatch.claimant is None:
            raise RunnerRefused(403, "A workflow run fetches the code from GitHub.")
        worker = self.runner_api.worker_for(claim)
        worker.restore_commits()
        repository = worker.remote.repository
        since = request.commit if request.commit and repository.has(request.commit) else NO_HISTORY
        return repository.export([claim.run.spec.origin], since)

    def submit(self, dispatch: Dispatch, claim: Claim, report: ReportRequest) -> ReportReply:
        assert dispatch.claimant
        if report.result.problem:
            raise RunnerRefused(422, "An external stage can't report a problem. Give it back instead.")
        if not self.can_write(claim.run, dispatch.claimant.login):
            self.runner_api.dismiss(dispatch.id)
            raise RunnerRefused(403, "You no longer have write access to this repository.")
        self.runner_api.report(dispatch.id, report)
        with self.runner_api.dispatcher.runs.database.reading() as connection:
            after, latest = runs.require(connection, dispatch.run_id), dispatches.get(connection, dispatch.id)
        is_dropped = after.state_of(claim.job).source != claim.job.key and not after.stop
        if is_dropped or (latest and latest.held):
            # The claim or the job ended while the report was being read.
            raise RunnerRefused(*GONE)
        return self._reply(claim.run, claim.job, after)

    def _reply(self, before: Run, job: Job, after: Run) -> ReportReply:
        was, state = before.state_of(job), after.state_of(job)
        is_sent_back = state.attempts > was.attempts or after.stop or state.failure != was.failure
        fault = state.failure if is_sent_back else None
        if state.questions and state.feedback != was.feedback:
            fault = state.feedback
        text = render("prompt", "received", state, fault, run=after, secrets=self.runner_api.known_secrets)
        is_whole = not (fault or state.dropped or after.stop)
        return ReportReply(text=redact(text, self.runner_api.known_secrets), is_whole=is_whole)
