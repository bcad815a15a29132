"""Endpoints for check runs and commit statuses."""

from typing import Literal

from pydantic import BaseModel, Field

from flowkeeper.playground.github.api.call import Call, Endpoints
from flowkeeper.playground.github.api.repos import REPO
from flowkeeper.playground.github.checks import CheckChange, CheckRun
from flowkeeper.playground.github.payloads.accounts import Json
from flowkeeper.playground.github.payloads.checks import check_run_json
from flowkeeper.playground.github.payloads.repos import repo_json
from flowkeeper.playground.github.refusal import Refusal, find
from flowkeeper.playground.github.statuses import combined_state, status_json

endpoints = Endpoints(REPO)


class NewCheck(CheckChange):
    name: str = Field(min_length=1)
    head_sha: str = Field(pattern="^[0-9a-f]{40}$")


class CheckFilter(BaseModel):
    check_name: str | None = None
    status: str | None = None
    app_id: int | None = None
    filter: Literal["latest", "all"] = "latest"

    def admits(self, run: CheckRun) -> bool:
        return (
            self.check_name in (None, run.name)
            and self.status in (None, run.status)
            and self.app_id in (None, run.suite.app.id)
        )


@endpoints.on("POST", "/check-runs", 201)
def create_check_run(call: Call) -> Json:
    repo, new = call.repo("checks", "write"), call.body(NewCheck)
    suite = repo.check_suite(call.token().installation.app, repo.resolve(new.head_sha))
    return check_run_json(CheckRun(suite, new))


@endpoints.on("PATCH", "/check-runs/{id:int}")
def change_check_run(call: Call) -> Json:
    run = find(call.repo("checks", "write").check_runs, id=call["id"])
    if run.suite.app is not call.token().installation.app:
        raise Refusal.not_accessible()
    run.update(call.body(CheckChange))
    return check_run_json(run)


@endpoints.on("GET", "/check-runs/{id:int}/annotations")
def list_annotations(call: Call) -> list[Json]:
    run = find(call.repo("checks").check_runs, id=call["id"])
    blobs = f"{run.repo.html_url}/blob/{run.head_sha}"
    return call.page(run.annotations, lambda each: each.model_dump() | {"blob_href": f"{blobs}/{each.path}"})


@endpoints.on("GET", "/commits/{ref:path}/check-runs")
def list_check_runs(call: Call) -> Json:
    repo, wanted = call.repo("checks"), call.query(CheckFilter)
    sha = repo.resolve(call["ref"])
    runs = [run for run in repo.check_runs if run.head_sha == sha]
    if wanted.filter == "latest":
        runs = list({(run.suite, run.name): run for run in runs}.values())
    runs = sorted(filter(wanted.admits, runs), key=lambda run: -run.id)
    return {"total_count": len(runs), "check_runs": call.page(runs, check_run_json)}


@endpoints.on("GET", "/commits/{ref:path}/status")
def get_combined_status(call: Call) -> Json:
    repo = call.repo("statuses")
    sha = repo.resolve(call["ref"])
    statuses = repo.statuses_of(sha)
    return {
        "state": combined_state(statuses),
        "sha": sha,
        "total_count": len(statuses),
        "statuses": call.page(statuses, status_json),
        "repository": repo_json(repo),
        "commit_url": f"{repo.api_url}/commits/{sha}",
        "url": f"{repo.api_url}/commits/{sha}/status",
    }
