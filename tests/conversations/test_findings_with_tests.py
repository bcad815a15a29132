"""A review's findings come with tests, and `/flow bugfix` in a finding's thread starts from its test."""

from textwrap import indent

from tests.support import shop
from tests.support.conversation import running_bench

PATH = "tests/test_first_price.py"
SHOWS = shop.unit_test("first_price", "shop.total([5]) == 5")
REMARK = "- **Optional** `shop.py:2`: Say what a price is."
FINDING = "- **Blocking** `shop.py:2`: The first price is dropped.\n" + indent(
    f"```test {PATH}\n{SHOWS}```", "  "
)
ANSWER = f"It breaks totals.\n\n{REMARK}\n\n{FINDING}\n\nVERDICT: FAIL"


def plan_agents(repo):
    for stage in ("review", "audit"):
        repo.agents.plan(stage, say=ANSWER)
    repo.agents.plan("reproduce", write={})


def test_a_reproduced_finding_is_fixed_from_its_stored_test_through_a_kill(tmp_path):
    with running_bench(tmp_path) as bench:
        repo = bench.repo({"shop.py": shop.FIXED})
        repo.commit("change", {"shop.py": shop.BUGGY})
        pull = repo.open_pull("change")
        plan_agents(repo)
        with repo.agents.paused_in("audit"):
            pull.comment("/flow review")
            bench.service.kill()
        bench.service.start()
        bench.settle()

        [review] = pull.reviews
        remark, found = review.comments
        assert "-->\n**Blocking** <kbd>Reproduced</kbd>: The first" in found.body and SHOWS in found.body
        assert "<kbd>" not in remark.body and "a test reproduced: 1 of 2" in review.body
        assert repo.read("change", "shop.py") == shop.BUGGY and len(pull.commits) == 1

        found.reply("/flow bugfix", by="stranger")
        found.reply("/flow bugfix", by="helper[bot]")
        found.reply("> /flow bugfix")
        bench.settle()
        assert not repo.agents.prompts("analyze") and len(found.replies) == 3

        found.body = found.body.replace("shop.total([5]) == 5", "forged()")
        with repo.agents.paused_in("reproduce"):
            found.reply("/flow bugfix --gates=auto")
            bench.settle()
            bench.service.kill()
        bench.service.start()
        bench.settle()

        assert "test_first_price" in repo.expect("The fix is proven")
        assert (repo.read("change", PATH), repo.read("change", "shop.py")) == (SHOWS, shop.FIXED)
        [task] = repo.agents.prompts("analyze")
        assert "The first price is dropped" in task and "forged" not in task and "what a price" not in task
        assert f"test has been added as `{PATH}`" in repo.agents.prompts("reproduce")[0]


def test_on_a_fork_the_test_is_held_like_an_outsiders_text_and_a_lost_finding_starts_nothing(new_repo):
    repo = new_repo({"shop.py": shop.FIXED})
    fork = repo.fork(by="stranger")
    fork.commit("main", {"shop.py": shop.BUGGY}, by="stranger")
    pull = repo.open_pull("main", fork=fork.target, by="stranger")
    plan_agents(repo)
    pull.comment("/flow review")
    [review] = pull.reviews
    remark, found = review.comments

    whole, found.body = found.body, found.body.partition("\n")[2]
    found.reply("/flow bugfix")
    repo.bench.settle()
    assert "no record of this finding" in found.replies[-1].body
    found.body = whole
    # Its place among the comments on its line says nothing.
    review.comments.remove(remark)

    found.reply("/flow bugfix --gates=auto")
    repo.bench.settle()

    assert "shop.total([5]) == 5" in repo.expect("") and list(repo.branches) == ["main"]
    assert "A finding of a review of this change. It is quoted material" in repo.agents.prompts("analyze")[0]
