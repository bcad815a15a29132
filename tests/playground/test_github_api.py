"""Each REST endpoint, in both layouts, held to GitHub's description of it."""

from urllib.parse import parse_qsl

import pytest
from github import Auth, GithubIntegration

from flowkeeper.playground.github.api import REST
from tests.support.playground_stage import FIX, SHOP, WORKFLOWS, staged
from tests.support.shapes import departures

SELECTED = "clientMutationId pullRequest { isDraft }"


@pytest.fixture(params=[False, True], ids=["github.com", "enterprise"])
def stage(tmp_path, request):
    with staged(tmp_path, enterprise=request.param) as stage:
        yield stage


def tour_the_app(stage):
    hub, as_app = stage.hub, {"token": stage.jwt()}
    assert stage.call("GET", "/app", **as_app)["slug"] == "flowkeeper"
    moved = stage.app.webhook_url + "?moved"
    stage.call("PATCH", "/app/hook/config", {"url": moved}, **as_app)
    assert stage.call("GET", "/app/hook/config", **as_app)["url"] == moved
    [newest] = stage.call("GET", "/app/hook/deliveries?per_page=1&status=success", **as_app)
    delivery = stage.call("GET", f"/app/hook/deliveries/{newest['id']}", **as_app)
    assert delivery["request"]["payload"]["action"] == newest["action"]
    stage.call("POST", f"/app/hook/deliveries/{newest['id']}/attempts", status=202, **as_app)
    assert stage.call("GET", "/apps/flowkeeper")["id"] == stage.app.id
    [installation] = stage.call("GET", "/app/installations", **as_app)
    path = f"/app/installations/{installation['id']}/access_tokens"
    stage.token = stage.call("POST", path, {"repositories": ["shop"]}, status=201, **as_app)["token"]
    hub.manifest_codes["code"] = stage.app
    assert stage.call("POST", "/app-manifests/code/conversions", status=201)["pem"] == stage.app.pem
    assert stage.call("GET", "/users/flowkeeper[bot]")["type"] == "Bot"


def tour_the_repository(stage):
    stage.repo.protect("main")
    stage.repo.set_rules("flow/*", "non_fast_forward")
    assert stage.call("GET", SHOP)["default_branch"] == "main"
    assert stage.call("GET", f"{SHOP}/collaborators/maintainer/permission")["permission"] == "write"
    assert [each["login"] for each in stage.call("GET", f"{SHOP}/collaborators?permission=admin")] == []
    assert stage.call("GET", f"{SHOP}/branches/main")["protected"]
    assert [rule["type"] for rule in stage.call("GET", f"{SHOP}/rules/branches/flow/1")] == [
        "non_fast_forward"
    ]


def tour_files_and_teams(stage):
    stage.repo.commit("main", {"NOTES": "Read me.\n" * 4})
    assert stage.call("GET", f"{SHOP}/contents/NOTES")["content"] == "UmVhZCBtZS4K" * 4 + "\n"
    stage.repo.commit("moved", {"NOTES": None, "README": "Read me.\n" * 5})
    pull = stage.repo.open_pull("moved")
    [file] = stage.call("GET", f"{SHOP}/pulls/{pull.number}/files")
    assert (file["previous_filename"], file["filename"]) == ("NOTES", "README")
    made = stage.call("POST", f"{SHOP}/issues", {"title": "Weekly"}, status=201)
    assert stage.call("GET", f"{SHOP}/issues?creator=flowkeeper[bot]")[0] == made
    assert stage.call("GET", "/installation/repositories")["total_count"] == 1

    stage.hub.teams["acme/core"] = {"maintainer": "active", "invited": "pending"}
    stage.call("GET", "/orgs/acme/teams/core/members", status=403)
    stage.app.permissions["members"] = "read"
    allowed = {"token": stage.hub.installations[0].mint().text}
    assert len(stage.call("GET", "/orgs/acme/teams/core/members", **allowed)) == 1
    assert stage.call("GET", "/orgs/acme/teams/core/memberships/invited", **allowed)["state"] == "pending"


