"""The variables that a runner sets for a job, but for the paths that it makes up itself."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from flowkeeper.playground.github.actions.jobs import Job


def runner_variables(job: Job) -> dict[str, str]:
    run, site = job.run, job.site
    repo, cause = run.repo, run.cause
    github = {
        "ACTIONS": "true",
        "SERVER_URL": site.url,
        "API_URL": site.api_url,
        "GRAPHQL_URL": site.url + site.graphql_path,
        "REPOSITORY": repo.full_name,
        "REPOSITORY_ID": repo.id,
        "REPOSITORY_OWNER": repo.owner.login,
        "REPOSITORY_OWNER_ID": repo.owner.id,
        "ACTOR": cause.actor,
        "ACTOR_ID": site.user(cause.actor).id,
        "TRIGGERING_ACTOR": run.triggering_actor,
        "EVENT_NAME": cause.event,
        "SHA": cause.sha,
        "REF": cause.ref,
        "REF_NAME": cause.ref_name,
        "REF_TYPE": "branch",
        "HEAD_REF": cause.pull.branch if cause.pull else "",
        "BASE_REF": cause.pull.base if cause.pull else "",
        "WORKFLOW": run.workflow.title,
        "WORKFLOW_REF": run.workflow_ref,
        "WORKFLOW_SHA": cause.sha,
        "RUN_ID": run.id,
        "RUN_NUMBER": run.number,
        "RUN_ATTEMPT": job.attempt,
        "JOB": job.key,
    }
    variables = {"CI": "true", **{f"GITHUB_{name}": str(value) for name, value in github.items()}}
    if job.oidc_request_token:
        variables["ACTIONS_ID_TOKEN_REQUEST_URL"] = site.oidc.request_url(job)
        variables["ACTIONS_ID_TOKEN_REQUEST_TOKEN"] = job.oidc_request_token
    return variables
