"""What the stand-in refuses, and the quirks of GitHub that it keeps."""

import time

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from flowkeeper.playground.github import Refusal
from tests.support.playground_stage import FILES, FIX, SHOP, staged

MARK_READY = """mutation($id: ID!) {
  markPullRequestReadyForReview(input: {pullRequestId: $id}) { pullRequest { isDraft } }
}"""
BUTTON = {"label": "Approve", "identifier": "approve:1", "description": "Accept the plan"}
NOTE = {"path": "cart.py", "start_line": 1, "end_line": 1, "annotation_level": "notice", "message": "Here"}


@pytest.fixture
def stage(tmp_path):
    with staged(tmp_path) as stage:
        yield stage


def test_only_a_current_jwt_of_the_apps_own_key_passes(stage):
    now = int(time.time())
    stage.call("GET", "/app", token=stage.jwt(iss=stage.app.client_id))
    for wrong in (
        stage.jwt(key=rsa.generate_private_key(65537, 2048)),
        stage.jwt(exp=now - 1),
        stage.jwt(exp=now + 3600),
        stage.jwt(iat=now + 300),
        stage.jwt(iss="1"),
        stage.token,
    ):
        stage.call("GET", "/app", token=wrong, status=401)
    stage.call("GET", SHOP, token=stage.jwt(), status=401)
    stage.call("GET", "/users/maintainer", token=stage.jwt(), status=401)


def test_a_token_lasts_an_hour_and_a_new_one_can_be_minted(stage):
    stage.hub.advance_clock(3000)
    stage.call("GET", SHOP)
    stage.hub.advance_clock(600)
    stage.call("GET", SHOP, status=401)

    fresh = stage.call("POST", f"/app/installations/{stage.installation.id}/access_tokens", token=stage.jwt())
    stage.call("GET", SHOP, token=fresh["token"])


def test_a_token_can_be_narrowed_but_not_widened(stage):
    stage.hub.install(stage.app, stage.hub.create_repo("acme/vault", FILES, private=True))
    stage.repo.open_issue("Bug")
    mint = f"/app/installations/{stage.installation.id}/access_tokens"
    scope = {"repositories": ["shop"], "permissions": {"issues": "read"}}
    narrow = stage.call("POST", mint, scope, token=stage.jwt())["token"]

    stage.call("GET", f"{SHOP}/issues/1", token=narrow)
    stage.call("POST", f"{SHOP}/issues/1/comments", {"body": "Hi"}, token=narrow, status=403)
    stage.call("GET", "/repos/acme/vault", token=narrow, status=404)
    stage.call("GET", "/repos/acme/vault")
    for wider in ({"permissions": {"workflows": "write"}}, {"repositories": ["other"]}):
        stage.call("POST", mint, wider, token=stage.jwt(), status=422)


def test_suspending_or_removing_an_installation_ends_its_access(stage):
    mint = f"/app/installations/{stage.installation.id}/access_tokens"
    stage.installation.suspend()
    stage.repo.open_issue("Unheard")
    stage.call("GET", SHOP, status=403)
    stage.call("POST", mint, token=stage.jwt(), status=403)
    stage.installation.unsuspend()
    stage.call("GET", SHOP)
    stage.installation.uninstall()
    stage.call("GET", SHOP, status=401)
    stage.call("POST", mint, token=stage.jwt(), status=404)

    assert stage.event_names() == ["installation.suspend", "installation.unsuspend", "installation.deleted"]


def test_permissions_are_coarse_and_only_users_have_them(stage):
    stage.hub.user("stranger")
    stage.hub.user("Copilot", "Bot").known = False
    stage.hub.user("gone").deleted = True
    path = SHOP + "/collaborators/{}/permission"

    answers = [stage.call("GET", path.format(login)) for login in ("lead", "triager", "stranger")]
    assert [(each["permission"], each["role_name"]) for each in answers] == [
        ("write", "maintain"),
        ("read", "triage"),
        ("read", "read"),
    ]
    for login in ("Copilot", "gone", "never-seen"):
        stage.call("GET", path.format(login), status=404)


def test_people_are_held_to_their_roles(stage):
    issue, pull = stage.repo.open_issue("Bug"), stage.open_pull(by="maintainer")
    issue.label("bug", by="triager")
    for forbidden in (
        lambda: issue.label("flow:bugfix", by="reporter"),
        lambda: issue.comment("Mine").edit("Yours", by="triager"),
        lambda: stage.repo.commit("main", FIX, by="triager"),
        lambda: pull.merge(by="triager"),
        lambda: pull.review("approved", by="maintainer"),
    ):
        with pytest.raises(Refusal):
            forbidden()


