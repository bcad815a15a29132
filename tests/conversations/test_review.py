"""`/flow review` on a pull request."""

from tests.support import shop
from tests.support.step import FAIL, PASS


def propose(repo, files):
    repo.commit("change", files)
    return repo.open_pull("change")


def test_a_failing_review_is_posted_and_leaves_room_for_the_next(repo):
    pull = propose(repo, {"shop.py": shop.FIXED})
    head = pull.head
    verdicts = [PASS, FAIL]
    repo.agents.plan("review", say=lambda request: verdicts[-1], run="rm shop.py")
    pull.comment("/flow review")
    repo.expect("`shop.py:2`", "Changes are needed")
    assert (repo.check("review").conclusion, pull.head) == ("failure", head)
    assert "shop.py | 2" in repo.agents.prompts("review")[0]

    verdicts.pop()
    pull.comment("/flow review")
    repo.expect("Nothing blocks this.", "1 passed")


def test_a_check_that_the_change_broke_outweighs_a_passing_verdict(new_repo):
    repo = new_repo(config="checks: ['! grep -n print shop.py', 'false']\n")
    pull = propose(repo, {"shop.py": shop.FIXED + "print(1)\n"})
    repo.agents.plan("review", say=PASS)

    pull.comment("/flow review")

    ending = repo.expect("Nothing blocks this.", "checks fail: `! grep -n print shop.py`.")
    assert "7:print(1)" in ending and "7:print(1)" in repo.agents.prompts("review")[0]


def test_a_project_without_tests_is_reviewed_and_told_that_none_ran(new_repo):
    repo = new_repo({"tests/test_count.py": None})
    repo.agents.plan("review", say=PASS)

    propose(repo, {"shop.py": shop.FIXED}).comment("/flow review")

    repo.expect("Nothing blocks this.", "No tests ran")
