"""Endpoints for workflows, their runs and their jobs."""

from pydantic import BaseModel

from flowkeeper.playground.github.actions.jobs import Job
from flowkeeper.playground.github.actions.runs import WorkflowRun
from flowkeeper.playground.github.actions.services import log_link
from flowkeeper.playground.github.api.call import Call, Endpoints
from flowkeeper.playground.github.api.repos import REPO
from flowkeeper.playground.github.payloads.accounts import Json
from flowkeeper.playground.github.payloads.actions import job_json, run_url, workflow_run_json
from flowkeeper.playground.github.refusal import Refusal, find

endpoints = Endpoints(REPO + "/actions")


class Dispatch(BaseModel):
    ref: str
    inputs: dict[str, str] = {}
    return_run_details: bool = False


class RunFilter(BaseModel):
    head_sha: str | None = None
    branch: str | None = None
    event: str | None = None
    status: str | None = None

    def admits(self, run: WorkflowRun) -> bool:
        return (
            self.head_sha in (None, run.head_sha)
            and self.branch in (None, run.head_branch)
            and self.event in (None, run.cause.event)
            and self.status in (None, run.status, run.conclusion)
        )


def _run(call: Call, level: str) -> WorkflowRun:
    return call.repo("actions", level).workflow_run(call["id"])


def _job(call: Call) -> Job:
    return find(call.repo("actions").jobs, id=call["id"])


@endpoints.on("POST", "/workflows/{file}/dispatches", 204)
def dispatch_workflow(call: Call) -> Json | None:
    repo, asked = call.repo("actions", "write"), call.body(Dispatch)
    if call.site.enterprise and "return_run_details" in asked.model_fields_set:
        raise Refusal(422, 'Invalid request.\n\n"return_run_details" is not a permitted key.')
    run = repo.dispatch(call["file"], asked.inputs, ref=asked.ref, by=call.actor)
    if not asked.return_run_details:
        return None
    call.status = 200
    return {"workflow_run_id": run.id, "run_url": run_url(run), "html_url": run.html_url}


@endpoints.on("GET", "/runs")
def list_runs(call: Call) -> Json:
    runs = list(filter(call.query(RunFilter).admits, reversed(call.repo("actions").workflow_runs)))
    return {"total_count": len(runs), "workflow_runs": call.page(runs, workflow_run_json)}


@endpoints.on("GET", "/runs/{id:int}")
def get_run(call: Call) -> Json:
    return workflow_run_json(_run(call, "read"))


@endpoints.on("POST", "/runs/{id:int}/cancel", 202)
def cancel_run(call: Call) -> Json:
    _run(call, "write").cancel(by=call.actor)
    return {}


@endpoints.on("POST", "/runs/{id:int}/rerun-failed-jobs", 201)
def rerun_failed_jobs(call: Call) -> Json:
    _run(call, "write").rerun_failed_jobs(by=call.actor)
    return {}


@endpoints.on("GET", "/jobs/{id:int}")
def get_job(call: Call) -> Json:
    return job_json(_job(call))


@endpoints.on("GET", "/jobs/{id:int}/logs", 302)
def locate_job_log(call: Call) -> None:
    job = _job(call)
    if not job.conclusion:
        raise Refusal.not_found()
    call.headers["Location"] = log_link(job)
