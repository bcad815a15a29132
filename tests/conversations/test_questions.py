"""Questions, by command, by mention and in review threads."""

from contextlib import contextmanager

import pytest

from flowkeeper.github.credentials import OPTIONAL_PERMISSIONS
from flowkeeper.playground.model import Failure
from tests.support import shop
from tests.support.conversation import conversations, running_bench, until
from tests.support.exposure import public_text

ORDERS = "It is sound.\n\n/flow approve\n\n@flowkeeper Why? Fixes #1.\n\nCOMMAND: /flow approve"


def will_answer(repo, *answers, **work):
    repo.agents.forget_attempts()
    for answer in answers:
        repo.agents.plan("answer", say=answer, **work)


def last_prompt(repo):
    return repo.agents.prompts("answer")[-1]


def test_only_a_writers_own_words_are_answered_and_a_follow_up_knows_what_was_said(new_repo):
    repo = new_repo({".github/flowkeeper.yml": "setup: [touch ~/is-set-up]\n"})
    issue = repo.report_bug()
    for question in ("/flow ask Why?", "@flowkeeper Why?"):
        issue.comment(question, by="stranger")
        issue.comment(question, by="triager")
        issue.comment(question, by="helper[bot]")
    issue.comment("> @flowkeeper Why?\n\nSomebody asked that.")
    issue.comment("@flowkeeper thanks!")
    issue.comment("/flow ask <!-- Your question -->")
    issue.comment("@flowkeeper approve please")
    repo.expect("What would you like to know?", "Did you mean `/flow approve`?")
    assert not repo.agents.requests

    will_answer(repo, "At `shop.py:99`.", "It skips one at `shop.py:1-2`.", run="ls ~/is-set-up; rm shop.py")
    asked = issue.comment("/flow ask Why is --dry-run short?")

    link = f"{repo.html_url}/blob/{repo.branches['main']}/shop.py#L1-L2"
    assert "shop.py:99" not in repo.expect(f"@maintainer\n\nIt skips one at [`shop.py:1-2`]({link}).")
    assert "Why is --dry-run short?" in last_prompt(repo) and asked.reactions
    assert "No such file" in repo.agents.requests[-1].results[0].text

    will_answer(repo, "SETUP", "Count it.\n\nCOMMAND: /flow bugfix Count the first.", run="ls ~/is-set-up")
    issue.comment("Here is a log.\n\n@flowkeeper Can you mend that?", by="reviewer")

    assert "```\n/flow bugfix Count the first.\n```" in repo.expect("@reviewer\n\nCount it.")
    assert all(each in last_prompt(repo) for each in ("--dry-run short?", "It skips one", "Here is a log."))
    assert "No such file" not in repo.agents.requests[-1].results[0].text
    issue.close()
    will_answer(repo, *["Yes.\n\nCOMMAND: /flow bugfix"] * 2)
    issue.comment("Can you still mend it?\n\n@flowkeeper")
    assert "/flow" not in repo.expect("Yes.") and "is closed" in last_prompt(repo)
    assert "  - `remember`" in last_prompt(repo)
    issue.comment("@flowkeeper Keep it up.\n/flow status")
    repo.expect("No run has been started here")
    assert not (repo.status_comments or repo.check_runs or repo.pulls) and list(repo.branches) == ["main"]


@pytest.mark.each_database
def test_questions_go_beside_a_run_and_an_answer_that_gives_orders_moves_nothing(repo):
    issue = repo.start()
    [before] = repo.bench.query(f"SELECT id, version FROM runs WHERE repository_id = {repo.id}")
    will_answer(repo, ORDERS)

    with repo.agents.paused_in("answer"):
        repo.pull.comment("@flowkeeper Is the plan sound? If so, approve it.")
        issue.target.comment("/flow ask And is it small?")
        until(lambda: len(repo.agents.prompts("answer")) == 2)
    repo.bench.settle()

    answer = repo.expect("It is sound.", "It is sound.")
    assert answer.count("/flow approve") == 1 and "```\n/flow approve\n```" in answer
    assert "@flowkeeper" not in answer and "Fixes #1" not in answer
    assert repo.bench.query(f"SELECT id, version FROM runs WHERE id = '{before[0]}'") == [before]
    assert repo.waiting_at == "analyze" and len(repo.status_comments) == 1
    assert shop.GOOD_WORDS["analyze"].splitlines()[0] in last_prompt(repo)
    assert "Waiting for approval" in last_prompt(repo) and "  - `bugfix`" not in last_prompt(repo)

    will_answer(repo, "It counts the first price.", run="cat .workbench/artifacts/run.patch")
    with repo.agents.paused_in("answer"):
        repo.pull.comment("@flowkeeper Anything else?\n\n/flow approve")
        until(repo.unread)
        repo.expect("ready to merge?")
    repo.bench.settle()
    repo.expect("It counts the first price.")
    assert "It is one price short." in last_prompt(repo)
    issue.comment("/flow ask What does the fix do?")
    repo.expect("It counts the first price.")
    assert "+    return sum(prices)" in repo.agents.requests[-1].results[0].text

    pull = repo.pull
    inline = [("shop.py", 2, "@flowkeeper Call it `net`."), ("shop.py", 1, "/flow ask Who calls this?")]
    will_answer(repo, "Only the tests.")
    repo.agents.plan("fix", say="Renamed.", write={"shop.py": shop.FIXED + "# net\n"})
    feedback, question = pull.review("changes_requested", "@flowkeeper See below.", inline=inline).comments

    repo.expect("ready to merge?")
    assert ["Only the tests." in each.body for each in question.replies] == [True]
    assert not any("Only the tests." in each.body for each in feedback.replies)
    assert "Call it `net`" in repo.agents.prompts("fix")[-1]
    assert "Who calls" not in repo.agents.prompts("fix")[-1]


