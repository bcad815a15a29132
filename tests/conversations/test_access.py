"""A 401 or 403 loses nothing, outsiders can't use up the rate limit, and other owners cost nothing."""

from contextlib import closing

import httpx
import pytest

from flowkeeper.github.app import KEY_REFUSED
from tests.support.conversation import running_bench, until
from tests.support.signing_in import signed_in
from tests.support.steering import ASK, flow, run_on

WRITE = flow("write", "id: fix, agent: coder, gate: review, gateQuestion: Agreed?")
HELP = "These are the commands"


@pytest.fixture(scope="module")
def bench(tmp_path_factory, no_model_variables, database):
    """A 401 or 403 counts as lasting after twice the timeout."""
    with running_bench(tmp_path_factory.mktemp("access"), github_timeout=4) as running:
        yield running


def calls(bench, ending, since=0):
    return [call for call in bench.hub.requests[since:] if call.path.endswith(ending)]


def ready(bench):
    return httpx.get(f"{bench.service.url}/readyz", trust_env=False).text


@pytest.mark.parametrize(("status", "lag"), [(401, 7), (403, 1)])
def test_a_new_token_is_waited_for_and_not_replaced(new_repo, bench, monkeypatch, status, lag):
    repo = new_repo(WRITE, private=True)
    issue, since = repo.report_bug(), len(bench.hub.requests)
    bench.hub.tokens.clear()
    monkeypatch.setattr(bench.hub.traffic, "token_lag", lag)
    monkeypatch.setattr(bench.hub.traffic, "lag_status", status)

    issue.comment("/flow write")

    repo.expect("Agreed?")
    # The reaction is sent beside the command, and finds the same token.
    assert len(calls(bench, "/access_tokens", since)) == 1


def test_a_clock_that_runs_fast_is_allowed_for(new_repo, bench, monkeypatch):
    repo = new_repo()
    bench.hub.tokens.clear()
    monkeypatch.setattr(bench.hub.traffic, "clock_error", 7200)

    repo.report_bug().comment("/flow help")

    repo.expect(HELP)
    assert [call.status for call in calls(bench, "/access_tokens")[-2:]] == [401, 201]


def test_a_revoked_key_is_shown_and_the_command_is_kept(new_repo, bench):
    repo = new_repo()
    issue = repo.report_bug()
    with closing(signed_in(bench)) as console:
        bench.hub.tokens.clear()
        fault = bench.hub.fail("POST", "/access_tokens$", 401, times=10**6, message="Bad key")

        issue.target.comment("/flow help")

        until(lambda: KEY_REFUSED in ready(bench))
        assert "Bad key" in console.get("/").text and "Bad key" not in ready(bench)
    fault.times = 0
    bench.settle()
    repo.expect(HELP)
    assert ready(bench) == "ok"


def test_a_passing_denial_at_any_step_drops_nothing_and_stops_no_run(new_repo, bench):
    repo = new_repo(WRITE, private=True)
    steps = [
        ("GET", "/permission$", 403, 3),
        ("GET", "info/refs", 403, 2),
        ("POST", "git-receive-pack", 403, 4),
        ("POST", "/pulls$", 403, 7),
        ("POST", "/comments$", 401, 3),
        ("POST", "/check-runs$", 403, 3),
    ]
    faults = [bench.hub.fail(verb, path, status, times=times) for verb, path, status, times in steps]

    repo.report_bug().target.comment("/flow write")

    until(repo.unread)
    bench.settle()
    repo.expect("Agreed?")
    assert repo.waiting_at == "fix" and not any(fault.times for fault in faults)
    log = bench.service.log
    log.write_text(log.read_text().replace("The push was refused", ""))


def test_a_lasting_refusal_of_one_request_is_answered_and_lets_later_commands_through(new_repo, bench):
    repo = new_repo(ASK)
    issue = repo.report_bug()
    bench.hub.fail("GET", f"/issues/{issue.number}/comments$", 403, times=10**6, message="Not this one")

    issue.target.comment("/flow ask")
    issue.comment("/flow help")

    repo.expect("Not this one", HELP)


