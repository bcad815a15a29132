"""The ways in which a workflow run comes about."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from flowkeeper.playground.github.actions.runs import Cause, WorkflowRun
from flowkeeper.playground.github.actions.workflows import FOLDER, JobDefinition, Workflow
from flowkeeper.playground.github.payloads.accounts import user_json
from flowkeeper.playground.github.payloads.repos import repo_json
from flowkeeper.playground.github.refusal import Refusal, found
from flowkeeper.playground.github.site import MAINTAINER

if TYPE_CHECKING:
    from flowkeeper.playground.github.actions.jobs import Job
    from flowkeeper.playground.github.repos import Repo

MAX_INPUTS = 25
MAX_ENTERPRISE_INPUTS = 10
MAX_INPUT_CHARACTERS = 65_535
MERGE_EVENTS = ("pull_request", "pull_request_review", "pull_request_review_comment")


def dispatch(repo: Repo, file: str, ref: str, inputs: Mapping[str, str], by: str) -> WorkflowRun:
    """The default branch must have the workflow, but the copy at `ref` is the one that runs."""
    found(repo.read(repo.default_branch, f"{FOLDER}/{file}"))
    branch = ref.removeprefix("refs/heads/")
    if branch not in repo.branches:
        raise Refusal(422, f"No ref found for: {ref}")
    limit = MAX_ENTERPRISE_INPUTS if repo.site.enterprise else MAX_INPUTS
    if len(inputs) > limit:
        raise Refusal(422, f"No more than {limit} properties are allowed; {len(inputs)} were supplied.")
    if sum(len(name) + len(value) for name, value in inputs.items()) > MAX_INPUT_CHARACTERS:
        raise Refusal(422, "inputs are too large.")
    return trigger(repo, file, "workflow_dispatch", {"ref": f"refs/heads/{branch}", "inputs": inputs}, by)


def trigger(repo: Repo, file: str, event: str, payload: Mapping[str, Any], by: str) -> WorkflowRun:
    pull = repo.pull(payload["pull_request"]["number"]) if event in MERGE_EVENTS else None
    if pull:
        ref, sha = f"refs/pull/{pull.number}/merge", pull.test_merge()
    else:
        ref = payload.get("ref", f"refs/heads/{repo.default_branch}")
        sha = repo.resolve(ref)
    path = f"{FOLDER}/{file}"
    if (text := repo.read(sha, path)) is None:
        raise Refusal(422, f"Workflow does not have '{event}' trigger: {ref} has no {path}")
    workflow = Workflow.parse(path, text)
    workflow.trigger(event)
    whole = {**payload, "repository": repo_json(repo), "sender": user_json(repo.site, repo.site.user(by))}
    if event == "workflow_dispatch":
        whole |= {"ref": ref, "workflow": path, "inputs": workflow.filled_inputs(payload.get("inputs", {}))}
    return WorkflowRun(repo, workflow, Cause(event, by, ref, sha, whole, pull))


def scripted_job(repo: Repo, sha: str, name: str, beside: Job | None) -> Job:
    """A job of the repository's CI that no file describes, in a run of its own or in `beside`'s."""
    if beside:
        beside.run.workflow.jobs[name] = JobDefinition()
        return beside.run.add_job(name)
    branch = next((branch for branch, tip in repo.branches.items() if tip == sha), repo.default_branch)
    workflow = Workflow.model_validate({"path": f"{FOLDER}/ci.yml", "name": "CI", "jobs": {name: {}}})
    return WorkflowRun(repo, workflow, Cause("push", MAINTAINER, f"refs/heads/{branch}", sha)).job()
