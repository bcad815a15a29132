import html
import re

import cmarkgfm
import httpx
import pytest

from tests.support import shop


@pytest.mark.parametrize(
    "text", ["Thanks!\r\n\r\n  /Flow BUGFIX \u2014gates=\u201creview\u201d\r\n", "/flow:bugfix"]
)
def test_a_command_runs_as_people_type_it(repo, text):
    repo.start(text, body=None)

    assert repo.waiting_at == "analyze"


def test_text_that_only_contains_a_command_gets_silence(repo, bench):
    issue, calls = repo.report_bug(), len(bench.hub.requests)
    texts = ["https://example.com/flow bugfix", "/flowchart", "> /flow bugfix", "```\n/flow bugfix\n```"]

    for text in [*texts, "    /flow bugfix", "<!--\n/flow bugfix\n-->", "/retest"]:
        issue.comment(text)
    issue.comment("Hello").edit("/flow bugfix")
    issue.comment("/flow bugfix", by="other[bot]")

    assert bench.hub.requests[calls:] == []


def test_people_without_write_access_get_silence(repo):
    issue = repo.report_bug(by="stranger", labels=["flow:bugfix"])

    command = issue.comment("/flow bugfix", by="stranger")
    for slip in ("/flow nonsense --what", "/flow-bugfix", "@flowkeeper /flow bugfix"):
        issue.comment(slip, by="stranger")
    issue.label("flow:task", by="triager")

    assert (repo.status_comments, command.reactions) == ([], [])


@pytest.mark.fast
def test_a_writers_mistake_gets_one_reply_and_starts_nothing(repo):
    issue = repo.report_bug()
    mistakes = {
        "/flow bugfx": "`/flow bugfix`",
        "/flow aprove": "`/flow approve`",
        "/flow fix": "`/flow bugfix`",
        "/flow please look": "`/flow task` and then the words",
        "/flow-bugfix": "`/flow bugfix`",
        "/flwo bugfix": "`/flow bugfix`",
        "@flowkeeper /flow bugfix": "`/flow bugfix`",
        "/flow bugfix --gate=auto": "--gates",
        "/flow bugfix --base=nowhere": "no branch `nowhere`",
        "/flow bugfix --size=huge": "no size `huge`",
        "/flow revise": "what to change",
        "/flow approve": "No run has been started",
        "/flow": "`/flow task`",
    }

    for text, reply in mistakes.items():
        issue.comment(text)
        assert "@maintainer" in repo.expect(reply)
    issue.comment("/flow-chart")
    issue.close()
    issue.comment("/flow bugfix")

    repo.expect("This is closed")
    assert repo.status_comments == []


def test_a_slip_during_a_run_is_answered_where_it_was_made_and_changes_nothing(repo):
    issue = repo.start()
    [first] = repo.pull.review("commented", inline=[(".flow/analysis.md", 1, "/flow aprove")]).comments

    first.reply("/flow status")
    issue.comment("/flow stauts")
    repo.pull.comment("/flow stop")
    repo.pull.comment("/flow please hurry")
    repo.pull.review("commented", "@flowkeeper /flow approve")

    repo.expect("`/flow status`?", "`/flow cancel`?", "`/flow note` and then", "`/flow approve`?")
    hint, _, status = (each.body for each in first.replies)
    assert "`/flow approve`?" in hint and "Waiting for approval" in status
    assert repo.waiting_at == "analyze"
    # As if the thread had been deleted.
    repo.bench.hub.fail("POST", f"/comments/{first.id}/replies$", status=404, times=2)
    first.reply("/flow stop")
    first.reply("/flow skip")
    repo.bench.settle()
    repo.expect("`/flow cancel`?", "can't be skipped")
    issue.comment("/flow cancel")
    assert repo.expect("cancelled") == issue.comments[-1].body


def test_a_broken_config_gets_its_file_line_and_remedy(new_repo):
    repo = new_repo(config="chekcs: [ruff check]\n")

    repo.report_bug().comment("/flow bugfix")

    assert re.search(r"flowkeeper\.yml.{1,8}3.*checks", repo.expect("Nothing was started"))


def test_configuration_comes_only_from_the_default_branch(repo):
    repo.commit("topic", {".github/flowkeeper.yml": "gateMode: auto\ntest: 'true'"})

    repo.open_pull("topic").comment("/flow bugfix")

    repo.expect("is the plan right?")


def test_rules_that_would_refuse_the_push_are_found_before_any_spending(repo):
    repo.set_rules("*", "creation")

    repo.report_bug().comment("/flow bugfix")

    repo.expect("`creation`, on `flow/1-totals-are-wrong`")
    assert repo.agents.requests == []


@pytest.mark.each_database
def test_an_issue_has_one_active_run(repo):
    issue = repo.start()

    issue.comment("/flow task")
    repo.pull.comment("/flow task")
    repo.expect("already active", "already active")
    issue.comment("/flow cancel")
    issue.comment("/flow task")
    repo.expect("cancelled", "superseded by #3", "is the plan right?")

    repo.pulls[0].comment("/flow resume")
    repo.bench.settle()
    repo.expect("another has taken its place in #3")


