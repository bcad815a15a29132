"""GitHub Actions: our dispatched workflow, and the repository's own."""

from collections import deque
from dataclasses import dataclass

import httpx

from flowkeeper.github.client import Unavailable
from flowkeeper.github.models import WorkflowRun
from flowkeeper.github.repo import Repo, ignoring

WORKFLOW = "flowkeeper.yml"
WORKFLOW_PATH = f".github/workflows/{WORKFLOW}"
LOG_CHUNK_BYTES, LOG_CHUNKS_KEPT = 100_000, 20


@dataclass(frozen=True)
class Actions:
    repo: Repo

    def dispatch(self, branch: str, job: str) -> int | None:
        """The workflow run's id, which Enterprise Server doesn't give."""
        body = {"ref": branch, "inputs": {"job": job}, "return_run_details": True}
        answer = self.repo.send("POST", f"/actions/workflows/{WORKFLOW}/dispatches", body)
        return int(answer["workflow_run_id"]) if answer else None

    def url_of(self, run: int) -> str:
        return f"{self.repo.url}/actions/runs/{run}"

    def run(self, run: int) -> WorkflowRun:
        return WorkflowRun.model_validate(self.repo.send("GET", f"/actions/runs/{run}"))

    def cancel(self, run: int) -> None:
        with ignoring(404, 409):
            self.repo.send("POST", f"/actions/runs/{run}/cancel")

    def runs_on(self, commit: str) -> list[WorkflowRun]:
        with ignoring(403, 404):
            found = self.repo.pages("/actions/runs", {"head_sha": commit}, "workflow_runs")
            return [WorkflowRun.model_validate(each) for each in found]
        return []

    def run_of_job(self, job: int) -> int | None:
        with ignoring(403, 404):
            return int(self.repo.send("GET", f"/actions/jobs/{job}")["run_id"])
        return None

    def rerun_failed_jobs(self, run: int) -> bool:
        with ignoring(403, 404, 409, 422):
            self.repo.send("POST", f"/actions/runs/{run}/rerun-failed-jobs", {})
            return True
        return False

    def log(self, job: int) -> str:
        """Its last 2 MB. PyGithub would hold all of it, and httpx drops the token when it is redirected."""
        settings = self.repo.app.settings
        url = f"{settings.github_api_url}/repos/{self.repo.name}/actions/jobs/{job}/logs"
        headers = {"Authorization": f"Bearer {self.repo.grant().token}"}
        try:
            with httpx.stream(
                "GET", url, headers=headers, follow_redirects=True, timeout=settings.github_timeout
            ) as answer:
                if answer.is_server_error:
                    raise Unavailable(f"GitHub answered {answer.status_code}.")
                if not answer.is_success:
                    return f"The job's log could not be read: GitHub answered {answer.status_code}."
                return b"".join(deque(answer.iter_bytes(LOG_CHUNK_BYTES), LOG_CHUNKS_KEPT)).decode(
                    errors="replace"
                )
        except httpx.HTTPError:
            raise Unavailable("A job's log could not be downloaded.") from None
