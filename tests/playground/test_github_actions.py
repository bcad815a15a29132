"""Dispatches, the credentials of a job, and other people's CI."""

import re
import threading

import jwt
import pytest

from flowkeeper.playground.github import Refusal
from tests.support.playground_stage import FIX, SHOP, WORKFLOW, WORKFLOWS, git, staged

DISPATCH = f"{SHOP}/actions/workflows/stage.yml/dispatches"


@pytest.fixture
def stage(tmp_path):
    with staged(tmp_path) as stage:
        stage.repo.commit("main", WORKFLOWS)
        stage.events()
        yield stage


def ask_for_id_token(stage, environment, bearer=None):
    bearer = bearer or environment["ACTIONS_ID_TOKEN_REQUEST_TOKEN"]
    url = environment["ACTIONS_ID_TOKEN_REQUEST_URL"] + "&audience=https%3A%2F%2Fbot"
    return stage.client.get(url, headers={"Authorization": f"Bearer {bearer}"})


def verified(stage, token):
    issuer = f"{stage.hub.url}/_services/token"
    discovery = stage.client.get(f"{issuer}/.well-known/openid-configuration").json()
    keys = jwt.PyJWKSet.from_dict(stage.client.get(discovery["jwks_uri"]).json())
    key = keys[jwt.get_unverified_header(token)["kid"]]
    return jwt.decode(token, key, ["RS256"], audience="https://bot", issuer=issuer)


def test_a_dispatch_reaches_the_runner_and_its_end_reaches_the_app(stage):
    stage.repo.on_dispatch = lambda run: (run.start(), run.finish("failure"))
    stage.call("POST", DISPATCH, {"ref": "main", "inputs": {"id": "7"}}, status=204)
    stage.hub.callbacks.wait()

    [run] = stage.repo.workflow_runs
    assert run.inputs == {"id": "7", "speed": "slow"}
    events = stage.events()
    assert [name for name, _ in events] == [
        *("workflow_run.requested", "check_run.created", "check_run.created", "workflow_run.in_progress"),
        *("check_run.completed", "check_run.completed", "check_suite.completed", "workflow_run.completed"),
    ]
    ended = events[-1][1]["workflow_run"]
    assert (ended["display_title"], ended["conclusion"], ended["event"], ended["path"]) == (
        *("Stage 7", "failure", "workflow_dispatch", ".github/workflows/stage.yml"),
    )


def test_a_callback_does_not_hold_up_the_api(stage):
    release = threading.Event()
    stage.repo.on_dispatch = lambda run: release.wait()
    run = stage.repo.dispatch("stage.yml", {"id": "7"})

    assert stage.call("GET", f"{SHOP}/actions/runs/{run.id}")["status"] == "queued"
    assert stage.hub.callbacks.pending == 1
    release.set()


def test_dispatches_that_github_refuses(stage):
    sha = stage.repo.commit("topic", {".github/workflows/new.yml": WORKFLOW})
    stage.repo.commit("manual", {".github/workflows/stage.yml": "on: push\njobs: {work: {}}"})
    good = {"ref": "main", "inputs": {"id": "7"}}
    for change, message in [
        ({"ref": sha}, "No ref found"),
        ({"ref": "manual"}, "does not have 'workflow_dispatch' trigger"),
        ({"inputs": {"id": "7", "other": "x"}}, 'Unexpected inputs provided: ["other"]'),
        ({"inputs": {}}, "Required input 'id'"),
        ({"inputs": {"id": "x" * 65_536}}, "too large"),
    ]:
        assert message in stage.call("POST", DISPATCH, good | change, status=422)["message"]
    stage.call("POST", DISPATCH.replace("stage", "new"), good | {"ref": "topic"}, status=404)
    reader = stage.installation.mint(permissions={"actions": "read"}).text
    stage.call("POST", DISPATCH, good, token=reader, status=403)

    assert stage.repo.workflow_runs == []


