"""The repository's own CI."""

import pytest

from flowkeeper.remotes.ci import excerpt
from tests.support import shop
from tests.support.conversation import running_bench, until

LOG = "Collecting\n" * 500 + "shop.py:1:1: D100 Missing docstring"
DOCUMENTED = '"""Prices."""\n' + shop.FIXED


@pytest.fixture(scope="module")
def bench(tmp_path_factory, no_model_variables, database):
    with running_bench(tmp_path_factory.mktemp("ci"), ci_start_seconds=4, ci_seconds=30) as running:
        yield running


def lint_on_push(repo):
    """Starts a job for each push, and returns the function that finishes the latest."""
    repo.target.on_push = lambda commit: repo.target.ci_job(commit, "lint")

    def finish(conclusion):
        job = until(
            lambda: next(
                (each for each in repo.jobs if each.head_sha == repo.pull.head and not each.conclusion), None
            )
        )
        job.finish(conclusion, log=LOG)
        repo.bench.settle()

    return finish


def test_the_last_review_is_asked_for_once_checks_and_statuses_have_passed(repo):
    finish = lint_on_push(repo)
    repo.start()
    repo.pull.comment("/flow approve")
    repo.set_status(repo.pull.head, "coverage", "pending")
    assert "Waiting for the repository's CI" in repo.status
    assert (repo.pull.draft, repo.check("ship").status) == (False, "in_progress")

    finish("success")
    assert "`coverage`" in repo.status and repo.unread() == []
    repo.set_status(repo.pull.head, "coverage", "success")

    until(repo.unread)
    assert "CI: passed: `coverage`, `lint`" in repo.expect("ready to merge?")


def test_a_failure_is_run_again_once_and_then_goes_to_the_debugger(repo):
    finish = lint_on_push(repo)
    repo.agents.plan("fix")
    repo.agents.plan("fix", write={"shop.py": DOCUMENTED})
    repo.report_bug().comment("/flow bugfix --gates=auto")

    finish("failure")
    assert (repo.workflow_runs[-1].attempt, len(repo.agents.prompts("fix"))) == (2, 1)
    finish("failure")
    finish("success")

    until(repo.unread)
    repo.bench.settle()
    repo.expect("The fix is proven")
    prompt = repo.agents.prompts("fix")[1]
    assert "D100 Missing docstring" in prompt and prompt.count("Collecting") < 200 and "cleanup" not in prompt
    assert repo.read(repo.pull.branch, "shop.py") == DOCUMENTED


def test_a_refused_message_is_written_again_by_the_shipper(repo):
    repo.agents.plan("ship", say="# Count the first price")
    repo.agents.plan("ship", say="# fix: count the first price")
    repo.start()
    repo.pull.comment("/flow approve")
    repo.set_status(repo.pull.head, "commitlint", "pending")
    refused = repo.pull.head

    repo.set_status(refused, "commitlint", "failure")
    until(lambda: repo.pull.head != refused)
    repo.set_status(repo.pull.head, "commitlint", "success")

    until(repo.unread)
    assert "Receipt: proven" in repo.expect("ready to merge?")
    subjects = [commit.message.partition("\n")[0] for commit in repo.pull.commits]
    assert subjects == [repo.pull.title] == ["fix: count the first price"]
    assert len(repo.agents.prompts("fix")) == 1


def test_a_failure_that_passes_its_re_run_uses_no_loop(repo):
    finish = lint_on_push(repo)
    repo.report_bug().comment("/flow bugfix --gates=auto")

    finish("failure")
    finish("success")

    until(repo.unread)
    repo.bench.settle()
    repo.expect("The fix is proven")
    assert "after a re-run" in repo.pull.body and len(repo.agents.prompts("fix")) == 1


def test_jobs_that_a_failure_cancelled_do_not_hide_it(repo):
    def matrix(commit):
        first = repo.target.ci_job(commit, "test (1)")
        second = repo.target.ci_job(commit, "test (2)", beside=first)
        first.finish("failure")
        second.finish("cancelled")

    repo.target.on_push = matrix
    repo.target.on_rerun = lambda job: job.finish("success")

    repo.report_bug().comment("/flow bugfix --gates=auto")

    until(repo.unread)
    repo.bench.settle()
    repo.expect("The fix is proven")
    assert "passed: `test (1)`, `test (2)`; after a re-run" in repo.pull.body


