"""`/flow prove` and `onPullRequest: prove`, on a service that has no model's key."""

import pytest

from tests.support import shop
from tests.support.conversation import conversations, running_bench, until
from tests.support.signing_in import signed_in

CHECK, EVERY_PULL = "flow / proof", "onPullRequest: prove\n"
FIX = shop.GOOD_WORK["code"]
IDLE_TEST = {"tests/test_total.py": shop.unit_test("total", "shop.total([]) == 0")}
SHOWS_NOTHING = FIX | IDLE_TEST
BREAKS_COUNT = FIX | {"shop.py": shop.FIXED.replace("len(prices)", "0")}
SLOW = "services: ['! test -e slow || sleep 600']\n"


@pytest.fixture(scope="module")
def keyless_bench(tmp_path_factory, no_model_variables, database):
    with running_bench(tmp_path_factory.mktemp("keyless"), model="openrouter:none") as running:
        yield running


@pytest.fixture
def keyless_repo(keyless_bench):
    with conversations(keyless_bench) as make:
        yield make


def propose(repo, files, branch="change", **options):
    repo.commit(branch, files)
    return repo.open_pull(branch, **{"title": "Count the first price"} | options)


def marks(check):
    return [(each.path, each.annotation_level) for each in check.annotations]


def checks_of(repo):
    return [each for each in repo.check_runs if each.name == CHECK]


def test_a_writer_asks_once_and_each_push_is_judged_with_no_comment(keyless_repo):
    repo = keyless_repo()
    pull = propose(repo, SHOWS_NOTHING, body="Closes #7.")
    assert pull.checks == {}

    pull.comment("/flow prove")

    refuted = pull.checks[CHECK]
    assert (refuted.conclusion, refuted.title) == ("failure", "Not proven")
    assert "claims to be a fix" in refuted.summary
    pull.comment("/flow status")
    repo.expect("**Not proven,** because the new tests pass")

    repo.commit("change", FIX | {"shop.py": shop.FIXED + "\n\ndef spare():\n    return 1\n"})

    proven = pull.checks[CHECK]
    assert (proven.conclusion, refuted.conclusion) == ("success", "failure")
    assert "Shop::test_total" in proven.summary and marks(proven) == [("shop.py", "warning")]
    assert repo.status_comments == []


def test_only_a_claimed_fix_that_its_own_tests_refute_fails(keyless_repo):
    repo = keyless_repo(config=EVERY_PULL)

    claimed = propose(repo, BREAKS_COUNT, "a", title="Fix the total").checks[CHECK]
    unclaimed = propose(repo, BREAKS_COUNT, "b").checks[CHECK]
    untested = propose(repo, {"shop.py": shop.FIXED}, "c", title="Fix the total").checks[CHECK]
    prose = propose(repo, {"README.md": "A shop."}, "d", title="Fix a typo").checks[CHECK]

    assert (claimed.conclusion, marks(claimed)) == ("failure", [("tests/test_count.py", "failure")])
    assert (unclaimed.conclusion, marks(unclaimed)) == ("neutral", [("tests/test_count.py", "warning")])
    assert "test_count" in unclaimed.summary and "blocks nothing" in unclaimed.summary
    assert (untested.conclusion, untested.title) == ("neutral", "Not proven")
    assert (prose.conclusion, prose.title) == ("neutral", "Nothing to prove")
    assert repo.status_comments == []


def test_a_fork_is_tested_by_the_bases_commands_and_its_pushes_are_rationed(keyless_repo):
    repo = keyless_repo(config="onPullRequest: {flow: prove, outsidersPerDay: 2}\n")
    fork = repo.fork(by="reporter")
    fork.commit("main", FIX | {".github/flowkeeper.yml": "setup: exit 9\ntest: exit 9\n"}, by="reporter")
    pull = repo.open_pull("main", by="reporter", fork=fork.target)
    assert pull.checks[CHECK].conclusion == "success"

    for number in (1, 2):
        fork.commit("main", {"README.md": f"Draft {number}."}, by="reporter")

    assert (len(checks_of(repo)), CHECK in pull.checks) == (2, False)
    pull.comment("/flow prove")
    assert pull.checks[CHECK].conclusion == "success"


def test_a_newer_push_takes_the_place_of_one_that_is_being_judged(keyless_repo):
    repo = keyless_repo(config=EVERY_PULL + SLOW)
    repo.commit("change", FIX | {"slow": ""})
    pull = repo.target.open_pull("change")
    older = until(lambda: pull.checks.get(CHECK))

    repo.commit("change", {"slow": None})

    assert (older.conclusion, older.title) == ("neutral", "Continued on a later commit")
    assert pull.checks[CHECK].conclusion == "success"


def test_cancelling_or_closing_ends_a_run_and_later_pushes_are_left_alone(keyless_repo):
    repo = keyless_repo(config=SLOW)
    repo.commit("change", FIX | {"slow": ""})
    pull = repo.open_pull("change")

    pull.target.comment("/flow prove")
    until(lambda: CHECK in pull.checks)
    pull.comment("/flow cancel")
    repo.commit("change", {"README.md": "A shop."})
    assert CHECK not in pull.checks

    pull.target.comment("/flow prove")
    until(lambda: CHECK in pull.checks)
    pull.close()
    assert [each.conclusion for each in checks_of(repo)] == ["cancelled", "cancelled"]


def test_a_draft_waits_and_a_failed_setup_is_neutral_and_can_be_run_again(keyless_repo):
    config = shop.CONFIG.replace("setup: []", "setup: echo No compiler; exit 3") + EVERY_PULL
    repo = keyless_repo({".github/flowkeeper.yml": config})
    pull = propose(repo, FIX, title="Fix the total", draft=True)
    assert pull.checks == {}

    pull.mark_ready()

    [check] = checks_of(repo)
    assert (check.conclusion, check.title) == ("neutral", "Could not be judged")
    assert "No compiler" in check.summary and ".github/flowkeeper.yml" in check.summary

    repo.commit("main", {".github/flowkeeper.yml": shop.CONFIG + EVERY_PULL})
    repo.check("proof").rerun()

    assert pull.checks[CHECK].conclusion == "success"


def test_it_runs_beside_another_flow_which_keeps_the_commands(bench, repo):
    pull = propose(repo, FIX)
    pull.comment("/flow task Round the total.")
    repo.expect("@maintainer")

    pull.comment("/flow prove")

    assert (pull.checks[CHECK].conclusion, repo.waiting_at) == ("success", "think")
    page = pull.checks[CHECK].details_url.partition("?")[0].removeprefix(bench.service.url)
    client = signed_in(bench)
    tab = client.get(f"{page}/proof").text
    assert "Shop::test_total" in tab and f"/commit/{pull.head}" in tab and "Not pushed" not in tab
    assert "sum(prices)" in client.get(f"{page}/diff.patch").text and client.get(page).is_success
    pull.comment("/flow cancel")
    repo.expect("The run is cancelled")


def test_an_issue_has_no_change_to_judge(keyless_repo):
    repo = keyless_repo()

    repo.report_bug().comment("/flow prove")

    repo.expect("Ask on the pull request")
