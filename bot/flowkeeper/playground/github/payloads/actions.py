"""Workflows, their runs and their jobs."""

from __future__ import annotations

from typing import TYPE_CHECKING

from flowkeeper.playground.github.payloads.accounts import Json, identity, node_id, timestamp, user_json
from flowkeeper.playground.github.payloads.checks import head_commit_json, suite_pulls_json
from flowkeeper.playground.github.payloads.repos import repo_json

if TYPE_CHECKING:
    from flowkeeper.playground.github.actions.jobs import Job
    from flowkeeper.playground.github.actions.runs import WorkflowRun


def run_url(run: WorkflowRun) -> str:
    return f"{run.repo.api_url}/actions/runs/{run.id}"


def _workflow_url(run: WorkflowRun) -> str:
    return f"{run.repo.api_url}/actions/workflows/{run.workflow_id}"


def workflow_json(run: WorkflowRun) -> Json:
    repo, workflow = run.repo, run.workflow
    return {
        **identity("W", run.workflow_id),
        **dict.fromkeys(("created_at", "updated_at"), timestamp(repo.created_at)),
        "name": workflow.title,
        "path": workflow.path,
        "state": "active",
        "url": _workflow_url(run),
        "html_url": f"{repo.html_url}/blob/{repo.default_branch}/{workflow.path}",
        "badge_url": f"{repo.html_url}/workflows/{run.workflow_id}/badge.svg",
    }


def workflow_run_json(run: WorkflowRun) -> Json:
    site, repo, cause, url = run.site, run.repo, run.cause, run_url(run)
    return {
        **identity("WFR", run.id),
        **{f"{name}_url": f"{url}/{name}" for name in ("artifacts", "cancel", "jobs", "logs", "rerun")},
        # With a `run-name`, GitHub gives it as the run's name too.
        "name": run.display_title,
        "display_title": run.display_title,
        "path": run.workflow.path,
        "referenced_workflows": [],
        "workflow_id": run.workflow_id,
        "workflow_url": _workflow_url(run),
        "event": cause.event,
        "status": run.status,
        "conclusion": run.conclusion,
        "run_number": run.number,
        "run_attempt": run.attempt,
        "previous_attempt_url": f"{url}/attempts/{run.attempt - 1}" if run.attempt > 1 else None,
        "actor": user_json(site, site.user(cause.actor)),
        "triggering_actor": user_json(site, site.user(run.triggering_actor)),
        "head_sha": run.head_sha,
        "head_branch": run.head_branch,
        "head_commit": head_commit_json(run.suite),
        "repository": repo_json(repo),
        "head_repository": repo_json(cause.pull.head_repo if cause.pull else repo),
        "pull_requests": suite_pulls_json(run.suite),
        "check_suite_id": run.suite.id,
        "check_suite_node_id": node_id("CS", run.suite.id),
        "check_suite_url": f"{repo.api_url}/check-suites/{run.suite.id}",
        "url": url,
        "html_url": run.html_url,
        "created_at": timestamp(run.created_at),
        "updated_at": timestamp(run.updated_at),
        "run_started_at": timestamp(run.started_at),
    }


def job_json(job: Job) -> Json:
    run, check = job.run, job.check
    progress = {
        "status": job.status,
        "conclusion": job.conclusion,
        "started_at": timestamp(check.started_at),
        "completed_at": timestamp(check.completed_at),
    }
    set_up = {"status": "completed", "conclusion": "success", "completed_at": progress["started_at"]}
    steps = [
        {**progress, **set_up, "number": 1, "name": "Set up job"},
        {**progress, "number": 2, "name": f"Run {job.name}"},
    ]
    return {
        **identity("CR", job.id),
        **progress,
        **dict.fromkeys(("runner_id", "runner_name", "runner_group_id", "runner_group_name")),
        "name": job.name,
        "steps": [] if job.status == "queued" else steps,
        "labels": ["ubuntu-24.04"],
        "run_id": run.id,
        "run_attempt": job.attempt,
        "run_url": run_url(run),
        "workflow_name": run.display_title,
        "head_sha": run.head_sha,
        "head_branch": run.head_branch,
        "url": f"{run.repo.api_url}/actions/jobs/{job.id}",
        "html_url": job.html_url,
        "check_run_url": f"{run.repo.api_url}/check-runs/{job.id}",
        "created_at": timestamp(check.started_at),
    }