def test_a_deleted_author_is_null(stage):
    stage.repo.open_issue("Bug").comment("Me too", by="gone")
    stage.hub.user("gone").deleted = True

    assert stage.call("GET", f"{SHOP}/issues/1/comments")[0]["user"] is None


def test_comments_have_a_size_limit_and_are_listed_since_a_second(stage):
    old = stage.repo.open_issue("Bug").comment("Old")
    path = f"{SHOP}/issues/1/comments"
    stage.hub.advance_clock(60)
    new = stage.call("POST", path, {"body": "x" * 65_536})
    for body in ("x" * 65_537, " "):
        stage.call("POST", path, {"body": body}, status=422)

    assert [each["id"] for each in stage.call("GET", f"{path}?since={new['created_at']}")] == [new["id"]]
    old.edit("Edited")
    assert len(stage.call("GET", f"{path}?since={new['created_at']}")) == 2
    old.delete()
    stage.call("PATCH", f"{SHOP}/issues/comments/{old.id}", {"body": "Back"}, status=404)


def test_a_page_holds_at_most_a_hundred_and_links_to_the_next(stage):
    issue = stage.repo.open_issue("Bug")
    stage.app.events.clear()
    for number in range(101):
        issue.comment(f"Comment {number}")
    stage.client.headers["Authorization"] = f"token {stage.token}"

    first = stage.client.get(f"{stage.hub.api_url}{SHOP}/issues/1/comments?per_page=500")
    second = stage.client.get(first.links["next"]["url"])

    assert (len(first.json()), len(second.json())) == (100, 1)
    assert set(second.links) == {"prev", "first"}


def test_a_pull_request_needs_commits_and_a_free_branch(stage):
    def refusal(**fields):
        new = {"title": "Fix", "head": "fix", "base": "main", **fields}
        return stage.call("POST", f"{SHOP}/pulls", new, status=422)["errors"][0]["message"]

    assert "head is invalid" in refusal()
    assert "No commits between main and main" in refusal(head="main")
    first = stage.open_pull()
    assert "already exists for acme:fix" in refusal()
    stage.call("PATCH", f"{SHOP}/pulls/{first.number}", {"state": "closed"})
    assert "too long" in refusal(title="x" * 257)
    stage.repo.drafts_supported = False
    assert "Draft pull requests are not supported" in refusal(draft=True)
    assert stage.repo.open_pull("fix").number == 2


def test_an_approval_survives_a_push_and_its_dismissal_may_fail(stage):
    pull = stage.open_pull()
    approval, remark = pull.review("approved"), pull.review("commented", "Hm")
    stage.repo.commit("fix", {"more.txt": "more"})
    path, why = f"{SHOP}/pulls/1/reviews/{approval.id}", {"message": "Stale"}

    stage.call("PUT", f"{SHOP}/pulls/1/reviews/{remark.id}/dismissals", why, status=422)
    stage.repo.dismissals = "refused"
    stage.call("PUT", f"{path}/dismissals", why, status=403)
    stage.repo.dismissals = "ignored"
    assert stage.call("PUT", f"{path}/dismissals", why)["state"] == "DISMISSED"

    standing = stage.call("GET", path)
    assert standing["state"] == "APPROVED"
    assert standing["commit_id"] == approval.commit != pull.head


def test_inline_comments_and_reviewers_must_be_valid(stage):
    pull = stage.open_pull(by="maintainer")
    with pytest.raises(Refusal, match="part of the diff"):
        pull.review("commented", inline=[("cart.py", 2, "Fine"), ("cart.py", 9, "Outside")])
    assert pull.reviews == []
    for login in ("maintainer", "stranger"):
        stage.call("POST", f"{SHOP}/pulls/1/requested_reviewers", {"reviewers": [login]}, status=422)


def test_check_runs_keep_to_their_limits(stage):
    usual = {"name": "verify", "head_sha": stage.repo.branches["main"]}
    for wrong in (
        {"status": "completed"},
        {"status": "waiting"},
        {"head_sha": "1" * 40},
        {"output": {"title": "Bytes count", "summary": "é" * 32_768}},
        {"output": {"title": "Many", "summary": "Notes", "annotations": [NOTE] * 51}},
        {"actions": [BUTTON] * 4},
        {"actions": [BUTTON | {"identifier": "x" * 21}]},
    ):
        stage.call("POST", f"{SHOP}/check-runs", usual | wrong, status=422)

    assert stage.repo.check_runs == []
    assert all(": request" in violation for violation in stage.checker.violations)
    stage.checker.violations.clear()


