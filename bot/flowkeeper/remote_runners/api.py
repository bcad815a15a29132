"""Where a runner elsewhere claims its dispatch, takes jobs and reports them. Nothing it says is trusted."""

import hmac
import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.metadata import version

from sqlalchemy import Connection

from flowkeeper.engine.jobs import AgentWork, CommandWork, RunnerWork, SuiteWork
from flowkeeper.engine.protocol import (
    MAX_ARTIFACT_BYTES,
    MAX_BUNDLE_BYTES,
    AgentSpec,
    AttachedFile,
    Guidance,
    JobResult,
    Progress,
    Usage,
)
from flowkeeper.engine.run import Run
from flowkeeper.executors.gateway.addresses import through
from flowkeeper.executors.images import as_image
from flowkeeper.github.actions import WORKFLOW_PATH
from flowkeeper.github.oidc import JobIdentity, Verifier
from flowkeeper.jobs.claims import Claim, held_claim
from flowkeeper.jobs.results import refs_of
from flowkeeper.jobs.worker import Worker
from flowkeeper.remote_runners import claimants
from flowkeeper.remote_runners.dispatcher import Dispatcher, can_take, job_of
from flowkeeper.runner.messages import ClaimReply, ClaimRequest, HeartbeatRequest, NextJob, ReportRequest
from flowkeeper.store import claims, dispatches, runs
from flowkeeper.store.dispatches import Dispatch, HeldJob
from flowkeeper.text.secrets import redact

# Each update of a check run is a write to GitHub, which allows about 500 an hour.
PROGRESS_SECONDS = 60


