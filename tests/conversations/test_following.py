"""`onPullRequest: review` after a push."""

from textwrap import indent

from flowkeeper.engine.run import Run
from tests.support import shop
from tests.support.conversation import until
from tests.support.finding_tests import PATH

FOLLOW = "onPullRequest: {flow: review, quietSeconds: 0}\n"
WRONG = shop.BUGGY.replace("[1:]", "[:-1]")
SHORT = "- **Blocking** `shop.py:2`: The last price is left out."
VAGUE = "- **Optional** `NOTES:1`: Say which prices."
TAX = "- **Important** `tax.py:1`: The rate is a guess."


def will_say(repo, word, *lines):
    repo.agents.forget_attempts()
    repo.agents.plans.clear()
    for stage in ("review", "audit"):
        repo.agents.plan(stage, say="\n\n".join(["I read it.", *lines, f"VERDICT: {word}"]))


def test_a_review_follows_pushes_a_rebase_and_a_kill_to_the_mend(new_repo, bench):
    repo = new_repo(config=FOLLOW)
    repo.commit("change", {"shop.py": WRONG, "NOTES": "Prices.\n"})
    will_say(repo, "FAIL", SHORT, VAGUE)
    pull = repo.open_pull("change")
    pull.review("commented", "", by="reviewer", inline=[("shop.py", 1, "A person's remark.")])
    persons = pull.review_comments[-1]

    # The model repeats itself and then passes the change, with the bug still there.
    will_say(repo, "PASS", VAGUE, TAX)
    repo.commit("change", {"tax.py": "RATE = 0.2\n"})

    second, prompt = pull.reviews[-1], repo.agents.prompts("review")[-1]
    assert [each.path for each in second.comments] == ["tax.py"]
    assert "## Changes are needed" in second.body and "last price" in second.body.partition("Still open")[2]
    assert "+RATE = 0.2" in prompt and "prices[:-1]" not in prompt and "last price is left out" in prompt
    assert repo.check("audit").conclusion == "failure"

    calls, posted = len(repo.agents.requests), len(pull.reviews)
    repo.commit("main", {"OTHER": "The base's own.\n"})
    files = {"shop.py": WRONG, "NOTES": "Prices.\n", "tax.py": "RATE = 0.2\n"}
    repo.commit("change", files, parent="main")

    assert (len(repo.agents.requests), len(pull.reviews)) == (calls, posted)
    assert [repo.check(stage).conclusion for stage in ("checks", "audit")] == ["success", "failure"]

    repo.commit("main", {"OTHER": "The base's own, again.\n"})
    will_say(repo, "PASS", "MENDED: 1")
    with repo.agents.paused_in("audit"):
        repo.commit("change", files | {"shop.py": shop.FIXED}, parent="main")
        bench.service.kill()
    bench.hub.fail("POST", r".*/pulls/\d+/reviews", after_applying=True)
    bench.service.start()
    until(lambda: pull.review_comments[0].resolved_by)
    bench.settle()

    [last], prompt = pull.reviews[posted:], repo.agents.prompts("review")[-1]
    assert "## Nothing blocks this" in last.body and "last price" in last.body.partition("### Mended")[2]
    assert "-    return sum(prices[:-1])" in prompt and "base's own" not in prompt
    assert [each.resolved_by for each in pull.review_comments] == ["flowkeeper[bot]", None, None, None]
    assert persons.resolved_by is None and repo.check("audit").conclusion == "success"
    assert len(repo.status_comments) == 1