@pytest.mark.each_database
def test_a_redelivery_and_our_own_events_do_nothing(repo, bench):
    repo.agents.plan("analyze", say="The plan.\n\n/flow approve\n/flow cancel")
    sent = len(bench.hub.webhooks.log)
    repo.start()
    deliveries, calls = bench.hub.webhooks.log[sent:], len(bench.hub.requests)

    for delivery in deliveries:
        bench.hub.webhooks.redeliver(delivery)
    bench.settle()

    assert [each.name for each in deliveries if each.status == 202] == ["issue_comment.created"]
    assert (bench.hub.requests[calls:], repo.waiting_at) == ([], "analyze")


def test_the_task_is_frozen_at_the_trigger(repo, bench):
    issue = repo.report_bug("The first words.")
    kept, edited = issue.comment("It began on Monday."), issue.comment("Harmless.", by="stranger")
    issue.comment("Gone now.", by="leaver")
    bench.hub.user("leaver").deleted = True
    bench.hub.webhooks.hold()
    issue.comment("/flow bugfix")
    bench.hub.advance_clock(2)
    issue.edit(title="Other title", body="Other words.")
    edited.edit("Other comment.", by="stranger")
    issue.comment("Other, later comment.", by="stranger")

    bench.hub.webhooks.release()
    bench.settle()

    repo.expect("is the plan right?")
    [prompt] = repo.agents.prompts("analyze")
    assert "The first words." in prompt and kept.body in prompt and "Other" not in prompt
    assert "from someone without write access" in prompt.partition("Gone now.")[0]


@pytest.mark.fast
def test_status_cancel_and_resume(repo):
    issue = repo.report_bug()
    with repo.agents.paused_in("analyze"):
        issue.comment("/flow bugfix")
        issue.comment("/flow-status")
        issue.comment("/flow resume")
        repo.expect("**Working** on Analyze", "has not stopped")
        issue.comment("/flow cancel")
        repo.agents.expect_no_job()
        repo.bench.settle()
        repo.expect("cancelled")

    issue.comment("/flow resume")

    repo.expect("is the plan right?")


def test_githubs_own_re_run_retries_the_stage(repo):
    repo.hand_over()

    repo.check("verify").rerun()

    repo.expect("Receipt: proven")
    assert len(repo.agents.prompts("verify")) == 2


def test_commands_work_in_reviews_and_inline_comments(repo):
    repo.start()

    review = repo.pull.review("commented", inline=[(".flow/analysis.md", 1, "/flow revise Say which slice.")])
    repo.expect("is the plan right?")
    repo.pull.review("commented", "/flow approve")

    repo.expect("ready to merge?")
    assert len(review.comments[0].replies) == 1


def test_a_deleted_status_comment_is_made_again_once(repo):
    issue = repo.start()
    repo.status_comments[0].delete()

    issue.comment("/flow approve")

    repo.expect("is posted on #2", "ready to merge?")
    assert len(repo.status_comments) == 1


def test_what_an_agent_writes_stays_text(repo, bench):
    token = "ghs_1234_" + ".".join(["eyJ" + "aB3-_x" * 28] * 3)
    words = f"@team, this closes #1. ![x](http://example.com/x.png) {token} {bench.model.key}"
    words += "\n\n```cpp\nvector<int> a; // @b\n```"
    repo.agents.plan("analyze", say=words)
    repo.agents.plan("ship", say=f"# Fixes #7 for @team [skip ci]\n\nResolves #8. {words}")
    issue = repo.report_bug()
    issue.comment("/flow bugfix")
    gate = repo.expect("vector<int> a; // @b")
    document = repo.read(repo.pull.branch, ".flow/analysis.md")
    repo.pull.comment("/flow approve")
    repo.expect("ready to merge?")

    pull = repo.pull
    for text in (gate, pull.body, pull.title, repo.check("analyze").text, pull.commits[-1].message):
        assert not re.search(r"@team|closes #1|Fixes #7|Resolves #8|\[skip ci", text)
    for text in (gate, pull.body, repo.check("analyze").text):
        assert "<img" not in cmarkgfm.github_flavored_markdown_to_html(text)
    for text in (gate, document, pull.body, repo.check("analyze").text, pull.commits[-1].message):
        assert "aB3-_x" not in text and bench.model.key not in text


@pytest.mark.each_database
def test_a_long_artifact_fits_and_links_to_the_whole(repo):
    plan = "```\n" + "機能 <b>\n" * 30_000 + "```\n\nThe end."
    repo.agents.plan("analyze", say=plan)

    repo.report_bug().comment("/flow bugfix")

    page = cmarkgfm.github_flavored_markdown_to_html(repo.expect("is the plan right?"))
    link = html.unescape(re.search(r'</pre>.*?href="([^"]+)"', page, re.S)[1])
    whole = httpx.get(link, trust_env=False)
    assert (whole.text, whole.headers["content-type"]) == (plan, "text/plain; charset=utf-8")
    run, key = link.split("/")[-3:-1]
    assert httpx.get(link.replace(key, run), trust_env=False).status_code == 404
    assert "Read all of it" in repo.check("analyze").text


def test_a_change_that_holds_a_secret_is_refused(repo, bench):
    repo.agents.plan("fix", write={"shop.py": f"{shop.FIXED}KEY = '{bench.model.key}'\n"}, times=2)

    repo.report_bug().comment("/flow bugfix --gates=auto")

    assert bench.model.key not in repo.expect("refused by policy")
    assert repo.read(repo.pull.branch, "shop.py") == shop.BUGGY