class RunnerRefused(Exception):
    """Turned away, with an HTTP status. The run is as it was."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


GONE = 410, "This job is over, or was never asked for."


def token_for(dispatch: Dispatch, purpose: str) -> str:
    assert dispatch.secret
    return f"{dispatch.id}.{hmac.digest(dispatch.secret.encode(), purpose.encode(), 'sha256').hex()}"


def model_token(dispatch: Dispatch, held: HeldJob, route: int) -> str:
    """Good for one route of one claim of one job."""
    return f"{token_for(dispatch, f'{held.key} {held.fence} {route}')}.{route}"


@dataclass(frozen=True)
class RunnerApi:
    dispatcher: Dispatcher
    verifier: Verifier
    worker_for: Callable[[Claim], Worker]
    known_secrets: Sequence[str]

    def claim(self, oidc_token: str, request: ClaimRequest) -> ClaimReply:
        identity = self.verifier.verify(oidc_token)
        with self.dispatcher.runs.database.reading() as connection:
            dispatch = self._unclaimed(connection, request.job)
            run = runs.require(connection, dispatch.run_id)
        self._check_identity(identity, dispatch, run)
        if request.version != (ours := version("flowkeeper")):
            raise RunnerRefused(
                409, f"The server runs Flowkeeper {ours}. Point the workflow's `uses` at that version."
            )
        with self.dispatcher.runs.database.writing() as connection:
            dispatch = self._unclaimed(connection, request.job)
            dispatch.secret, dispatch.workflow_run = secrets.token_hex(32), identity.run_id
            self._renew(connection, dispatch)
            self.dispatcher.show(connection, run, dispatch)
        return ClaimReply(token=token_for(dispatch, "runner"))

    def authenticate(self, token: str) -> Dispatch:
        with self.dispatcher.runs.database.reading() as connection:
            dispatch = dispatches.get(connection, token.partition(".")[0])
            is_revoked = dispatch and dispatches.is_revoked(connection, dispatch)
        if (
            not dispatch
            or not dispatch.secret
            or not hmac.compare_digest(token_for(dispatch, "runner").encode(), token.encode())
        ):
            raise RunnerRefused(*GONE)
        if is_revoked:
            self.dismiss(dispatch.id)
            raise RunnerRefused(*GONE)
        return dispatch

    def dismiss(self, dispatch_id: str, *, is_own_wish: bool = False) -> None:
        """Ends the claim of a writer's own agent. Its job is open again."""
        with self.dispatcher.runs.database.writing() as connection:
            dispatch = self._live(connection, dispatch_id)
            run = runs.require(connection, dispatch.run_id)
            if dispatch.claimant is None:
                raise RunnerRefused(403, "Only an external stage can be given back.")
            if job := job_of(dispatch, run):
                dispatches.remove(connection, dispatch)
                by = dispatch.claimant.login if is_own_wish else None
                claimants.reopen(self.dispatcher.runs, connection, run, job, by)

    def next(self, dispatch_id: str) -> NextJob | None:
        with self.dispatcher.runs.database.writing() as connection:
            dispatch = self._live(connection, dispatch_id)
            run = runs.require(connection, dispatch.run_id)
            self._renew(connection, dispatch)
        job = job_of(dispatch, run)
        if dispatch.claimant and job is None:
            raise RunnerRefused(*GONE)
        claim = self.dispatcher.job_claims.claim(run.id, job.key) if job and can_take(dispatch, run) else None
        if claim is None or not isinstance(claim.job.work, RunnerWork):
            return None
        worker = self.worker_for(claim)
        spec = worker.hand_out(claim.job.work)
        if spec is None:
            return None
        held = HeldJob(key=claim.job.key, fence=claim.fence, notes=claim.notes)
        if isinstance(spec, AgentSpec) and dispatch.claimant:
            spec = _redacted(spec, self.known_secrets)
        elif isinstance(spec, AgentSpec):
            held.allowed = claim.carried + Usage(
                calls=spec.max_calls, input_tokens=spec.max_tokens, cost=spec.max_cost
            )
            spec = self._through_gateway(spec, dispatch, held)
        bundle = worker.remote.repository.export([spec.commit, spec.base], spec.origin)
        with self.dispatcher.runs.database.writing() as connection:
            dispatch = self._live(connection, dispatch_id)
            dispatch.held, dispatch.ran_agent = held, dispatch.ran_agent or isinstance(spec, AgentSpec)
            self._renew(connection, dispatch)
        return NextJob(
            key=held.key,
            spec=spec,
            repository=worker.remote.git_remote().url,
            refs=refs_of(claim.run),
            bundle=bundle,
            branches=list(worker.remote.source(claim.run).branches),
        )

    def heartbeat(self, dispatch_id: str, request: HeartbeatRequest) -> Guidance:
        activity = " ".join(redact(request.progress.activity, self.known_secrets).split())[
            : claims.MAX_DETAIL
        ]
        with self.dispatcher.runs.database.writing() as connection:
            dispatch, claim = self._holding(connection, dispatch_id, request.key)
            is_news = activity and not (claim.job.offer and claim.job.offer.activity == activity)
            # A run's dispatches all show in the same place.
            last_shown = max(each.progress_shown for each in dispatches.of_run(connection, claim.run.id))
            if is_news and time.time() > last_shown + PROGRESS_SECONDS:
                dispatch.progress_shown = time.time()
                self.dispatcher.show(connection, claim.run, dispatch, activity)
            self._renew(connection, dispatch)
        guidance = self.dispatcher.job_claims.heartbeat(claim, Progress(activity=activity))
        if guidance.cancel:
            raise RunnerRefused(*GONE)
        if len(guidance.notes) > request.notes_held and isinstance(claim.job.work, AgentWork):
            guidance = self.worker_for(claim).attachments.add_to(guidance, claim, request.notes_held)
        notes = [redact(note, self.known_secrets) for note in guidance.notes]
        files = (
            _redacted_files(guidance.attachments, self.known_secrets)
            if dispatch.claimant
            else guidance.attachments
        )
        return Guidance(notes=notes, attachments=files)

    def holding(self, dispatch_id: str) -> tuple[Dispatch, Claim]:
        """The job that it was last given."""
        with self.dispatcher.runs.database.reading() as connection:
            return self._holding(connection, dispatch_id)

    def report(self, dispatch_id: str, report: ReportRequest) -> None:
        with self.dispatcher.runs.database.writing() as connection:
            dispatch, claim = self._holding(connection, dispatch_id, report.key)
            assert isinstance(claim.job.work, RunnerWork)
            _check_report(claim.job.work, report)
            self._renew(connection, dispatch)
            if dispatch.claimant:
                claimants.record(connection, claim.run, claim.job, dispatch.claimant.login, "submitted")
        assert dispatch.held
        result = report.result
        believed = {
            "problem": result.problem and (dispatch.held.refusal or result.problem),
            # The gateway has metered the operator's model. The job's own figures count for nothing.
            "usage": Usage(unpriced=result.usage.unpriced and not dispatch.claimant),
            "model": "" if dispatch.claimant else result.model,
        }
        self.worker_for(claim).take_result(result.model_copy(update=believed))

    def _check_identity(self, identity: JobIdentity, dispatch: Dispatch, run: Run) -> None:
        subject = run.spec.subject
        expected = JobIdentity(
            repository_id=subject.repository_id,
            workflow_ref=f"{subject.repository}/{WORKFLOW_PATH}@refs/heads/{subject.default_branch}",
            event_name="workflow_dispatch",
            run_id=dispatch.workflow_run or identity.run_id,
            run_attempt=1,
        )
        if wrong := [claim for claim, value in expected if getattr(identity, claim) != value]:
            raise RunnerRefused(
                403, f"This is not the job that was asked for: its {', '.join(wrong)} differs."
            )
        if dispatch.workflow_run is None:
            # The id is no secret, so without a run id from GitHub, the run must be one that we started.
            actions = self.dispatcher.actions_of(run)
            started = actions.run(identity.run_id)
            is_ours = started.actor is not None and started.actor.login == actions.repo.app.login
            if not is_ours or dispatch.id not in started.display_title:
                raise RunnerRefused(
                    403, "This is not the job that was asked for. Its `run-name` must hold the input `job`."
                )

    def _through_gateway(self, spec: AgentSpec, dispatch: Dispatch, held: HeldJob) -> AgentSpec:
        gateway = f"{self.dispatcher.settings.base_url}/gateway"
        routes = [
            through(route, gateway, model_token(dispatch, held, number))
            for number, route in enumerate(spec.agent_config.routes)
        ]
        return spec.model_copy(
            update={"agent_config": spec.agent_config.model_copy(update={"routes": routes})}
        )

    def _renew(self, connection: Connection, dispatch: Dispatch) -> None:
        dispatch.deadline = time.time() + self.dispatcher.settings.actions_silence_seconds
        self.dispatcher.watch(connection, dispatch)

    def _live(self, connection: Connection, dispatch_id: str) -> Dispatch:
        dispatch = dispatches.get(connection, dispatch_id)
        if dispatch is None or dispatch.conclusion:
            raise RunnerRefused(*GONE)
        return dispatch

    def _unclaimed(self, connection: Connection, dispatch_id: str) -> Dispatch:
        dispatch = self._live(connection, dispatch_id)
        if dispatch.secret:
            raise RunnerRefused(409, "This job has been claimed already.")
        return dispatch

    def _holding(
        self, connection: Connection, dispatch_id: str, key: str | None = None
    ) -> tuple[Dispatch, Claim]:
        dispatch = self._live(connection, dispatch_id)
        held, stored = dispatch.held, runs.get(connection, dispatch.run_id)
        if not (held and stored and key in (None, held.key) and held.key in stored.run.jobs):
            raise RunnerRefused(*GONE)
        return dispatch, held_claim(connection, stored, held.key, held.fence, held.notes)


