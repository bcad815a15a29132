"""Stages that a writer's own agent does. After the claim, it speaks the runner protocol under /runner."""

from fastapi import APIRouter

from flowkeeper.console.trouble import Trouble
from flowkeeper.console.visit import Visit, Visitor
from flowkeeper.engine.jobs import Job
from flowkeeper.engine.run import Run
from flowkeeper.service.actions.editors import NotOpen
from flowkeeper.service.actions.wire import ExternalAdmission, ExternalStage, ExternalStages
from flowkeeper.store import offers, passes
from flowkeeper.store.dispatches import Claimant
from flowkeeper.text.secrets import redact

pages, api = APIRouter(), APIRouter()


@api.get("/external")
def external_stages(visit: Visitor, repository: str = "") -> ExternalStages:
    """The stages that are for a writer's own agent, open or claimed, oldest run first."""
    places = visit.places(repository)
    with visit.bot.database.reading() as connection:
        found = offers.runs_offering(connection, [place.id for place in places])
    return ExternalStages(stages=[_listed(visit, run, job) for run in found for job in run.external_jobs])


@api.get("/runs/{run_id}/external")
def external_stages_of_run(visit: Visitor, run_id: str) -> ExternalStages:
    """One run's stages that are for a writer's own agent, open or claimed."""
    run = visit.run(run_id)
    return ExternalStages(stages=[_listed(visit, run, job) for job in run.external_jobs])


@api.post("/runs/{run_id}/external/{job}/claim")
def claim_external_stage(visit: Visitor, run_id: str, job: str) -> ExternalAdmission:
    """Claims an open stage with a personal token, and gives a token for that one claim."""
    run, editors = visit.run(run_id), visit.bot.editors
    bearer = visit.request.headers.get("authorization", "").partition(" ")[2].strip()
    with visit.bot.database.reading() as connection:
        token = passes.find(connection, bearer, "token")
    if token is None:
        raise Trouble(403, visit.t("A stage is claimed with a personal token."))
    if not editors.can_write(run, visit.viewer.login):
        raise Trouble(403, visit.t("Only someone with write access can claim a stage."))
    try:
        return editors.admit(run.id, Claimant(login=visit.viewer.login, pass_id=token.id, job=job))
    except NotOpen as taken:
        if taken.holder:
            raise Trouble(
                409, visit.t("The agent of {person} has this stage.", person=taken.holder)
            ) from None
        raise Trouble(404, visit.t("This run has no such stage open for a claim.")) from None


def _listed(visit: Visit, run: Run, job: Job) -> ExternalStage:
    subject, stage = run.charter.subject, run.seen_by(job).stage
    assert stage.agent and job.offer
    return ExternalStage(
        run_id=run.id,
        job=job.key,
        repository=subject.repository,
        number=subject.number,
        title=redact(subject.title, visit.bot.known_secrets),
        flow=run.charter.flow.name,
        stage=stage.id,
        subtask=job.subtask,
        role=stage.agent,
        claimed_by=job.holder,
        activity=job.offer.activity,
        has_outside_text=run.charter.has_outside_text,
    )
