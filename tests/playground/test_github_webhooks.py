"""The events that each act causes, and how they are delivered."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from flowkeeper.playground.github import Refusal
from flowkeeper.playground.github.webhooks import is_local
from tests.support.playground_stage import FILES, FIX, SHOP, staged


@pytest.fixture
def stage(tmp_path):
    with staged(tmp_path) as stage:
        yield stage


def bodies(stage):
    return [payload["comment"]["body"] for name, payload in stage.events() if "comment" in payload]


def test_the_life_of_an_issue(stage):
    issue = stage.repo.open_issue("Bug", labels=["bug", "flow:bugfix"])
    issue.edit(title="Totals", body="Details", by="reporter")
    comment = issue.comment("One")
    comment.edit("Two")
    comment.delete()
    issue.unlabel("bug")
    issue.close()
    issue.reopen()

    events = stage.events()
    assert [name for name, _ in events] == [
        *("issues.opened", "issues.labeled", "issues.labeled", "issues.edited"),
        *("issue_comment.created", "issue_comment.edited", "issue_comment.deleted"),
        *("issues.unlabeled", "issues.closed", "issues.reopened"),
    ]
    assert len(events[0][1]["issue"]["labels"]) == 2
    assert events[3][1]["changes"]["title"] == {"from": "Bug"}


def test_the_life_of_a_pull_request(stage):
    issue = stage.repo.open_issue("Bug")
    stage.repo.commit("release", {"NEWS": "1.0"})
    pull = stage.open_pull(base="release", body="Fixes #1", draft=True)
    first = pull.head
    stage.repo.commit("fix", {"README.md": None})
    pull.change_base("main")
    pull.label("bug")
    pull.comment("Looking")
    pull.request_reviews(["lead"])
    pull.review("approved", inline=[("cart.py", 1, "One"), ("cart.py", 2, "Two")]).dismiss()
    pull.mark_ready()
    pull.close()
    pull.reopen()
    pull.merge()

    events = [(name, payload) for name, payload in stage.events() if name != "check_suite.requested"]
    assert [name.removeprefix("pull_request") for name, _ in events] == [
        *("issues.opened", ".opened", ".synchronize", ".edited", ".labeled", "issue_comment.created"),
        *(".review_requested", "_review.submitted", "_review_comment.created", "_review_comment.created"),
        *("_review.dismissed", ".ready_for_review", ".closed", ".reopened", ".closed", "issues.closed"),
    ]
    last = dict(events)
    assert (last["pull_request.synchronize"]["before"], last["pull_request.synchronize"]["after"]) == (
        first,
        pull.head,
    )
    assert "pull_request" in last["issue_comment.created"]["issue"]
    assert (
        last["pull_request_review.submitted"]["review"].items() >= {"state": "approved", "body": None}.items()
    )
    assert last["pull_request.closed"]["pull_request"]["merged"]
    assert stage.repo.tree("main") == stage.repo.tree(pull.head)
    assert stage.repo.read("main", "README.md") is None
    assert issue.state == "closed"


def test_a_fork_is_followed_and_outlived(stage):
    fork = stage.repo.fork(by="contributor")
    fork.commit("main", FIX, by="contributor")
    pull = stage.repo.open_pull("main", by="contributor", fork=fork)
    tip = fork.commit("main", {"more.txt": "more"}, by="contributor")
    assert stage.event_names() == ["pull_request.opened", "pull_request.synchronize"]
    assert stage.call("GET", f"{SHOP}/pulls/1")["head"]["repo"]["full_name"] == "contributor/shop"

    fork.delete()
    pull.review("approved")
    pull.close()

    assert stage.call("GET", f"{SHOP}/pulls/1")["head"]["repo"] is None
    assert stage.repo.resolve("refs/pull/1/head") == tip


def test_deleting_its_branch_closes_a_pull_request(stage):
    pull = stage.open_pull()
    stage.repo.delete_branch("fix")

    assert stage.event_names()[-1] == "pull_request.closed"
    with pytest.raises(Refusal, match="no branch fix"):
        pull.reopen()


def test_check_events_need_no_subscription(stage):
    pull = stage.open_pull()
    button = {"label": "Approve", "identifier": "approve", "description": "Accept"}
    new = {"name": "plan", "head_sha": pull.head, "conclusion": "action_required", "actions": [button]}
    stage.call("POST", f"{SHOP}/check-runs", new)
    pull.checks["plan"].click("approve", by="lead")
    pull.checks["plan"].rerun()
    pull.checks["plan"].rerun_suite()

    events = dict(stage.events())
    assert list(events) == [
        *("check_suite.requested", "pull_request.opened", "check_run.created", "check_run.completed"),
        *("check_run.requested_action", "check_run.rerequested", "check_suite.rerequested"),
    ]
    click = events["check_run.requested_action"]
    assert (click["sender"]["login"], click["requested_action"]) == ("lead", {"identifier": "approve"})


def test_an_app_hears_its_own_writes_but_only_where_it_listens(stage):
    elsewhere = stage.hub.create_repo("acme/other", FILES)
    elsewhere.open_issue("Not installed")
    stage.app.events.remove("issues")
    stage.repo.open_issue("Not subscribed")
    stage.call("POST", f"{SHOP}/issues/1/comments", {"body": "Mine"})
    stage.hub.install(stage.app, elsewhere)

    (_, own), (added, _) = stage.events()
    assert (own["sender"]["login"], own["sender"]["type"]) == ("flowkeeper[bot]", "Bot")
    assert added == "installation_repositories.added"


def test_an_app_cannot_subscribe_beyond_its_permissions(stage):
    for event in ("pull_request", "installation"):
        with pytest.raises(Refusal, match=event):
            stage.hub.register_app(stage.app.webhook_url, {"issues": "read"}, [event], name="Other")


def test_deliveries_can_be_reordered_lost_and_repeated(stage):
    issue, webhooks = stage.repo.open_issue("Bug"), stage.hub.webhooks
    webhooks.hold()
    issue.comment("first")
    issue.comment("second")
    assert bodies(stage) == []
    webhooks.release(reversed(webhooks.held))
    webhooks.hold()
    issue.comment("lost")
    webhooks.drop()
    assert bodies(stage) == ["second", "first"]

    webhooks.redeliver(webhooks.log[-1])
    assert bodies(stage) == ["first"]
    assert len({headers["x-github-delivery"] for headers, _ in stage.received[-2:]}) == 1
    assert stage.hub.webhooks.pending == 0


def test_a_failed_delivery_is_logged_and_not_retried(stage):
    stage.app.webhook_url = f"{stage.receiver_url}/no/such/route"
    stage.repo.open_issue("Bug")

    assert stage.events() == []
    assert [(each.name, each.status) for each in stage.hub.webhooks.log[2:]] == [("issues.opened", 404)]


def test_events_from_many_threads_arrive_in_the_order_they_happened(stage):
    issue = stage.repo.open_issue("Bug")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(issue.comment, map(str, range(20))))

    assert bodies(stage) == [comment.body for comment in issue.comments]
    assert len(issue.comments) == 20


def test_only_this_machine_is_a_destination():
    assert is_local("http://127.0.0.1:8080/webhook")
    assert is_local("http://localhost/webhook")
    assert not is_local("https://bot.example.com/webhook")
    assert not is_local("http://127.0.0.1@bot.example.com/webhook")
