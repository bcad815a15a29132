"""A job of a workflow run: its check run, its credentials, its variables and its log."""

from __future__ import annotations

import secrets
from datetime import timedelta
from typing import TYPE_CHECKING

from flowkeeper.playground.github.apps import Installation, Token
from flowkeeper.playground.github.checks import CheckChange, CheckRun, Conclusion
from flowkeeper.playground.github.refusal import Refusal
from flowkeeper.playground.github.site import locked

if TYPE_CHECKING:
    from flowkeeper.playground.github.actions.runs import WorkflowRun

FAILED = ("failure", "timed_out", "cancelled")
LONGEST_JOB = timedelta(hours=6)
LAST_WORDS = {
    "failure": "##[error]Process completed with exit code 1.",
    "cancelled": "##[error]The operation was canceled.",
    "timed_out": "##[error]The job has exceeded the maximum execution time.",
}


class Job:
    def __init__(self, run: WorkflowRun, key: str) -> None:
        self.run, self.site, self.key = run, run.site, key
        self.attempt = run.attempt
        self.name = run.workflow.jobs[key].name or key
        self.check = CheckRun(run.suite, CheckChange(name=self.name))
        self.id = self.check.id
        self.check.details_url = self.html_url = f"{run.html_url}/job/{self.id}"
        self.head_sha = run.head_sha
        self.output = ""
        self.token: Token | None = None
        self.oidc_request_token: str | None = None

    def __repr__(self) -> str:
        return f"<Job {self.name}: {self.conclusion or self.status}>"

    @property
    def status(self) -> str:
        return self.check.status

    @property
    def conclusion(self) -> Conclusion | None:
        return self.check.conclusion

    @property
    def permissions(self) -> dict[str, str]:
        asked = self.run.workflow.permissions_of(self.key)
        return dict.fromkeys(asked, "read") if self.run.cause.from_fork else asked

    @property
    def log(self) -> str:
        """As GitHub stores it: a byte-order mark, then the runner's lines around the job's own."""
        ending = LAST_WORDS.get(self.conclusion or "")
        lines = [
            *("##[group]Runner Image", "Image: ubuntu-24.04", "##[endgroup]"),
            *(f"##[group]Run {self.name}", "shell: /usr/bin/bash -e {0}", "##[endgroup]"),
            *self.output.splitlines(),
            *([ending] if ending else []),
            *("Post job cleanup.", "Cleaning up orphan processes"),
        ]
        second = f"{self.check.started_at:%Y-%m-%dT%H:%M:%S}"
        return "\ufeff" + "".join(f"{second}.{tick:07}Z {line}\n" for tick, line in enumerate(lines))

    @locked
    def start(self) -> None:
        if self.status != "queued":
            raise Refusal(409, f"The job {self.name} has already started.")
        site, repo, permissions = self.site, self.run.repo, self.permissions
        if permissions.pop("id_token", None) == "write":
            self.oidc_request_token = secrets.token_urlsafe(48)
        installation = Installation(site, site.next_id(), site.actions_app, repo.owner, site.now(), [repo])
        self.token = installation.issue([repo], permissions, LONGEST_JOB)
        self.check.update(CheckChange(status="in_progress", started_at=site.now()))
        self.run.follow_jobs()

    @locked
    def environment(self) -> dict[str, str]:
        """What a runner tells the job, and its token as GITHUB_TOKEN. A queued job starts."""
        if self.status == "queued":
            self.start()
        if self.token is None:
            raise Refusal(409, f"The job {self.name} has ended.")
        return {**_runner_variables(self), "GITHUB_TOKEN": self.token.text}

    @locked
    def finish(self, conclusion: Conclusion = "success", *, log: str = "") -> None:
        """The run ends with its last job."""
        self.conclude(conclusion, log)
        self.run.follow_jobs()

    def conclude(self, conclusion: Conclusion, log: str) -> None:
        if self.conclusion:
            raise Refusal(409, f"The job {self.name} has ended.")
        self.output = log or self.output
        if self.token:
            del self.site.tokens[self.token.text]
        self.token = self.oidc_request_token = None
        self.check.update(CheckChange(conclusion=conclusion))


def _runner_variables(job: Job) -> dict[str, str]:
    """All but the paths, which a runner makes up itself."""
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