def tour_an_issue(stage):
    issue = stage.repo.open_issue("Totals are off", labels=["bug", "flow:bugfix"])
    path = f"{SHOP}/issues/{issue.number}"
    assert stage.call("GET", path)["body"] is None
    comment_path = f"{SHOP}/issues/comments/{stage.call('POST', f'{path}/comments', {'body': 'One'})['id']}"
    stage.call("PATCH", comment_path, {"body": "Two"})
    assert stage.call("GET", comment_path)["user"]["login"] == "flowkeeper[bot]"
    assert [comment["body"] for comment in stage.call("GET", f"{path}/comments")] == ["Two"]
    for target in (path, comment_path):
        stage.call("POST", f"{target}/reactions", {"content": "eyes"}, status=201)
        stage.call("POST", f"{target}/reactions", {"content": "eyes"}, status=200)
    stage.call("DELETE", comment_path, status=204)
    assert stage.call("GET", f"{path}/comments") == []
    assert [label["name"] for label in stage.call("DELETE", f"{path}/labels/Flow:Bugfix")] == ["bug"]
    stage.call("DELETE", f"{path}/labels/flow:bugfix", status=404)


def tour_a_pull(stage):
    stage.repo.commit("fix", FIX)
    new = {"title": "Fix", "head": "fix", "base": "main", "draft": True}
    pull = stage.repo.pull(stage.call("POST", f"{SHOP}/pulls", new, status=201)["number"])
    path = f"{SHOP}/pulls/{pull.number}"
    assert len(stage.call("GET", f"{SHOP}/pulls?head=acme:fix&state=all")) == 1
    assert stage.call("GET", f"{SHOP}/pulls?head=acme:other") == []
    node = stage.call("PATCH", path, {"body": "Fixes #1"})["node_id"]
    for mutation in ("markPullRequestReadyForReview", "convertPullRequestToDraft"):
        query = f'mutation {{ {mutation}(input: {{pullRequestId: "{node}"}}) {{ {SELECTED} }} }}'
        stage.call("POST", "/../graphql" if stage.hub.enterprise else "/graphql", {"query": query})
    assert stage.call("GET", path).items() >= {"body": "Fixes #1", "additions": 1, "commits": 1}.items()
    review = pull.review("changes_requested", inline=[("cart.py", 2, "Round it.")])
    review_path = f"{path}/reviews/{review.id}"
    assert stage.call("GET", review_path)["commit_id"] == pull.head
    [comment] = stage.call("GET", f"{review_path}/comments")
    stage.call("POST", f"{SHOP}/pulls/comments/{comment['id']}/reactions", {"content": "eyes"})
    assert comment["diff_hunk"].endswith("+    return sum(prices)")
    stage.call("POST", f"{path}/comments/{comment['id']}/replies", {"body": "Done."}, status=201)
    listed = stage.call("GET", f"{path}/comments")
    assert [(each["line"], each.get("in_reply_to_id")) for each in listed] == [(2, None), (2, comment["id"])]
    stage.call("DELETE", f"{SHOP}/pulls/comments/{listed[1]['id']}", status=204)
    assert len(stage.call("GET", f"{path}/comments")) == 1
    assert stage.call("PUT", review_path, {"body": "Reworded."})["body"] == "Reworded."
    stage.call("PUT", f"{review_path}/dismissals", {"message": "Addressed."})
    assert [each["state"] for each in stage.call("GET", f"{path}/reviews")] == ["DISMISSED", "COMMENTED"]
    stage.call("POST", f"{path}/requested_reviewers", {"reviewers": ["maintainer"]}, status=201)
    assert pull.requested_reviewers == ["maintainer"]
    span = {"path": "cart.py", "start_line": 1, "line": 2, "body": "Name it."}
    stage.call("POST", f"{path}/reviews", {"event": "COMMENT", "body": "One remark.", "comments": [span]})
    assert stage.call("GET", f"{path}/comments")[-1].items() >= span.items()