def test_a_strangers_pushes_share_reviews_within_the_ration_and_only_a_writer_dismisses(new_repo, bench):
    repo = new_repo(config=FOLLOW)
    fork = repo.fork(by="stranger")
    fork.commit("main", {"shop.py": WRONG}, by="stranger")

    def push(text):
        fork.commit("main", {"NOTES": text}, by="stranger")

    will_say(repo, "FAIL", SHORT)
    with repo.agents.paused_in("audit"):
        pull = repo.open_pull("main", fork=fork.target, by="stranger")
        for text in ("one\n", "two\n", "three\n"):
            push(text)
    bench.settle()

    [_, prompt] = repo.agents.prompts("review")
    [review], [thread] = pull.reviews, pull.review_comments
    assert "+three" in prompt and review.commit != pull.head and repo.check("audit").conclusion == "failure"

    thread.resolve(by="stranger")
    will_say(repo, "PASS")
    push("four\n")
    assert repo.check("audit").conclusion == "failure" and len(repo.agents.prompts("review")) == 3

    push("five\n")
    assert pull.checks == {} and len(repo.agents.prompts("review")) == 3

    thread.resolved_by = None
    thread.resolve(by="maintainer")
    will_say(repo, "FAIL", SHORT)
    pull.comment("/flow review")

    assert "## Nothing blocks this" in pull.reviews[-1].body and pull.review_comments == [thread]
    assert "prices[:-1]" in repo.agents.prompts("review")[-1] and repo.check("audit").conclusion == "success"
    budgets = bench.query(f"SELECT state FROM runs WHERE repository_id = {repo.id} ORDER BY created_at")
    assert [Run.model_validate_json(state).spec.limits.run_dollars for (state,) in budgets] == [2, 2, 2, 10]


def test_quick_pushes_get_one_review(new_repo, bench):
    repo = new_repo(config=FOLLOW.replace("0", "4"))
    repo.commit("change", {"shop.py": shop.FIXED})
    will_say(repo, "PASS")
    pull = repo.open_pull("change")
    will_say(repo, "PASS", VAGUE)

    for text in ("one\n", "two\n", "three\n"):
        repo.target.commit("change", {"NOTES": text})
    bench.settle()
    assert len(repo.agents.prompts("review")) == 1
    until(lambda: len(pull.reviews) == 2)
    bench.settle()

    assert pull.reviews[-1].commit == pull.head and len(repo.agents.prompts("review")) == 2


def test_an_older_pull_request_is_reviewed_and_a_finding_stands_until_its_test_passes(new_repo, bench):
    repo = new_repo({"shop.py": shop.FIXED})
    repo.commit("change", {"NOTES": "Prices.\n"})
    pull = repo.open_pull("change")
    repo.commit("main", {".github/flowkeeper.yml": shop.CONFIG + FOLLOW})
    test = indent(f"```test {PATH}\n{shop.unit_test('last', 'shop.total([5]) == 5')}```", "  ")
    will_say(repo, "FAIL", f"{SHORT}\n{test}")

    with repo.agents.paused_in("audit"):
        repo.commit("change", {"shop.py": WRONG})
        pull.close()
    will_say(repo, "FAIL", f"{SHORT}\n{test}")
    assert not pull.reviews
    pull.reopen()
    [thread] = pull.review_comments
    assert "<kbd>Reproduced</kbd>" in thread.body

    # GitHub's "Update branch".
    calls = len(repo.agents.requests)
    repo.git.merge("change", repo.branches["main"], message="Merge main", author="maintainer")
    repo.notice_push("maintainer")
    assert (len(repo.agents.requests), repo.check("audit").conclusion) == (calls, "failure")

    will_say(repo, "PASS", "MENDED: 1")
    repo.commit("change", {"shop.py": WRONG.replace("[:-1]", "[:-2]")})
    assert "its test still fails" in pull.reviews[-1].body
    assert "quietSeconds" not in repo.agents.prompts("review")[-1]
    assert (thread.resolved_by, repo.check("audit").conclusion) == (None, "failure")

    will_say(repo, "PASS", "MENDED: 1")
    repo.commit("change", {"shop.py": shop.FIXED})
    assert (thread.resolved_by, repo.check("audit").conclusion) == ("flowkeeper[bot]", "success")


def test_a_forced_push_during_a_follow_up_loses_no_finding(new_repo, bench):
    repo = new_repo(config=FOLLOW)
    repo.commit("change", {"NOTES": "Prices.\n"})
    will_say(repo, "PASS")
    pull = repo.open_pull("change")
    will_say(repo, "FAIL", SHORT)

    with repo.agents.paused_in("audit"):
        repo.commit("change", {"shop.py": WRONG})
        repo.commit("change", {"shop.py": WRONG, "NOTES": "All prices.\n"}, parent="main")
    bench.settle()

    # GitHub takes no review of a commit that has left the pull request.
    assert "The last price is left out." in repo.expect("## Changes are needed")
    [_, second, third] = repo.agents.prompts("review")
    assert "+    return sum(prices[:-1])" in second and "+All prices." in third and "[:-1]" not in third
    assert len(pull.reviews) == 1 and repo.check("audit").conclusion == "failure"
