"""What keeps us from writing to GitHub delays what we say, and nothing else."""

import time
from contextlib import closing

import pytest

from flowkeeper.github.rate_limits import CREATIONS, RateUsage
from flowkeeper.store import rate_limits
from tests.support.conversation import running_bench, until
from tests.support.dispatching import FILES
from tests.support.signing_in import signed_in
from tests.support.steering import ASK, flow, run_on

WRITE = flow("write", "id: fix, agent: coder, gate: review, gateQuestion: Agreed?")
LIMITED = {"status": 403, "message": "You have exceeded a secondary rate limit."}


@pytest.fixture(scope="module")
def bench(tmp_path_factory, no_model_variables, database):
    """A write that got a 502 is in doubt for twice the timeout."""
    with running_bench(tmp_path_factory.mktemp("limits"), github_timeout=3) as running:
        yield running


def set_posts_used(bench, repo, posts):
    usage, installation = RateUsage(), run_on(repo).spec.subject.installation
    usage.spend({CREATIONS[1]: posts}, time.time())
    with bench.database.writing() as connection:
        rate_limits.put(connection, installation, usage.model_dump_json())


@pytest.mark.parametrize(
    ("obstacle", "way"), [("our throttle", "comment"), ("a limit", "button"), ("502", "review")]
)
def test_commands_act_while_nothing_can_be_written_and_are_answered_once(new_repo, bench, obstacle, way):
    repo = new_repo(WRITE | ASK)
    repo.report_bug().comment("/flow write")
    repo.expect("Agreed?")
    pull = repo.pull.target
    repo.commit("settings", {".github/flowkeeper.yml": "language: en\n"})
    if obstacle == "our throttle":
        set_posts_used(bench, repo, 475)
    else:
        limit = LIMITED | {"headers": {"Retry-After": "3000"}} if obstacle != "502" else {}
        bench.hub.fail("POST", f"/repos/{repo.full_name}/", times=999, **limit)

    for words in "/flow help", "/flow write --dry-run", "/flow write":
        pull.comment(words)
    pull.comment("/flow cancel", by="triager")
    {
        "comment": lambda: pull.comment("/flow cancel"),
        "button": lambda: pull.checks["flow / fix"].click("cancel:1"),
        "review": lambda: pull.review("commented", "/flow cancel"),
    }[way]()
    assert until(lambda: run_on(repo).ended_by) == "maintainer"

    # It is owed a check of its configuration.
    other = repo.target.open_pull("settings")
    other.label("flow:ask")
    asking = until(lambda: (run := run_on(repo, other.number)) and run.round and run)
    with closing(signed_in(bench, "maintainer")) as console:
        answer = console.post(f"/api/runs/{asking.id}/commands", json={"command": "approve", "round": 1})
    assert (answer.json()["state"], run_on(repo, other.number).ending) == ("done", "done")
    assert repo.unread() == []

    bench.service.kill()
    bench.hub.traffic.faults.clear()
    set_posts_used(bench, repo, 0)
    bench.service.start()
    bench.settle()

    replies = "These are the commands", "would do", "already active"
    news = "Agreed?", "sent `/flow approve`", "Done"
    said = [next(filter(each.body.count, (*replies, *news, "is cancelled"))) for each in repo.unread()]
    assert (tuple(filter(replies.count, said)), tuple(filter(news.count, said))) == (replies, news)
    repo.expect(*said)
    assert said.count("is cancelled") == 1


def test_a_limit_that_is_reached_in_mid_push_stops_no_run(new_repo, bench):
    repo = new_repo(WRITE)
    limit = bench.hub.fail("POST", f"{repo.full_name}/pulls$", headers={"Retry-After": "2"}, **LIMITED)

    repo.report_bug().label("flow:write")

    until(repo.unread)
    repo.expect("Agreed?")
    assert (limit.times, len(repo.pulls), len(repo.branches)) == (0, 1, 2)


def test_a_dispatch_waits_for_a_limit(new_repo, bench):
    repo = new_repo(FILES | ASK, config="runsOn: actions", private=True)
    limit = bench.hub.fail(
        "POST", f"{repo.full_name}/.*/dispatches$", headers={"Retry-After": "1"}, **LIMITED
    )

    repo.report_bug().label("flow:ask")

    until(lambda: repo.workflow_runs or repo.unread())
    assert (limit.times, len(repo.workflow_runs), run_on(repo).stop) == (0, 1, None)