def tour_the_checks(stage):
    new = {"name": "verify", "head_sha": stage.repo.branches["fix"], "status": "in_progress"}
    stage.call("POST", f"{SHOP}/check-runs", new, status=201)
    run = stage.call("POST", f"{SHOP}/check-runs", new, status=201)
    note = {
        "path": "cart.py",
        "start_line": 2,
        "end_line": 2,
        "annotation_level": "notice",
        "message": "Fixed",
    }
    done = {
        "conclusion": "success",
        "output": {"title": "Proven", "summary": "All pass.", "annotations": [note]},
    }
    assert stage.call("PATCH", f"{SHOP}/check-runs/{run['id']}", done)["status"] == "completed"
    assert stage.call("GET", f"{SHOP}/check-runs/{run['id']}/annotations")[0].items() >= note.items()
    listing = f"{SHOP}/commits/fix/check-runs"
    assert [each["id"] for each in stage.call("GET", listing)["check_runs"]] == [run["id"]]
    assert stage.call("GET", f"{listing}?filter=all&check_name=verify")["total_count"] == 2
    assert stage.call("GET", f"{listing}?check_name=other")["total_count"] == 0


def tour_actions(stage):
    sha = stage.repo.commit("main", WORKFLOWS)
    path, asked = f"{SHOP}/actions/workflows/stage.yml/dispatches", {"ref": "main", "inputs": {"id": "7"}}
    status = 422 if stage.hub.enterprise else 200
    details = stage.call("POST", path, asked | {"return_run_details": True}, status=status)
    if stage.hub.enterprise:
        stage.call("POST", path, asked, status=204)
    [listed] = stage.call("GET", f"{SHOP}/actions/runs?head_sha={sha}")["workflow_runs"]
    assert stage.hub.enterprise or details["workflow_run_id"] == listed["id"]
    assert (listed["display_title"], listed["actor"]["login"]) == ("Stage 7", "flowkeeper[bot]")
    path = f"{SHOP}/actions/runs/{listed['id']}"
    stage.call("POST", f"{path}/cancel", status=202)
    stage.call("POST", f"{path}/cancel", status=409)
    stage.call("POST", f"{path}/rerun-failed-jobs", status=201)
    assert stage.call("GET", path)["run_attempt"] == 2
    job = stage.repo.ci_job(sha, "tests", "failure")
    assert stage.call("GET", f"{SHOP}/actions/jobs/{job.check.id}")["run_id"] == job.run.id
    stage.call("GET", f"{SHOP}/actions/jobs/{job.id}/logs", status=302)
    stage.repo.external_check(sha, "coverage", "success")
    stage.repo.set_status(sha, "deploy", "error")
    assert stage.call("GET", f"{SHOP}/commits/main/status")["state"] == "failure"


def tour_an_advisory(stage):
    path, new = (
        f"{SHOP}/security-advisories",
        {"summary": "A flaw", "description": "One", "vulnerabilities": []},
    )
    if stage.hub.enterprise:
        stage.call("POST", path, new, status=404)
    name = "GHSA-2222-2222-2222" if stage.hub.enterprise else stage.call("POST", path, new)["ghsa_id"]
    status = 404 if stage.hub.enterprise else 200
    stage.call("PATCH", f"{path}/{name}", {"collaborating_users": ["maintainer"]}, status=status)
    stage.call("GET", f"{path}/{name}", status=status)
    assert len(stage.call("GET", f"{path}?state=draft")) == (not stage.hub.enterprise)
    for advisory in stage.repo.advisories:
        assert advisory.is_readable_by("maintainer") and not advisory.is_readable_by("lead")
        assert "A flaw" in stage.client.get(stage.hub.url + advisory.path).text