@pytest.mark.parametrize(("enterprise", "limit"), [(False, 25), (True, 10)])
def test_the_number_of_inputs_is_limited(tmp_path, enterprise, limit):
    with staged(tmp_path, enterprise=enterprise) as stage:
        stage.repo.commit("main", WORKFLOWS)
        with pytest.raises(Refusal, match=f"No more than {limit} "):
            stage.repo.dispatch("stage.yml", dict.fromkeys(map(str, range(limit + 1)), ""))


def test_a_running_job_is_only_asked_to_stop(stage):
    run = stage.repo.dispatch("stage.yml", {"id": "7"})
    run.start()
    stage.call("POST", f"{SHOP}/actions/runs/{run.id}/cancel", status=202)

    assert (run.status, run.cancel_requested) == ("in_progress", True)


def test_an_id_token_names_the_run_and_is_for_a_running_job_with_the_permission(stage):
    run = stage.repo.dispatch("stage.yml", {"id": "7"})
    environment = run.environment()

    claims = verified(stage, ask_for_id_token(stage, environment).json()["value"])
    assert (claims["repository_id"], claims["run_id"], claims["run_attempt"]) == (
        str(stage.repo.id),
        str(run.id),
        "1",
    )
    assert claims["workflow_ref"] == "acme/shop/.github/workflows/stage.yml@refs/heads/main"
    assert "ACTIONS_ID_TOKEN_REQUEST_URL" not in run.environment("plain")
    assert ask_for_id_token(stage, environment, environment["GITHUB_TOKEN"]).status_code == 401
    run.finish()
    assert ask_for_id_token(stage, environment).status_code == 401


def test_wrong_claims_can_be_signed_with_the_right_key(stage):
    run = stage.repo.dispatch("stage.yml", {"id": "7"})

    claims = verified(stage, run.oidc_token("https://bot", run_id="1", jti=None))
    assert (claims["run_id"], "jti" in claims) == ("1", False)
    with pytest.raises(jwt.ExpiredSignatureError):
        verified(stage, run.oidc_token("https://bot", exp=1))


def test_the_issuers_key_can_be_rotated(stage):
    run = stage.repo.dispatch("stage.yml", {"id": "7"})
    earlier = run.oidc_token("https://bot")
    stage.hub.oidc.key_id = "second"

    assert verified(stage, run.oidc_token("https://bot"))["run_id"] == str(run.id)
    with pytest.raises(KeyError):
        verified(stage, earlier)


def test_a_jobs_token_has_its_permissions_until_the_job_ends(stage, tmp_path):
    pull, issue = stage.open_pull(), stage.repo.open_issue("Bug")
    run = stage.repo.dispatch("stage.yml", {"id": "7"})
    token, plain = (run.environment(job)["GITHUB_TOKEN"] for job in ("work", "plain"))
    pushed = []
    stage.repo.on_push = pushed.append

    stage.call("POST", f"{SHOP}/issues/{pull.number}/comments", {"body": "Hello"}, token=token)
    assert pull.comments[0].author == "github-actions[bot]"
    stage.call("POST", f"{SHOP}/issues/{issue.number}/comments", {"body": "No"}, token=token, status=403)
    assert stage.call("GET", "/users/github-actions[bot]", token=plain)["type"] == "Bot"
    assert stage.call("GET", f"{SHOP}/collaborators/lead/permission", token=plain)["permission"] == "write"
    git(tmp_path, "clone", stage.remote(plain), "clone")
    assert git(tmp_path / "clone", "push", "origin", "HEAD:refs/heads/made", check=False).returncode
    git(tmp_path / "clone", "push", stage.remote(token), "HEAD:refs/heads/made")
    by_a_person = stage.repo.commit("made", FIX)
    stage.hub.callbacks.wait()
    assert pushed == [by_a_person]
    run.finish()
    stage.call("GET", SHOP, token=token, status=401)