def _redacted(spec: AgentSpec, known: Sequence[str]) -> AgentSpec:
    texts = {name: redact(getattr(spec, name), known) for name in ("instructions", "prompt")}
    artifacts = {name: redact(text, known) for name, text in spec.artifacts.items()}
    attachments = _redacted_files(spec.attachments, known)
    return spec.model_copy(update={**texts, "artifacts": artifacts, "attachments": attachments})


def _redacted_files(files: list[AttachedFile], known: Sequence[str]) -> list[AttachedFile]:
    def redacted(file: AttachedFile) -> AttachedFile:
        text = redact(file.content.decode(errors="surrogateescape"), known)
        return file.model_copy(update={"content": text.encode(errors="surrogateescape")})

    return [file if as_image(file.name, file.content) else redacted(file) for file in files]


def _check_report(work: RunnerWork, report: ReportRequest) -> None:
    result = report.result
    if report.commit != work.on.commit:
        raise RunnerRefused(409, "The result is for another commit.")
    if len(result.bundle or b"") > MAX_BUNDLE_BYTES or len(result.artifact.encode()) > MAX_ARTIFACT_BYTES:
        raise RunnerRefused(
            413, f"A bundle is at most {MAX_BUNDLE_BYTES:,} bytes, and an artifact {MAX_ARTIFACT_BYTES:,}."
        )
    if result.bundle and not result.bundle.startswith((b"# v2 git bundle\n", b"# v3 git bundle\n")):
        raise RunnerRefused(422, "The bundle is not a git bundle.")
    if not result.problem and not _answers(work, result):
        raise RunnerRefused(422, "The result does not answer the job.")


def _answers(work: RunnerWork, result: JobResult) -> bool:
    match work:
        case SuiteWork():
            report = result.suite
            return report is not None and (
                work.lists if report.is_listing else report.whole or bool(work.files)
            )
        case CommandWork():
            return result.suite is None and [each.command for each in result.commands] == work.commands
        case AgentWork():
            return True