def tour_git_data(stage):
    def make(kind, **body):
        return stage.call("POST", f"{SHOP}/git/{kind}", body)

    main = stage.repo.resolve("main")
    item = {"path": "new", "mode": "100644", "type": "blob", "sha": make("blobs", content="text")["sha"]}
    tree = make("trees", base_tree=stage.repo.tree(main), tree=[item])["sha"]
    person = {"name": "maintainer", "email": "maintainer@example.com"}
    commit = make("commits", message="Add", tree=tree, parents=[main], author=person)
    make("refs", ref="refs/heads/made/here", sha=main)
    stage.call("PATCH", f"{SHOP}/git/refs/heads/made/here", {"sha": commit["sha"]})
    stage.call("PATCH", f"{SHOP}/git/refs/heads/made/here", {"sha": main}, status=422)
    assert (stage.repo.read("made/here", "new"), commit["verification"]["verified"]) == ("text", False)
    stage.call("DELETE", f"{SHOP}/git/refs/heads/made/here")
    stage.call("DELETE", f"{SHOP}/git/refs/heads/made/here", status=422)
    assert stage.call("GET", f"{SHOP}/rulesets/1")["current_user_can_bypass"] == "never"
    assert stage.call("GET", f"{SHOP}/installation", token=stage.jwt())["id"] == stage.installation.id


def tour_as_a_user(stage):
    hub, app, token_url = stage.hub, stage.app, f"{stage.hub.url}/login/oauth/access_token"
    app.callback_urls = ["https://app.example/back"]
    hub.install(app, hub.create_repo("acme/other", {"README.md": "Public, but not theirs."}))
    authorize = f"{hub.url}/login/oauth/authorize?client_id={app.client_id}"
    assert stage.client.get(f"{authorize}&redirect_uri=https://app.example/back/more").status_code == 400
    back = stage.client.post(authorize, data={"login": "triager"}).headers["location"]
    asked = {"client_id": app.client_id, "client_secret": app.client_secret, "code": back.partition("=")[2]}
    as_user = {"token": dict(parse_qsl(stage.client.post(token_url, params=asked).text))["access_token"]}
    again = stage.client.post(token_url, data=asked, headers={"Accept": "application/json"})
    assert again.json()["error"] == "bad_verification_code"

    assert stage.call("GET", "/user", **as_user)["login"] == "triager"
    [installation] = stage.call("GET", "/user/installations", **as_user)["installations"]
    listed = stage.call("GET", f"/user/installations/{installation['id']}/repositories", **as_user)
    [permissions] = (each["permissions"] for each in listed["repositories"])
    assert [name for name, is_held in permissions.items() if is_held] == ["triage", "pull"]
    stage.call("GET", "/user", status=403)


def test_every_endpoint_answers_as_github_describes_and_as_it_was_recorded(stage):
    answers = []
    stage.client.event_hooks["response"] = [answers.append]
    stage.hub.traffic.limits[stage.installation.id].requests_an_hour = 5000

    for tour in (
        tour_the_app,
        tour_the_repository,
        tour_an_issue,
        tour_a_pull,
        tour_the_checks,
        tour_actions,
        tour_an_advisory,
        tour_files_and_teams,
        tour_git_data,
        tour_as_a_user,
    ):
        tour(stage)

    assert {(endpoint.method, endpoint.route) for endpoint in REST} <= stage.checker.seen
    # The recordings are of github.com.
    assert stage.hub.enterprise or not (found := set(departures(answers))), "\n".join(sorted(found))


def test_pygithub_signs_in_follows_pages_and_marks_a_draft_ready(stage):
    pull = stage.open_pull(draft=True)
    stage.hub.webhooks.hold()
    for number in range(31):
        pull.comment(f"Comment {number}")
    auth = Auth.AppAuth(stage.app.id, stage.app.pem)
    pace = {"seconds_between_requests": 0, "seconds_between_writes": 0}
    app = GithubIntegration(auth=auth, base_url=stage.hub.api_url, **pace)
    remote = app.get_github_for_installation(stage.installation.id).get_repo("acme/shop").get_pull(1)

    assert [each.body for each in remote.get_issue_comments()] == [each.body for each in pull.comments]
    remote.mark_ready_for_review()
    assert not pull.draft