def test_a_failure_that_the_base_has_too_is_only_reported(repo):
    repo.ci_job("main", "lint", "failure")
    finish = lint_on_push(repo)
    repo.report_bug().comment("/flow bugfix --gates=auto")

    finish("failure")

    until(repo.unread)
    repo.bench.settle()
    repo.expect("The fix is proven")
    assert "nothing passed; failing on the base too: `lint`" in repo.pull.body
    assert repo.workflow_runs[-1].attempt == 1


@pytest.mark.parametrize(
    ("conclusion", "words"),
    [
        (None, "no CI ran, which is not a pass"),
        ("skipped", "no CI ran"),
        ("action_required", "still pending: `gate`"),
    ],
)
def test_no_ci_is_neither_a_pass_nor_waited_on_for_ever(repo, conclusion, words):
    if conclusion:
        repo.target.on_push = lambda commit: repo.target.external_check(commit, "gate", conclusion)
    repo.start()

    repo.pull.comment("/flow approve")

    until(repo.unread)
    assert words in repo.expect("ready to merge?")


def test_fix_ci_mends_a_persons_pull_request(repo):
    repo.commit("topic", {"shop.py": shop.FIXED})
    pull = repo.open_pull("topic")
    repo.external_check(pull.head, "style", "failure", summary="shop.py needs a docstring")
    repo.target.on_push = lambda commit: repo.target.external_check(commit, "style", "success")
    repo.agents.plan("debug", write={"shop.py": DOCUMENTED})

    pull.comment("/flow fix-ci")

    until(repo.unread)
    assert "CI: passed: `style`" in repo.expect("Is this the right fix?")
    assert "needs a docstring" in repo.agents.prompts("debug")[0]
    assert repo.read("topic", "shop.py") == DOCUMENTED


def test_a_check_that_a_job_made_has_no_log_so_the_debugger_reads_its_report(repo):
    repo.commit("topic", {"shop.py": shop.FIXED})
    pull, actions = repo.open_pull("topic"), repo.bench.hub.actions_app
    place = {"path": "shop.py", "start_line": 1, "end_line": 1}
    notes = [place | {"annotation_level": "warning", "message": "Old syntax. " * 100}] * 10
    notes.append(place | {"annotation_level": "failure", "message": "D100 Missing docstring"})
    repo.external_check(
        pull.head, "report", "failure", app=actions, summary="1 error found", annotations=notes
    )
    repo.target.on_push = lambda commit: repo.target.external_check(commit, "report", "success", app=actions)
    repo.agents.plan("debug", write={"shop.py": DOCUMENTED})

    pull.comment("/flow fix-ci")

    until(repo.unread)
    assert "CI: passed: `report`" in repo.expect("Is this the right fix?")
    assert "1 error found\nshop.py:1: D100 Missing docstring" in repo.agents.prompts("debug")[0]


def test_fix_ci_spends_nothing_where_ci_passes(repo):
    repo.commit("topic", {"shop.py": shop.FIXED})
    repo.ci_job("topic", "lint", "success")

    repo.open_pull("topic").comment("/flow fix-ci")

    until(repo.unread)
    repo.expect("No failing check was found")
    assert repo.agents.requests == []


def test_the_excerpt_is_the_failing_step():
    lines = [
        *("##[group]Run make deps", "##[error]a harmless annotation", "##[group]Run make test"),
        *(
            "\x1b[31mFAILED\x1b[0m test_total",
            "##[error]Process completed with exit code 2.",
            "Post job cleanup.",
        ),
    ]

    text = excerpt("\ufeff" + "".join(f"2030-01-01T00:00:00.0000000Z {line}\r\n" for line in lines))

    assert text == "Run make test\nFAILED test_total\n##[error]Process completed with exit code 2."
    assert excerpt("") == ""
