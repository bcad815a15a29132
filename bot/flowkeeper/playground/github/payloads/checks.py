"""Check runs and suites."""

from __future__ import annotations

from typing import TYPE_CHECKING

from flowkeeper.playground.github.payloads.accounts import Json, app_json, identity, timestamp
from flowkeeper.playground.github.payloads.issues import pull_links_json

if TYPE_CHECKING:
    from flowkeeper.playground.github.checks import CheckRun, CheckSuite


def suite_pulls_json(suite: CheckSuite) -> list[Json]:
    """GitHub leaves out pull requests from forks."""
    repo = suite.repo
    home = {"id": repo.id, "url": repo.api_url, "name": repo.name}
    return [
        {
            "id": pull.id,
            "number": pull.number,
            "url": pull_links_json(pull)["url"],
            "head": {"ref": pull.branch, "sha": pull.head, "repo": home},
            "base": {"ref": pull.base, "sha": pull.base_sha, "repo": home},
        }
        for pull in repo.pulls
        if (pull.state, pull.head_repo, pull.head) == ("open", repo, suite.head_sha)
    ]


def _suite_summary_json(suite: CheckSuite) -> Json:
    branches = suite.repo.branches
    return {
        **identity("CS", suite.id),
        **dict.fromkeys(("created_at", "updated_at"), timestamp(suite.created_at)),
        "url": f"{suite.repo.api_url}/check-suites/{suite.id}",
        "head_sha": suite.head_sha,
        "head_branch": next((name for name, sha in branches.items() if sha == suite.head_sha), None),
        "pull_requests": suite_pulls_json(suite),
    }


def check_suite_json(suite: CheckSuite) -> Json:
    summary, commit = _suite_summary_json(suite), suite.commit
    return {
        **summary,
        "status": "completed" if suite.conclusion else "queued",
        "conclusion": suite.conclusion,
        "before": next(iter(commit.parents), None),
        "after": commit.sha,
        "app": app_json(suite.app),
        "check_runs_url": f"{summary['url']}/check-runs",
        "latest_check_runs_count": len(suite.latest_runs),
        "head_commit": head_commit_json(suite),
    }


def head_commit_json(suite: CheckSuite) -> Json:
    commit = suite.commit
    return {
        **{role: {"name": commit.author, "email": commit.email} for role in ("author", "committer")},
        "id": commit.sha,
        "tree_id": commit.tree,
        "message": commit.message,
        "timestamp": timestamp(suite.created_at),
    }


def check_run_json(run: CheckRun, *, in_webhook: bool = False) -> Json:
    url, html_url = f"{run.repo.api_url}/check-runs/{run.id}", run.site.url + run.path
    return {
        **identity("CR", run.id),
        "name": run.name,
        "head_sha": run.head_sha,
        "external_id": run.external_id,
        "url": url,
        "html_url": html_url,
        "details_url": run.details_url or html_url,
        "status": run.status,
        "conclusion": run.conclusion,
        "started_at": timestamp(run.started_at),
        "completed_at": timestamp(run.completed_at),
        "check_suite": _suite_summary_json(run.suite) if in_webhook else {"id": run.suite.id},
        "app": app_json(run.suite.app),
        "pull_requests": suite_pulls_json(run.suite),
        "output": {
            "title": run.title or None,
            "summary": run.summary or None,
            "text": run.text or None,
            "annotations_count": len(run.annotations),
            "annotations_url": f"{url}/annotations",
        },
    }
