"""Limits, outages and kills."""

import pytest

from flowkeeper.playground.model import Failure, Reply, call
from tests.support import shop
from tests.support.conversation import running_bench, until


def test_a_looping_agent_stops_at_a_named_limit_and_its_work_is_kept(repo):
    repo.agents.plan("fix", answer=call("write", path="NOTES", content="Half done."))
    repo.report_bug().comment("/flow bugfix --gates=auto")

    assert "6" in repo.expect("`/flow resume`")
    assert (repo.pull.draft, repo.read(repo.pull.branch, "NOTES")) == (True, "Half done.")
    assert repo.check("verify").conclusion is None
    repo.click("fix", "Resume")

    repo.expect("The fix is proven")
    assert "interrupted" in repo.agents.prompts("fix")[1]


def test_a_run_stops_at_its_budget_and_resume_grants_one_more(new_repo):
    repo = new_repo(config="budget: {runDollars: 0.5}")
    repo.agents.plan("analyze", answer=Reply("The slice.", input_tokens=190_000))
    issue = repo.report_bug()

    issue.comment("/flow bugfix --gates=auto")
    assert "Cost so far: $0.7" in repo.expect("0.50")
    assert repo.agents.prompts("reproduce") == []
    issue.comment("/flow resume")

    repo.expect("The fix is proven")
    assert "budget $1.00" in repo.status


@pytest.mark.each_database
def test_the_operators_limits_cap_the_repositorys_and_an_installation_has_a_daily_budget(tmp_path):
    with running_bench(tmp_path, run_dollars=2, daily_dollars=0.5) as bench:
        repo, other = bench.repo(config="budget: {runDollars: 100}"), bench.repo()
        repo.agents.plan("analyze", answer=Reply("The slice.", input_tokens=190_000))

        repo.report_bug().comment("/flow bugfix --gates=auto")

        assert "00:00 UTC" in repo.expect("Today's budget")
        assert "budget $2.00" in repo.status and repo.agents.prompts("reproduce") == []
        other.start()


@pytest.mark.each_database
def test_a_model_outage_makes_the_run_wait_and_go_on_by_itself(repo):
    repo.agents.plan("analyze", answer=Failure(503, retry_after=1))

    repo.report_bug().comment("/flow bugfix")

    until(lambda: len(repo.unread()) == 2)
    repo.expect("goes on by itself at", "is the plan right?")


def test_a_models_error_leaves_the_run_resumable(repo):
    repo.agents.plan("reproduce", answer=Failure(400))
    repo.start()

    repo.pull.comment("/flow approve")
    assert "Traceback" not in repo.expect("stopped at **Reproduce**")
    assert repo.check("reproduce").conclusion == "failure"
    repo.pull.comment("/flow resume")

    repo.expect("Receipt: proven")
    assert len(repo.agents.prompts("analyze")) == 1
    assert "failure" not in [
        check.conclusion for check in repo.check_runs if check.head_sha == repo.pull.head
    ]


def test_a_command_given_during_a_github_outage_is_carried_out_after_it(repo, bench):
    issue = repo.report_bug()
    bench.hub.traffic.outage = True
    calls = len(bench.hub.requests)

    issue.target.comment("/flow bugfix")
    until(lambda: len(bench.hub.requests) > calls)
    bench.hub.traffic.outage = False
    bench.settle()

    repo.expect("is the plan right?")


def test_a_github_outage_at_the_push_leaves_the_run_resumable(repo, bench):
    repo.start()
    outage = bench.hub.fail("POST", "git-receive-pack", 503, times=99)

    repo.pull.comment("/flow approve")
    assert "goes on by itself" in repo.expect("GitHub")
    outage.times = 0
    repo.pull.comment("/flow resume")

    repo.expect("Receipt: proven")
    assert len(repo.agents.prompts("ship")) == 1


@pytest.mark.parametrize("status", [400, 403, 422])
def test_a_command_whose_reaction_is_turned_down_is_carried_out_and_not_called_failed(repo, bench, status):
    fault = bench.hub.fail("POST", "/reactions$", status)

    repo.report_bug().comment("/flow bugfix")

    repo.expect("is the plan right?")
    assert fault.times == 0


