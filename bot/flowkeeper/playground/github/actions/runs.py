"""A run of a workflow, through its attempts."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from flowkeeper.playground.github.actions.jobs import FAILED, Job
from flowkeeper.playground.github.checks import CheckSuite, Conclusion, overall
from flowkeeper.playground.github.payloads.actions import workflow_json, workflow_run_json
from flowkeeper.playground.github.refusal import Refusal, found
from flowkeeper.playground.github.site import MAINTAINER, locked

if TYPE_CHECKING:
    from flowkeeper.playground.github.actions.workflows import Workflow
    from flowkeeper.playground.github.pulls import Pull
    from flowkeeper.playground.github.repos import Repo

RunConclusion = Conclusion | Literal["startup_failure"]


@dataclass(frozen=True)
class Cause:
    """The event that starts a run."""

    event: str
    actor: str
    ref: str
    sha: str
    """For a pull request, its test merge."""
    payload: Mapping[str, Any] = field(default_factory=dict)
    pull: Pull | None = None

    @property
    def ref_name(self) -> str:
        return self.ref.split("/", 2)[-1]

    @property
    def from_fork(self) -> bool:
        return self.pull is not None and self.pull.head_repo is not self.pull.repo


class WorkflowRun:
    def __init__(self, repo: Repo, workflow: Workflow, cause: Cause) -> None:
        self.repo, self.site, self.workflow, self.cause = repo, repo.site, workflow, cause
        self.id = self.site.next_id()
        earlier = [run for run in repo.workflow_runs if run.workflow.path == workflow.path]
        self.workflow_id: int = earlier[0].workflow_id if earlier else self.site.next_id()
        self.number = len(earlier) + 1
        self.inputs: dict[str, str] = dict(cause.payload.get("inputs", {}))
        github = {"actor": cause.actor, "event": cause.payload, "ref_name": cause.ref_name}
        self.display_title = workflow.display_title({"inputs": self.inputs, "github": github})
        self.head_sha = cause.pull.head if cause.pull else cause.sha
        self.head_branch = cause.pull.branch if cause.pull else cause.ref_name
        self.suite = CheckSuite(repo, self.site.actions_app, self.head_sha)
        self.created_at = self.site.now()
        self.attempt = 0
        self.status = "queued"
        self.jobs: dict[str, Job] = {}
        """The latest of each, by its key in the workflow file."""
        self.all_jobs: list[Job] = []
        repo.workflow_runs.append(self)
        self._begin_attempt(list(workflow.jobs), cause.actor)

    def __repr__(self) -> str:
        return f"<WorkflowRun {self.display_title}: {self.conclusion or self.status}>"

    @property
    def path(self) -> str:
        return f"/{self.repo.full_name}/actions/runs/{self.id}"

    @property
    def html_url(self) -> str:
        return self.site.url + self.path

    @property
    def workflow_ref(self) -> str:
        return f"{self.repo.full_name}/{self.workflow.path}@{self.cause.ref}"

    @property
    def cancel_requested(self) -> bool:
        return self.cancellation.is_set()

    def job(self, key: str | None = None) -> Job:
        """The first, unless one is named."""
        return found(self.jobs.get(key or next(iter(self.jobs))))

    def environment(self, job: str | None = None) -> dict[str, str]:
        return self.job(job).environment()

    def oidc_token(self, audience: str, **claim_overrides: Any) -> str:
        """Signed whatever the run's state and permissions. An override of None leaves the claim out."""
        return self.site.oidc.sign(self.job(), audience, **claim_overrides)

    @locked
    def start(self) -> None:
        self._require_unfinished("start")
        for job in self.jobs.values():
            if job.status == "queued":
                job.start()

    @locked
    def finish(self, conclusion: RunConclusion = "success", *, log: str = "") -> None:
        """End every job that hasn't ended."""
        self._require_unfinished("finish")
        for job in self.jobs.values():
            if not job.conclusion:
                job.conclude("failure" if conclusion == "startup_failure" else conclusion, log)
        self._complete(conclusion)

    @locked
    def cancel(self, *, by: str = MAINTAINER) -> None:
        """A queued run ends at once. One in progress goes on until its runner finishes it."""
        self.repo.require_role(by, "write")
        self._require_unfinished("cancel")
        self.cancellation.set()
        if self.status == "queued":
            self.finish("cancelled")

    @locked
    def rerun_failed_jobs(self, *, by: str = MAINTAINER) -> None:
        self.repo.require_role(by, "write")
        if not self.conclusion:
            raise Refusal(403, "This workflow is already running")
        failed = [key for key, job in self.jobs.items() if job.conclusion in FAILED]
        if not failed or self.conclusion == "startup_failure":
            raise Refusal(403, "This workflow run cannot be retried")
        self._begin_attempt(failed, by)
        for key in failed:
            self.site.callbacks.start(self.repo.on_rerun, self.jobs[key])

    def add_job(self, key: str) -> Job:
        self._require_unfinished("add a job to")
        self.jobs[key] = Job(self, key)
        self.all_jobs.append(self.jobs[key])
        return self.jobs[key]

    def follow_jobs(self) -> None:
        conclusions = [job.conclusion for job in self.jobs.values() if job.conclusion]
        if len(conclusions) == len(self.jobs):
            self._complete(overall(conclusions))
        elif self.status == "queued":
            self.status = "in_progress"
            self._announce("in_progress")

    def _begin_attempt(self, keys: list[str], by: str) -> None:
        self.attempt += 1
        self.triggering_actor = by
        self.status = "queued"
        self.conclusion: RunConclusion | None = None
        self.cancellation = threading.Event()
        self.started_at = self.updated_at = self.site.now()
        # GitHub sends no `requested` for a re-run.
        if self.attempt == 1:
            self._announce("requested")
        for key in keys:
            self.add_job(key)

    def _complete(self, conclusion: RunConclusion) -> None:
        self.status, self.conclusion = "completed", conclusion
        self.suite.announce_completion()
        self._announce("completed")

    def _require_unfinished(self, verb: str) -> None:
        if self.conclusion:
            raise Refusal(409, f"Cannot {verb} a workflow run that is completed.")

    def _announce(self, action: str) -> None:
        self.updated_at = self.site.now()
        fields: dict[str, Any] = {"workflow_run": workflow_run_json(self), "workflow": workflow_json(self)}
        self.repo.emit("workflow_run", action, self.triggering_actor, **fields)
