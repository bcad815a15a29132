"""Real workflow files, run by act against the playground."""

import fcntl
import time

import jwt
import pytest

from tests.support.act import pull_request_event, run_workflow, serve_dispatches
from tests.support.playground_stage import FIX, SHOP, staged

REVIEW = """\
on: pull_request
permissions: {contents: read, pull-requests: write}
jobs:
  review:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - id: look
        uses: acme/tools@v1
        with: {key: "${{ secrets.KEY }}"}
      - env: {TOKEN: "${{ github.token }}", NUMBER: "${{ github.event.number }}"}
        run: |
          env
          cat cart.py .git/config
          echo "::warning::Look at rounding"
          curl -fsS -o /dev/null -H "Authorization: Bearer $TOKEN" -d '{"body": "Reviewed"}' \\
            "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues/$NUMBER/comments"
"""
TOOL = """\
name: Tool
description: Measures its key.
inputs: {key: {description: A key.}}
outputs: {length: {description: Its length., value: "${{ steps.measure.outputs.characters }}"}}
runs:
  using: composite
  steps:
    - id: measure
      shell: bash
      env: {KEY: "${{ inputs.key }}"}
      run: |
        echo "characters=${#KEY}" >> "$GITHUB_OUTPUT"
        echo "# Measured" >> "$GITHUB_STEP_SUMMARY"
"""
DISPATCHED = """\
on: {workflow_dispatch: {inputs: {script: {required: true}}}}
permissions: {contents: read, id-token: write}
jobs:
  stage:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with: {fetch-depth: 0}
      - run: ${{ inputs.script }}
"""


@pytest.fixture
def stage(tmp_path):
    with staged(tmp_path) as stage:
        stage.repo.private = True
        stage.repo.commit(
            "main", {".github/workflows/review.yml": REVIEW, ".github/workflows/stage.yml": DISPATCHED}
        )
        yield stage


def review(stage, tmp_path, pull):
    (tmp_path / "tool").mkdir()
    (tmp_path / "tool/action.yml").write_text(TOOL)
    event, tools = pull_request_event(pull), {"acme/tools": tmp_path / "tool"}
    return run_workflow(stage.repo, "review.yml", "pull_request", event, {"KEY": "dummy"}, stand_ins=tools)


def wait_until(condition):
    while not condition():
        time.sleep(0.02)


def test_a_workflow_checks_out_a_pull_request_and_comments_on_it(stage, tmp_path, monkeypatch):
    monkeypatch.setenv("OF_THIS_MACHINE", "1")
    pull = stage.open_pull()

    result = review(stage, tmp_path, pull)

    assert result.conclusion == pull.checks["review"].conclusion == "success", result.log
    assert (result.summary, result.outputs["length"]) == ("# Measured\n", "5")
    assert result.commands == [("warning", "Look at rounding")]
    assert [(each.author, each.body) for each in pull.comments] == [("github-actions[bot]", "Reviewed")]
    assert "return sum(prices)\n" in result.log
    for absent in ("OF_THIS_MACHINE", "extraheader =", "GITHUB_TOKEN=", "ACTIONS_ID_TOKEN"):
        assert absent not in result.log


def test_a_forks_pull_request_has_no_secrets_and_cannot_write(stage, tmp_path):
    fork = stage.repo.fork(by="contributor")
    fork.commit("main", FIX, by="contributor")
    pull = stage.repo.open_pull("main", by="contributor", fork=fork)

    result = review(stage, tmp_path, pull)

    assert (result.conclusion, result.outputs["length"], pull.comments) == ("failure", "0", [])
    assert "error: 403" in result.log


def test_a_dispatched_job_proves_who_it_is(stage):
    script = """
        git branch --show-current >> "$GITHUB_STEP_SUMMARY"
        echo "reply=$(curl -fsS -H "Authorization: Bearer $ACTIONS_ID_TOKEN_REQUEST_TOKEN" \\
          "$ACTIONS_ID_TOKEN_REQUEST_URL&audience=bot" | cut -d '"' -f 4)" >> "$GITHUB_OUTPUT"
    """
    with serve_dispatches(stage.repo) as runner:
        asked = {"ref": "main", "inputs": {"script": script}}
        stage.call("POST", f"{SHOP}/actions/workflows/stage.yml/dispatches", asked)
        [run] = stage.repo.workflow_runs
        wait_until(lambda: run.conclusion)

    [result] = runner.results
    assert (run.conclusion, result.summary) == ("success", "main\n"), result.log
    claims = jwt.decode(result.outputs["reply"], options={"verify_signature": False})
    assert (claims["run_id"], claims["aud"]) == (str(run.id), "bot")


def test_cancelling_a_run_ends_its_processes(stage, tmp_path):
    held, started = tmp_path / "held", tmp_path / "started"
    script = f"flock {held} sh -c 'touch {started}; sleep 3000'; echo done"
    with serve_dispatches(stage.repo):
        run = stage.repo.dispatch("stage.yml", {"script": script})
        wait_until(lambda: started.exists() or run.conclusion)
        stage.call("POST", f"{SHOP}/actions/runs/{run.id}/cancel", status=202)
        wait_until(lambda: run.conclusion)

    assert run.conclusion == "cancelled"
    with held.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