def test_a_command_whose_sender_cannot_be_checked_is_kept_and_shown(new_repo, bench):
    repo = new_repo()
    issue = repo.report_bug()
    fault = bench.hub.fail("GET", "/collaborators", 403, times=10**6)
    failed = bench.service.log.read_text().count("delivery failed")

    issue.target.comment("/flow help")

    until(lambda: bench.service.log.read_text().count("delivery failed") > failed)
    until(lambda: "keep failing" in ready(bench))
    fault.times = 0
    bench.settle()
    repo.expect(HELP)


def test_a_flood_costs_little_and_loses_no_writers_command(tmp_path, no_model_variables):
    with running_bench(tmp_path) as bench:
        hub, repo = bench.hub, bench.repo(WRITE, config="onPullRequest: {flow: prove, outsidersPerDay: 0}\n")
        issue = repo.report_bug()
        issue.comment("/flow write")
        repo.expect("Agreed?")
        pull, check, fork = repo.pull.target, repo.check("fix").target, repo.target.fork(by="stranger")
        # Strangers' shares of the quota are gone, and the list leaves everyone out.
        limits = hub.traffic.limits[hub.installations[-1].id]
        limits.requests_an_hour, limits.used = 5000, 2600
        unlisted = hub.fail("GET", "/collaborators$", 404, times=99)

        def waiting():
            keys = bench.query("SELECT ordering_key FROM inbox WHERE delivery IS NOT NULL")
            return [key.partition("#from ")[2] for (key,) in keys]

        for number in range(8):
            stranger, triager = f"stranger{number}", hub.user(f"triager{number}").login
            repo.target.roles[triager] = "triage"
            pull.comment("/flow approve", by=stranger)
            pull.review("approved", by=stranger)
            repo.target.open_issue("A bug").label("flow:write", by=triager)
            check.click(check.buttons[0].identifier, by=triager)
            fork.commit(f"topic{number}", {"notes.txt": stranger}, by="stranger")
            repo.target.open_pull(f"topic{number}", fork=fork, by=stranger)
        hub.webhooks.wait()
        until(lambda: all(waiting()))
        assert limits.used - 2600 < 30 and run_on(repo).round

        def replies():
            return [each.body for each in issue.target.comments if HELP in each.body]

        for writer in "reviewer", "maintainer":
            issue.target.comment("/flow help", by=writer)
        until(replies)
        assert "@maintainer" in replies()[0] and "reviewer" in waiting()

        # A restart has the list read again, as time would.
        bench.service.kill()
        unlisted.times = 0
        bench.service.start()
        issue.target.comment("/flow help", by="reviewer")
        until(lambda: len(replies()) == 3)


def test_other_owners_deliveries_are_not_stored_even_after_a_start_without_github(
    tmp_path, no_model_variables
):
    with running_bench(tmp_path, allowed_owners="") as bench:
        hub = bench.hub
        until(lambda: bench.query("SELECT * FROM bookmarks WHERE name LIKE 'owner %'"))
        own = hub.create_repo("maintainer/shop", {"README.md": "A shop."})
        hub.install(bench.service.app, own)
        bench.settle()
        bench.service.kill()
        hub.traffic.outage = True
        bench.service.start()

        other = bench.repo()
        other.target.commit("topic", {".github/flowkeeper.yml": "language: en\n"})
        other.target.open_pull("topic").comment("/flow help")
        hub.webhooks.wait()
        assert bench.query("SELECT * FROM inbox") == [] and hub.webhooks.log[-1].status < 300

        hub.traffic.outage = False
        issue = own.open_issue("A bug")
        issue.comment("/flow help")
        until(lambda: HELP in issue.comments[-1].body)
        assert not calls(bench, f"/{hub.installations[-1].id}/access_tokens")