def test_a_forks_pull_request_runs_on_its_merge_and_can_only_read(stage):
    fork = stage.repo.fork(by="contributor")
    fork.commit("main", FIX, by="contributor")
    pull = stage.repo.open_pull("main", by="contributor", fork=fork)
    run = stage.repo.trigger("stage.yml", "pull_request", {"pull_request": {"number": 1}}, by="contributor")
    environment = run.environment()

    assert stage.repo.git.log("-1", environment["GITHUB_SHA"])[0].parents == [pull.base_sha, pull.head]
    assert list(pull.checks) == ["work", "plain"]
    assert "ACTIONS_ID_TOKEN_REQUEST_URL" not in environment
    token = environment["GITHUB_TOKEN"]
    stage.call("GET", f"{SHOP}/pulls/1", token=token)
    stage.call("POST", f"{SHOP}/issues/1/comments", {"body": "No"}, token=token, status=403)


def test_a_rerun_repeats_only_the_failed_jobs_of_a_finished_run(stage):
    lint = stage.repo.ci_job("main", "lint")
    tests = stage.repo.ci_job("main", "tests", "failure", beside=lint)
    rerun = f"{SHOP}/actions/runs/{tests.run.id}/rerun-failed-jobs"
    stage.repo.on_rerun = lambda job: job.finish("success")
    stage.call("POST", rerun, status=403)
    lint.finish("success")
    assert tests.run.conclusion == "failure"

    stage.call("POST", rerun, status=201)
    stage.hub.callbacks.wait()

    listing = f"{SHOP}/commits/main/check-runs"
    latest = stage.call("GET", listing)["check_runs"]
    assert [(each["name"], each["conclusion"], each["app"]["slug"]) for each in latest] == [
        ("tests", "success", "github-actions"),
        ("lint", "success", "github-actions"),
    ]
    assert stage.call("GET", f"{listing}?filter=all")["total_count"] == 3
    assert stage.call("GET", f"{SHOP}/actions/jobs/{latest[0]['id']}")["run_attempt"] == 2
    stage.call("POST", rerun, status=403)
    with pytest.raises(Refusal, match="has ended"):
        tests.finish("success")


def test_a_log_is_behind_a_brief_link_that_takes_no_token(stage):
    job = stage.repo.ci_job("main", "tests")
    path = f"{SHOP}/actions/jobs/{job.id}/logs"
    stage.call("GET", path, status=404)
    job.finish("failure", log="FAILED test_größe")
    headers = {"Authorization": f"Bearer {stage.token}"}

    log = stage.client.get(stage.hub.api_url + path, headers=headers, follow_redirects=True)
    assert re.search(r"^\d{4}-\S+Z FAILED test_größe\n\S+Z ##\[error\]", log.content.decode(), re.MULTILINE)
    assert stage.client.get(log.url, headers=headers).status_code == 401
    stage.hub.advance_clock(61)
    assert stage.client.get(log.url).status_code == 403


def test_other_services_report_with_checks_and_statuses(stage):
    path = f"{SHOP}/commits/main/status"
    assert stage.call("GET", path).items() >= {"state": "pending", "total_count": 0}.items()
    check = stage.repo.external_check("main", "coverage")
    assert stage.repo.external_check("main", "coverage", "failure", summary="Down 3%") is check
    stage.repo.set_status("main", "deploy", "failure")
    stage.repo.set_status("main", "deploy", "success", description="Live")

    assert stage.event_names() == [
        "check_run.created",
        "check_run.completed",
        "check_suite.completed",
        "status",
        "status",
    ]
    assert stage.call("GET", path).items() >= {"state": "success", "total_count": 1}.items()
    stage.call("GET", f"{SHOP}/actions/jobs/{check.id}", status=404)


def test_the_pages_show_other_peoples_ci(stage):
    pull = stage.open_pull()
    job = stage.repo.ci_job(pull.head, "unit tests", "failure", log="<b>2 failed</b>")
    stage.repo.set_status(pull.head, "deploy", "pending", description="Uploading")

    for tab in ("", "/checks"):
        page = stage.client.get(stage.hub.url + pull.path + tab).text
        assert "unit tests" in page
        assert "Uploading" in page
    assert job.html_url in page
    for url in (job.html_url, job.run.html_url):
        assert "&lt;b&gt;2 failed" in stage.client.get(url).text
