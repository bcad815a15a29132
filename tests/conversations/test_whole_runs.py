import pytest

from tests.support import shop
from tests.support.conversation import running_bench


def fix_a_bug(repo):
    issue = repo.report_bug()
    command = issue.comment("/flow bugfix")

    assert [reaction.content for reaction in command.reactions] == ["eyes"]
    assert "@maintainer" in repo.expect("The slice drops the first price.")
    pull = repo.pull
    assert (pull.draft, pull.branch, repo.waiting_at) == (True, "flow/1-totals-are-wrong", "analyze")
    assert [file.path for file in pull.files] == [".flow/analysis.md"]
    assert "Waiting for approval" in repo.status and "Cost: $0.0" in repo.status
    assert f"[this comment]({pull.target.comments[-1].html_url}) on #2" in repo.status

    plan_approval = pull.review("approved", by="reviewer")

    repo.expect("Receipt: proven")
    assert (plan_approval.state, pull.draft, pull.title) == ("DISMISSED", False, "Count the first price")
    assert sorted(file.path for file in pull.files) == ["shop.py", "tests/test_total.py"]
    assert repo.read(pull.branch, "shop.py") == shop.FIXED
    for fact in (
        "Closes #1",
        "test_total",
        repo.tree(pull.head)[:7],
        "reviewer (analyze)",
        "claude-sonnet",
        "run_tests.py",
    ):
        assert fact in pull.body
    assert "{TESTS}" not in pull.body
    handed_over = pull.head

    last_approval = pull.review("approved", by="reviewer")

    repo.expect("The fix is proven")
    assert (last_approval.state, pull.head) == ("APPROVED", handed_over)
    assert {name: check.conclusion for name, check in pull.checks.items()} == {
        f"flow / {stage}": "success" for stage in ("analyze", "reproduce", "fix", "verify", "ship")
    }
    assert all(check.conclusion in ("success", "neutral") and not check.buttons for check in repo.check_runs)
    assert len(repo.status_comments) == 1 and "**Done**" in repo.status

    pull.merge()
    assert issue.state == "closed"


@pytest.mark.fast
def test_a_bug_goes_from_a_comment_to_a_proven_pull_request(repo):
    fix_a_bug(repo)


def test_the_same_on_enterprise_server_with_another_default_branch(tmp_path):
    with running_bench(tmp_path, enterprise=True) as bench:
        repo = bench.repo(default_branch="trunk/v2", private=True)
        fix_a_bug(repo)
        repo.finish_test()


@pytest.mark.fast
def test_a_task_is_debugged_until_it_passes_and_no_check_stays_red(repo):
    repo.agents.plan("code", write={"tests/test_total.py": shop.NEW_TEST})
    repo.start("/flow task Keep the signature.")

    repo.pull.comment("/flow approve")

    repo.expect("Receipt: checked")
    assert "Keep the signature." in repo.agents.prompts("think")[0]
    assert "test_total" in repo.agents.prompts("debug")[0]
    assert len(repo.agents.prompts("test")) == 1
    assert {check.conclusion for check in repo.check_runs} == {"success", "neutral", "action_required"}
    assert repo.read(repo.pull.branch, "shop.py") == shop.FIXED


@pytest.mark.parametrize("gates", ["auto", "ai"])
def test_without_human_gates_the_run_hands_over_by_itself(repo, gates):
    repo.report_bug().comment(f"/flow bugfix --gates={gates}")

    repo.expect("The fix is proven")
    assert (repo.pull.draft, len(repo.pull.commits)) == (False, 1)
    assert repo.check("analyze").text == shop.GOOD_WORDS["analyze"]


def test_a_label_starts_one_run_and_comes_off_at_the_end(repo):
    issue = repo.start("no command", labels=["bug", "Flow:Bugfix", "flow:task"])

    assert len(repo.status_comments) == 1
    issue.comment("/flow cancel")

    repo.expect("cancelled")
    assert issue.labels == ["bug", "flow:task"]


def test_a_flow_that_changes_nothing_is_answered_on_the_issue(new_repo):
    stage = "{id: think, agent: thinker, gate: review, model: huge, prompt: 'On {PROJECT}: {TASK} {x}'}"
    flow = f"name: explain\nstages:\n- {stage}"
    repo = new_repo({".github/flowkeeper/flows/explain.yml": flow})
    issue = repo.report_bug("Why {PROJECT}?")

    issue.comment("/flow explain")
    repo.expect("Add every price.")
    issue.comment("/flow approve")

    repo.expect("**Done**")
    assert (repo.pulls, list(repo.branches)) == ([], ["main"])
    assert "has not listed" in repo.status
    assert all(
        part in repo.agents.prompts("think")[0] for part in (f"On {repo.full_name}", "Why {PROJECT}?", "{x}")
    )


def test_a_dry_run_shows_the_plan_and_starts_nothing(repo):
    repo.report_bug().comment("/flow bugfix --dry-run")

    assert "run_tests.py" in repo.expect("claude-sonnet")
    assert (repo.status_comments, repo.agents.requests) == ([], [])


def test_another_base_and_a_taken_branch_name(repo):
    repo.commit("release/1+2,機能", {"NOTES": "release"})
    repo.commit("flow/1-totals-are-wrong", {"NOTES": "someone else's"})

    repo.start("/flow bugfix --base=release/1+2,機能")

    assert (repo.pull.base, repo.pull.branch) == ("release/1+2,機能", "flow/1-totals-are-wrong-2")
    assert repo.read("flow/1-totals-are-wrong", "NOTES") == "someone else's"


def test_a_branch_named_flow_is_not_in_the_way(repo):
    repo.commit("flow", {"NOTES": ""})

    repo.start()

    assert repo.pull.branch == "flow-1-totals-are-wrong"


def test_a_repository_without_drafts_still_gets_its_pull_request(repo):
    repo.target.drafts_supported = False

    repo.start()

    assert repo.waiting_at == "analyze"


def test_review_after_the_end_starts_a_revision(repo):
    repo.report_bug().comment("/flow bugfix --gates=auto")
    repo.expect("The fix is proven")
    documented = '"""Prices."""\n' + shop.FIXED
    repo.agents.plan("fix", write={"shop.py": documented})

    repo.pull.review("changes_requested", "Add a docstring.", by="reviewer")

    repo.expect("The fix is proven")
    assert repo.read(repo.pull.branch, "shop.py") == documented
    assert (len(repo.pulls), len(repo.pull.commits), repo.pull.requested_reviewers) == (1, 2, ["reviewer"])


@pytest.mark.parametrize("closed", ["issue", "pull"])
def test_closing_ends_the_run(repo, closed):
    issue = repo.start()

    (issue if closed == "issue" else repo.pull).close()

    assert "was closed" in repo.status
    assert all(check.conclusion in ("cancelled", "success") for check in repo.pull.checks.values())


def test_a_merge_ends_the_run_as_done(repo):
    repo.hand_over()

    repo.pull.merge()

    assert "and merged" in repo.status
    assert repo.check("ship").conclusion == "success"


def test_the_run_goes_on_when_the_hosts_copy_of_the_repository_is_lost(repo, bench):
    repo.hand_over()
    (bench.service.data_dir / "repositories" / f"{repo.id}.git").rename(bench.service.data_dir / "lost")

    repo.pull.comment("/flow retry verify")

    repo.expect("Receipt: proven")