def test_annotations_add_up_and_buttons_wait_for_completion(stage):
    pull = stage.open_pull()
    output = {"title": "Plan", "summary": "Text", "annotations": [NOTE]}
    new = {"name": "analyze", "head_sha": pull.head, "output": output, "actions": [BUTTON]}
    path = f"{SHOP}/check-runs/{stage.call('POST', f'{SHOP}/check-runs', new)['id']}"
    with pytest.raises(Refusal, match="never shown"):
        pull.checks["analyze"].click("approve:1")

    done = stage.call("PATCH", path, {"conclusion": "action_required", "output": output})
    assert done["output"]["annotations_count"] == 2
    assert stage.call("PATCH", path, {"status": "in_progress"})["status"] == "completed"
    stage.repo.commit("fix", {"more.txt": "more"})
    assert pull.checks == {}


def test_graphql_reports_errors_with_status_200(stage):
    pull = stage.open_pull(draft=True)
    request = {"query": MARK_READY, "variables": {"id": stage.call("GET", f"{SHOP}/pulls/1")["node_id"]}}
    weak = stage.installation.mint(permissions={"pull_requests": "write"}).text

    assert stage.call("POST", "/graphql", request, token=weak)["errors"][0]["type"] == "FORBIDDEN"
    assert stage.call("POST", "/graphql", {"query": MARK_READY})["errors"][0]["type"] == "NOT_FOUND"
    assert pull.draft
    assert stage.call("POST", "/graphql", request) == {
        "data": {"markPullRequestReadyForReview": {"pullRequest": {"isDraft": False}}}
    }


def test_a_fault_strikes_before_or_after_the_write(stage):
    issue, path = stage.repo.open_issue("Bug"), f"{SHOP}/issues/1/comments"
    stage.hub.fail("POST", "/comments$", times=2)
    stage.hub.fail("POST", "/comments$", 504, after_applying=True)

    for body, status in (("lost", 502), ("lost", 502), ("landed", 504), ("fine", 201)):
        stage.call("POST", path, {"body": body}, status=status)
    stage.hub.traffic.outage = True
    stage.call("POST", path, {"body": "lost"}, status=503)

    assert [comment.body for comment in issue.comments] == ["landed", "fine"]
    assert [call.status for call in stage.hub.requests] == [502, 502, 504, 201, 503]


def test_the_checker_notices_what_github_would_let_pass(stage):
    stage.repo.open_issue("Bug")
    output = {"title": "T", "summary": "S", "annotations": [NOTE | {"titel": "x"}]}
    stage.call(
        "POST", f"{SHOP}/check-runs", {"name": "n", "head_sha": stage.repo.resolve("main"), "output": output}
    )
    stage.call("GET", f"{SHOP}/pulls?heda=acme:fix")
    stage.call("GET", f"{SHOP}/nothing", status=404)
    stage.repo.associations["reporter"] = "FRIEND"
    stage.call("GET", f"{SHOP}/issues/1")
    stage.repo.issue(1).close()

    expected = [
        "unknown key 'titel'",
        "parameter 'heda'",
        "no such endpoint",
        "response 200",
        "issues.closed",
    ]
    for fragment, violation in zip(expected, stage.checker.violations, strict=True):
        assert fragment in violation
    stage.checker.violations.clear()


def test_one_comment_off_the_diff_or_across_hunks_fails_the_whole_review(stage):
    lines = "".join(f"line {number}\n" for number in range(1, 31))
    stage.repo.commit("main", {"old.txt": lines})
    edited = lines.replace("line 2\n", "two\n").replace("line 29\n", "twenty-nine\n")
    stage.repo.commit("topic", {"old.txt": None, "new.txt": edited})
    pull = stage.repo.open_pull("topic")
    good = {"path": "new.txt", "start_line": 2, "line": 3, "body": "```suggestion\nboth\n```"}

    def review(status, *comments):
        new = {"event": "COMMENT", "body": "Remarks.", "comments": comments}
        stage.call("POST", f"{SHOP}/pulls/{pull.number}/reviews", new, status=status)

    for fault in ({"start_line": 14, "line": 15}, {"line": 29}, {"line": 2}, {"path": "old.txt"}):
        review(422, good, good | fault)
    review(200, good)

    page = stage.client.get(stage.hub.url + pull.path).text
    assert len(pull.review_comments) == 1 and "new.txt:2-3" in page
    assert all(text in page for text in ('"removed">-two', '"removed">-line 3', '"added">+both'))
