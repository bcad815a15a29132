"""GitHub refuses the App a new branch whose workflow files differ from the default branch's."""

import pytest

from tests.support import shop

CI = ".github/workflows/ci.yml"
OLD, NEW = {CI: "on: push\n"}, {CI: "on: pull_request\n"}


@pytest.mark.parametrize("config", ["", "signCommits: true"])
def test_a_workflow_that_changes_during_the_plan_is_caught_up_with(new_repo, config):
    repo = new_repo(OLD, config)
    with repo.agents.paused_in("analyze"):
        repo.report_bug().comment("/flow bugfix")
        tip = repo.commit("main", NEW)
    repo.bench.settle()

    repo.expect("is the plan right?")
    assert repo.pull.commits[0].parents == [tip] and len(repo.agents.prompts("analyze")) == 1


def test_another_base_must_have_the_default_branchs_workflows_at_the_start_and_at_the_push(new_repo):
    repo = new_repo(OLD)
    repo.commit("release", NEW)
    issue = repo.report_bug()
    issue.comment("/flow bugfix --base release")
    assert f"`{CI}`" in repo.expect("Nothing was started") and repo.agents.requests == []

    repo.commit("release", OLD)
    with repo.agents.paused_in("analyze"):
        issue.comment("/flow bugfix --base release")
        repo.commit("main", NEW)
    repo.bench.settle()
    assert CI in repo.expect("Bring the workflow files")

    tip = repo.commit("release", NEW)
    issue.comment("/flow resume")
    repo.expect("is the plan right?")
    assert repo.pull.commits[0].parents == [tip] and len(repo.agents.prompts("analyze")) == 1


def test_a_fork_that_is_behind_costs_nothing_and_one_that_falls_behind_keeps_its_commits(new_repo):
    repo = new_repo(OLD, "holdOutsideCode: false")
    fork = repo.target.fork(by="stranger")
    fork.commit("topic", {"notes.txt": "Theirs.\n"}, by="stranger")
    theirs = repo.open_pull("topic", by="stranger", fork=fork)
    repo.commit("main", NEW)
    theirs.comment("/flow bugfix")
    assert f"`{CI}`" in repo.expect("Nothing was started") and repo.agents.requests == []

    repo.commit("main", OLD)
    theirs.comment("/flow bugfix")
    repo.expect("can't push to a fork", "is the plan right?")
    tip = repo.commit("main", NEW)
    theirs.comment("/flow approve")

    repo.expect("goes on in #2", "ready to merge?")
    pull = repo.pull
    assert pull.commits[-1].parents == [theirs.head, tip] and "Receipt: proven" in pull.body
    assert [file.path for file in pull.files] == ["notes.txt", "shop.py", "tests/test_total.py"]
    assert repo.read(pull.head, "shop.py") == shop.FIXED
