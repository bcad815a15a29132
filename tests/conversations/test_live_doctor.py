"""`flowkeeper doctor --live`, beside the running service."""

import signal

import pytest
from starlette.responses import PlainTextResponse

from flowkeeper.playground.model import Failure, call
from flowkeeper.playground.server import serve_in_thread
from tests.support.conversation import until
from tests.support.forking import Forked, run_forked

STEPS = (
    "repository",
    "branch",
    "draft",
    "signing",
    "check run",
    "ci",
    "comment",
    "ready",
    "arrival",
    "clean-up",
)


@pytest.fixture
def doctor(bench, tmp_path, monkeypatch):
    monkeypatch.setattr(bench.model, "script", lambda request: call("confirm", word="ok"))

    def doctor(*arguments, **settings):
        settings = {"SANDBOX": "none", "AGENT_COMMAND": "true"} | settings
        variables = {f"FLOWKEEPER_{name}": value for name, value in settings.items() if value}
        done = run_forked(["doctor", "--live", *arguments], bench.service.environment | variables, tmp_path)
        bench.settle()
        assert "Traceback" not in done.stderr, done.stderr
        return done.returncode, " ".join((done.stdout + done.stderr).split())

    return doctor


def is_clean(repo):
    return list(repo.branches) == ["main"] and all(pull.state == "closed" for pull in repo.pulls)


def test_every_step_is_taken_each_model_is_called_once_and_nothing_is_left(repo, bench, doctor, monkeypatch):
    asked = []
    monkeypatch.setattr(
        bench.model, "script", lambda request: asked.append(request) or call("confirm", word="ok")
    )
    monkeypatch.setattr(bench.hub.traffic, "token_lag", 1)
    began = len(bench.hub.webhooks.log)

    code, said = doctor(f"{repo.html_url}.git", "--yes", AGENT_COMMAND="")

    assert code == 0 and all(f"ok {step} " in said for step in STEPS), said
    assert sorted(each.model for each in asked) == ["claude-haiku-4-5", "claude-sonnet-4-6"]
    assert said.count("called the tool, for $0.000") == 2 and "ok cost $0.00" in said
    [pull] = repo.pulls
    signed = repo.branch_rules.signed_commits
    assert is_clean(repo) and not pull.draft and [each.sha in signed for each in pull.commits] == [0, 1, 0]
    assert [check.conclusion for check in repo.check_runs] == ["cancelled"]
    assert "pull_request.ready_for_review" in [each.name for each in bench.hub.webhooks.log[began:]]
    repo.expect("to see whether its webhook arrives")


def test_nothing_is_written_unasked_or_where_no_run_could_start(repo, bench, doctor, monkeypatch):
    name = repo.full_name
    assert doctor(name) == (
        2,
        f"`--live` writes to {name}, and there is no terminal to ask on. Add --yes to go on.",
    )

    other = bench.hub.create_repo(f"{repo.owner.login}/other", {"README.md": "Other."})
    code, said = doctor(other.full_name, "--yes")
    assert (code, "is not installed on" in said, "/installations/new Nothing was written" in said) == (
        1,
        True,
        True,
    )

    repo.set_rules("flow/*", "creation")
    assert "put the App on its bypass list" in doctor(name, "--yes")[1]

    monkeypatch.setitem(bench.service.app.permissions, "checks", "read")
    assert "FAIL repository Nothing was started: this needs `checks: write`" in doctor(name, "--yes")[1]

    repo.target.git.run("update-ref", "-d", "refs/heads/main")
    assert "It is empty. Add a file" in doctor(name, "--yes")[1]
    assert repo.pulls == [] and repo.target.git.branches() == {}


def test_each_fault_has_its_remedy_and_what_cannot_be_removed_is_named(repo, bench, doctor, monkeypatch):
    repo.target.drafts_supported = False
    repo.set_rules("flow/*", "deletion", "required_signatures")
    bench.hub.fail("POST", "/check-runs", 422, message="No checks here")
    monkeypatch.setattr(bench.service.app, "webhook_secret", "mistyped")
    answers = {"claude-sonnet-4-6": Failure(401), "claude-haiku-4-5": "I would rather talk."}
    monkeypatch.setattr(bench.model, "script", lambda request: answers[request.model])

    code, said = doctor(repo.full_name, "--yes", AGENT_COMMAND="")

    [branch] = repo.branches.keys() - {"main"}
    assert code == 1 and repo.pull.state == "closed"
    for words in (
        "is no draft, since this plan has none",
        "FAIL check run GitHub answered 422: No checks here If that",
        "FAIL arrival The comment's webhook got the answer 401. Give the App and FLOWKEEPER_WEBHOOK_SECRET",
        f"Finish it yourself in {repo.full_name}: Delete the branch {branch} FAIL call",
        "ANTHROPIC_API_KEY",
        "claude-haiku-4-5 (ANTHROPIC_API_KEY) answered without calling the tool",
    ):
        assert words in said
    repo.expect("webhook arrives")


def test_a_webhook_that_reaches_nobody_or_somebody_else_is_not_called_ok(repo, bench, doctor, monkeypatch):
    with serve_in_thread(PlainTextResponse("Welcome to the web server.")) as url:
        monkeypatch.setattr(bench.service.app, "webhook_url", f"{url}/webhook")
        assert (
            "note arrival The comment's webhook was accepted, but not by" in doctor(repo.full_name, "-y")[1]
        )

    code, said = doctor(repo.full_name, "-y")

    assert code == 1 and "got no answer. See that the service is running" in said and is_clean(repo)
    repo.expect("webhook arrives", "webhook arrives")


def test_a_pull_request_whose_answer_was_lost_is_closed_too(repo, bench, doctor):
    bench.hub.fail("POST", "/pulls$", after_applying=True)

    code, said = doctor(repo.full_name, "--yes")

    assert code == 1 and "502. Check the network" in said and "note not tried signing, check run" in said
    assert repo.pulls and is_clean(repo)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_cleans_up(repo, bench, tmp_path, number):
    bench.hub.webhooks.hold()
    log, environment = tmp_path / "said", bench.service.environment | {"FLOWKEEPER_SANDBOX": "none"}
    process = Forked(
        ["doctor", "--live", repo.full_name, "-y"], environment, tmp_path, stdout=log, stderr=log
    )
    until(lambda: process.poll() is not None or (repo.pulls and repo.pulls[0].comments))

    process.send_signal(number)

    assert (process.wait(60), is_clean(repo), "ok   clean-up" in log.read_text()) == (130, True, True)
    repo.expect("webhook arrives")