@pytest.mark.parametrize("path", ["/comments$", "/check-runs$", "git-receive-pack"])
def test_a_write_whose_reply_is_lost_is_not_repeated(repo, bench, path):
    issue = repo.report_bug()
    for _ in range(101):
        issue.target.comment("Me too.", by="reviewer")
    bench.hub.fail("POST", path, times=2, after_applying=True)

    issue.comment("/flow bugfix")

    repo.expect("is the plan right?")
    assert (len(repo.status_comments), len(repo.pulls), len(repo.check_runs), len(repo.branches)) == (
        1,
        1,
        5,
        2,
    )


def test_a_pull_request_whose_reply_is_lost_is_found_again(repo, bench):
    bench.hub.fail("POST", "/pulls$", after_applying=True)

    repo.start()

    assert len(repo.pulls) == 1


def test_a_comment_that_never_landed_is_written_once_it_cannot_be_in_flight(repo, bench):
    issue = repo.report_bug()
    bench.hub.fail("POST", "/issues/1/comments$")

    issue.comment("/flow help")

    repo.expect("These are the commands")


def test_tokens_that_expire_while_a_run_waits_are_replaced(tmp_path):
    """On a GitHub of its own, since a clock that is days ahead would delay other tests' timers."""
    with running_bench(tmp_path) as bench:
        repo = bench.repo()
        repo.start()
        with repo.agents.paused_in("ship"):
            bench.hub.advance_clock(3 * 86400)
            repo.pull.comment("/flow approve")
            bench.hub.advance_clock(61 * 60)
        bench.settle()

        repo.expect("Receipt: proven")


def test_a_kill_loses_no_command_or_finished_stage_and_repeats_no_comment(tmp_path):
    with running_bench(tmp_path, github_timeout=1) as bench:
        repo, kills = bench.repo(), []
        issue = repo.report_bug()

        def kill_after_each_kind_of_write(message):
            kind = getattr(message, "method", None), getattr(message, "route", "")
            if kind[0] in ("POST", "PUT") and kind not in kills and "access_tokens" not in kind[1]:
                kills.append(kind)
                bench.service.kill()

        def keep_serving(phrase):
            while not any(phrase in comment.body for comment in repo.unread()):
                until(
                    lambda: not bench.service.is_running or any(phrase in each.body for each in repo.unread())
                )
                if not bench.service.is_running:
                    bench.service.start()

        bench.hub.observers.append(kill_after_each_kind_of_write)
        issue.target.comment("/flow bugfix --gates=auto")
        keep_serving("The fix is proven")
        bench.hub.observers.pop()
        with repo.agents.paused_in("fix"):
            if not bench.service.is_running:
                bench.service.start()
            repo.pull.comment("/flow revise Once more.")
            bench.service.kill()
        bench.service.start()
        bench.settle()

        repo.expect("The fix is proven", "The fix is proven")
        assert len(kills) >= 4
        assert [len(repo.agents.prompts(stage)) for stage in ("analyze", "reproduce", "fix")] == [1, 1, 3]
        assert (len(repo.status_comments), len(repo.pulls), len(repo.pull.commits)) == (1, 1, 1)
        assert all(check.conclusion for check in repo.check_runs)
        assert repo.read(repo.pull.branch, "shop.py") == shop.FIXED


def test_marking_ready_outlasts_graphqls_rate_limit_and_a_passing_fault(repo, bench):
    repo.start()
    limit = {"type": "RATE_LIMITED", "message": "API rate limit exceeded", "headers": {"Retry-After": "1"}}
    passing = {"message": "Something went wrong while executing your query."}
    faults = [bench.hub.fail("POST", "/graphql", 200, **error) for error in (passing, limit)]

    repo.pull.comment("/flow approve")

    until(repo.unread)
    repo.expect("ready to merge?")
    assert not repo.pull.draft and [fault.times for fault in faults] == [0, 0]
