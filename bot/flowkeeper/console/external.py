"""Stages that a writer's own agent does. After the claim, it speaks the runner protocol under /runner."""

from fastapi import APIRouter

from flowkeeper.console.context import RequestContext, SignedIn
from flowkeeper.console.errors import HttpError
from flowkeeper.engine.jobs import Job
from flowkeeper.engine.run import Run
from flowkeeper.remote_runners.external import NotOpen
from flowkeeper.runner.messages import ExternalClaimReply, ExternalStage, ExternalStages
from flowkeeper.store import sessions
from flowkeeper.store.board import runs_offering
from flowkeeper.store.dispatches import Claimant
from flowkeeper.text.secrets import redact

pages, api = APIRouter(), APIRouter()


@api.get("/external")
def external_stages(context: SignedIn, repository: str = "") -> ExternalStages:
    """The stages that are for a writer's own agent, open or claimed, oldest run first."""
    repos = context.repos(repository)
    with context.bot.database.reading() as connection:
        found = runs_offering(connection, [repo.id for repo in repos])
    return ExternalStages(stages=[_listed(context, run, job) for run in found for job in run.external_jobs])


@api.get("/runs/{run_id}/external")
def external_stages_of_run(context: SignedIn, run_id: str) -> ExternalStages:
    """One run's stages that are for a writer's own agent, open or claimed."""
    run = context.run(run_id)
    return ExternalStages(stages=[_listed(context, run, job) for job in run.external_jobs])


@api.post("/runs/{run_id}/external/{job}/claim")
def claim_external_stage(context: SignedIn, run_id: str, job: str) -> ExternalClaimReply:
    """Claims an open stage with a personal token, and gives a token for that one claim."""
    run, editors = context.run(run_id), context.bot.editors
    bearer = context.request.headers.get("authorization", "").partition(" ")[2].strip()
    with context.bot.database.reading() as connection:
        token = sessions.find(connection, bearer, "token")
    if token is None:
        raise HttpError(403, context.t("A stage is claimed with a personal token."))
    if not editors.can_write(run, context.viewer.login):
        raise HttpError(403, context.t("Only someone with write access can claim a stage."))
    try:
        return editors.admit(run.id, Claimant(login=context.viewer.login, pass_id=token.id, job=job))
    except NotOpen as taken:
        if taken.holder:
            raise HttpError(
                409, context.t("The agent of {person} has this stage.", person=taken.holder)
            ) from None
        raise HttpError(404, context.t("This run has no such stage open for a claim.")) from None


def _listed(context: RequestContext, run: Run, job: Job) -> ExternalStage:
    subject, stage = run.spec.subject, run.seen_by(job).stage
    assert stage.agent and job.offer
    return ExternalStage(
        run_id=run.id,
        job=job.key,
        repository=subject.repository,
        number=subject.number,
        title=redact(subject.title, context.bot.known_secrets),
        flow=run.spec.flow.name,
        stage=stage.id,
        subtask=job.subtask,
        role=stage.agent,
        claimed_by=job.holder,
        activity=job.offer.activity,
        has_outside_text=run.spec.has_outside_text,
    )