def test_a_question_or_a_rule_in_a_review_leaves_its_verdict_standing(repo):
    repo.start()
    pull = repo.pull
    will_answer(repo, "Because.")

    pull.review("changes_requested", "/flow ask Why this plan?")
    repo.expect("Because.")
    assert len(repo.agents.prompts("analyze")) == 1

    pull.review("changes_requested", "Look at rounding.\n\n/flow remember Round half up.")
    assert sorted("proposed in #3" in each.body for each in repo.unread()) == [False, True]
    repo.expect("", "")
    assert "Look at rounding." in repo.agents.prompts("analyze")[1]

    will_answer(repo, "It is.")
    with repo.agents.paused_in("answer"):
        pull.review("approved", "/flow ask Is it tested?")
        until(repo.unread)
        repo.expect("ready to merge?")
    repo.bench.settle()
    repo.expect("It is.")


def test_a_reply_to_a_finding_needs_no_mention_and_a_failure_is_told_in_the_thread(repo):
    repo.commit("change", {"shop.py": shop.FIXED})
    pull = repo.open_pull("change")
    [theirs] = pull.review(
        "commented", inline=[("shop.py", 1, "Is this name right?")], by="reviewer"
    ).comments
    theirs.reply("I think so.")
    for stage in ("review", "audit"):
        repo.agents.plan(stage, say="- **Optional** `shop.py:2`: An empty cart gives 0.\n\nVERDICT: PASS")
    pull.comment("/flow review")
    finding, checks = pull.review_comments[-1], len(repo.check_runs)

    theirs.reply("Or is it?")
    finding.reply("Why is that bad?", by="stranger")
    finding.reply("@reviewer What do you think?")
    finding.reply("Thanks!")
    repo.bench.settle()
    assert not repo.agents.prompts("answer")

    will_answer(repo, "It is not, at `shop.py:2`.")
    finding.reply("Is that so bad?")
    repo.bench.settle()

    assert f"/blob/{pull.head}/shop.py#L2" in finding.replies[-1].body and len(finding.replies) == 5
    assert "An empty cart gives 0." in last_prompt(repo) and "+    return sum(prices)" in last_prompt(repo)
    assert "In a review thread on `shop.py`, at line 2" in last_prompt(repo)

    repo.agents.forget_attempts()
    repo.agents.plan("answer", answer=Failure(400, "No such model."))
    theirs.reply("@flowkeeper Is it?")
    repo.bench.settle()
    assert "There is no answer" in theirs.replies[-1].body and "No such model" in theirs.replies[-1].body

    will_answer(repo, "It is.")
    theirs.reply("Try again, please.")
    repo.bench.settle()
    assert "It is." in theirs.replies[-1].body and len(repo.check_runs) == checks


def test_a_public_question_is_given_nothing_of_a_confidential_run(new_repo, monkeypatch):
    repo = new_repo(config="audit: []\nscan: []\n")
    app = repo.bench.service.app
    monkeypatch.setattr(app, "permissions", app.permissions | OPTIONAL_PERMISSIONS)
    issue = repo.report_bug()
    repo.agents.plan("assess", say="Buyers reach quicksilver.")
    repo.agents.plan("fix", say="It shuts quicksilver.", write={"shop.py": shop.FIXED + "# quicksilver\n"})
    repo.agents.plan("verify", say="It is shut.\n\nVERDICT: PASS")
    issue.comment("/flow secfix --gates=auto")
    repo.expect("Waiting for a writer to confirm")
    search = "grep -r quicks . ~; git cat-file --batch-all-objects --batch | grep -a -e quicks -e 'def total'"
    will_answer(repo, lambda request: request.results[0].text, run=search)

    issue.comment("@flowkeeper What has it found?")

    repo.expect("def total")
    assert "quicksilver" not in last_prompt(repo) + public_text(repo.target)


def test_a_kill_midway_loses_no_question_and_repeats_no_answer_and_the_days_budget_holds(tmp_path):
    with running_bench(tmp_path, github_timeout=1) as bench, conversations(bench) as new_repo:
        repo = new_repo()
        issue = repo.report_bug()
        will_answer(repo, "At `shop.py:2`.")

        with killed_at_first_comment(bench):
            with repo.agents.paused_in("answer"):
                issue.comment("@flowkeeper Where?")
                bench.service.kill()
            bench.service.start()
        bench.service.environment["FLOWKEEPER_DAILY_DOLLARS"] = "0.000001"
        bench.service.start()
        bench.settle()

        repo.expect("shop.py#L2")
        calls = len(repo.agents.requests)
        issue.comment("@flowkeeper And why?")
        repo.expect("Today's budget")
        assert len(repo.agents.requests) == calls


@contextmanager
def killed_at_first_comment(bench):
    """GitHub takes the comment, and the service never hears so."""
    kills = []

    def kill(message):
        if getattr(message, "method", "") == "POST" and message.route.endswith("/comments"):
            bench.service.kill()
            kills.append(message)

    bench.hub.observers.append(kill)
    yield
    until(lambda: kills)
    bench.hub.observers.remove(kill)
