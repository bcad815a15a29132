"""GitHub Actions: our dispatched workflow, and the repository's own."""

from collections import deque
from dataclasses import dataclass

import httpx

from flowkeeper.github.client import Redirected, Unavailable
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
        # Enterprise Server 3.19 refuses the key, whatever its value.
        details = {} if self.repo.app.settings.is_enterprise_server else {"return_run_details": True}
        body = {"ref": branch, "inputs": {"job": job}, **details}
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
        """Empty if it has expired, if the job never started, or if this is only a check that a job made."""
        try:
            with ignoring(403, 404, 410):
                self.repo.send("GET", f"/actions/jobs/{job}/logs")
        except Redirected as store:
            return self._download(store.location)
        return ""

    def _download(self, url: str) -> str:
        """The last 2 MB, of which PyGithub would hold all. The address is signed, so it gets no token."""
        timeout = self.repo.app.settings.github_timeout
        try:
            with httpx.stream("GET", url, follow_redirects=True, timeout=timeout) as answer:
                if answer.is_client_error and answer.status_code != 429:
                    return ""
                chunks = deque(answer.raise_for_status().iter_bytes(LOG_CHUNK_BYTES), LOG_CHUNKS_KEPT)
                return b"".join(chunks).decode(errors="replace")
        except httpx.HTTPError:
            raise Unavailable("A job's log could not be downloaded.") from None
