"""Several processes against the playground's enforcement of GitHub's limits."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import insert

from flowkeeper.github.client import Throttled
from flowkeeper.github.rate_limits import RateUsage, cost_of
from flowkeeper.github.throttle import Throttle, request_priority
from flowkeeper.playground.github.traffic import Limits
from flowkeeper.publish import publisher
from flowkeeper.publish.view import Links, View
from flowkeeper.settings import Settings
from flowkeeper.store import rate_limits, tables
from flowkeeper.store.writes import Writes
from tests.support.engine import World


def until_throttled(processes, request):
    """How many requests went, and the wait that the next was given."""
    for sent, process in enumerate(itertools.islice(itertools.cycle(processes), 200)):
        try:
            request(process)
        except Throttled as throttled:
            assert throttled.unsent
            return sent, throttled.wait
    pytest.fail("nothing was throttled")


def comment(repo):
    repo.comment(1, "Hello.")


def read(repo):
    repo.issue(1)


def test_processes_share_the_limit_on_new_content_and_keep_the_last_of_it_for_what_is_urgent(site_on_each):
    site = site_on_each
    site.stage.repo.open_issue("A bug")
    site.limits.creations_a_minute = 80
    both = site.process(), site.process()

    with request_priority("progress"):
        progress, _ = until_throttled(both, comment)
    urgent, wait = until_throttled(both, comment)
    read(both[0])
    site.advance(wait)
    comment(both[1])

    assert (progress, urgent, site.refusals) == (60, 16, [])


@pytest.mark.parametrize("secondary_limits", [True, False])
def test_the_primary_limit_is_read_from_answers_and_a_reserve_is_kept(site, secondary_limits):
    site.stage.repo.open_issue("A bug")
    site.limits.requests_an_hour = 40
    first = site.process(secondary_limits)

    with request_priority("background"):
        background, _ = until_throttled([first], read)
    with request_priority("progress"):
        progress, _ = until_throttled([first], read)
    urgent, wait = until_throttled([first], read)
    with request_priority("command"):
        commands, _ = until_throttled([first], read)
    with request_priority("background"):
        unsent, _ = until_throttled([site.process(secondary_limits)], read)
    site.advance(wait)
    read(first)

    assert (background, progress, urgent, commands, unsent) == (20, 10, 8, 2, 0)
    assert (wait, site.refusals) == (3600, [])


def test_one_refusal_stops_every_process_and_urgent_requests_go_first_afterwards(site):
    site.stage.repo.open_issue("A bug")
    site.limits.creations_a_minute = 3
    first, second = site.process(), site.process()

    assert until_throttled([first], comment) == (3, 60)
    site.advance(59)
    assert until_throttled([second], comment) == (0, 1)
    site.advance(1)
    with request_priority("progress"):
        assert until_throttled([second], read) == (0, 10)
    comment(second)

    assert len(site.refusals) == 1


def test_urgent_reads_go_on_while_writes_are_held_until_a_read_is_refused_too(site):
    site.stage.repo.open_issue("A bug")
    site.limits.creations_a_minute = 0
    first, second = site.process(), site.process()
    assert until_throttled([first], comment) == (0, 60)

    read(second)
    site.hub.fail("GET", "/issues/1$", 429, headers={"Retry-After": "20"})
    assert until_throttled([second], read) == until_throttled([first], read) == (0, 20)
    site.advance(20)
    read(first)

    assert until_throttled([second], comment) == (0, 40) and len(site.refusals) == 2


def test_a_refusal_that_names_no_time_is_waited_out_for_longer_each_time(site):
    site.hub.fail("GET", "/issues/1$", 403, times=3, message="You have exceeded a secondary rate limit.")
    repo, waits = site.process(), []
    for _ in range(3):
        waits.append(until_throttled([repo], read)[1])
        site.advance(waits[-1])

    assert waits == [60, 120, 240]


def test_requests_at_once_are_divided_among_the_processes_and_not_across_installations(site):
    with site.database.writing() as connection:
        connection.execute(insert(tables.processes), [{"id": name, "beat": 1} for name in "abcde"])
    throttle = Throttle(site.database, True, site.clock)

    def admit(installation):
        return throttle.admit(installation, "GET", "/repos/acme/shop")

    assert [admit(installation) for installation in [1] * 19 + [2, 1]] == [0] * 20 + [1]
    throttle.finish(1, {})
    assert admit(1) == 0


def test_enterprise_server_has_no_secondary_limits_unless_the_operator_says_so(site):
    server = {"github_url": "http://127.0.0.1:9"}
    throttle = Throttle(site.database, Settings(**server).has_secondary_limits, site.clock)
    for _ in range(200):
        assert throttle.admit(1, "POST", "/repos/acme/shop/issues") == 0

    with site.database.reading() as connection:
        assert rate_limits.get(connection, 1) is None
    assert Settings().has_secondary_limits
    assert Settings(**server, github_secondary_limits=True).has_secondary_limits


@given(st.lists(st.tuples(st.sampled_from(["GET", "POST", "PATCH"]), st.integers(1, 400)), max_size=4))
def test_whatever_the_usage_allows_github_allows(bursts):
    github = Limits(creations_a_minute=80, creations_an_hour=500, points_a_minute=900)
    usage, now = RateUsage(), 1_000_001
    for method, times in bursts:
        cost = cost_of(method, "/repos/acme/shop/issues")
        for _ in range(times):
            now += usage.wait(method, cost, "urgent", now)
            usage.spend(cost, now)
            github.admit(method, "/issues", now, {})


def test_a_gate_goes_before_progress_which_is_then_written_once_and_never_waits_for_ever(site, monkeypatch):
    issue, repo, world = site.stage.repo.open_issue("A bug"), site.process(), World()
    site.limits.requests_an_hour = 100

    def publish():
        run = world.run.model_copy(deep=True)
        run.branch.head = run.branch.head and site.stage.repo.branches["main"]
        run.branch.pull = None
        run.notices = [each.model_copy(update={"where": 1}) for each in run.notices if each.round]
        view = View(run, Links("https://bot.example/artifacts/key"), [])
        publisher.Publisher(repo, Writes(site.database, "run"), view, world.apply).publish()

    def status_edits():
        return sum(call.method == "PATCH" and "/comments/" in call.path for call in site.hub.requests)

    publish()
    site.limits.used = 80
    read(repo)
    world.settle()
    for _ in range(3):
        with pytest.raises(Throttled) as deferred:
            publish()

    assert "is the plan right?" in issue.comments[-1].body
    assert deferred.value.wait <= publisher.LONGEST_DEFERRAL
    assert (status_edits(), site.refusals) == (0, [])

    monkeypatch.setattr(publisher, "LONGEST_DEFERRAL", 0)
    publish()

    assert status_edits() == 1
