import json

import pytest

from flowkeeper.executors import fallbacks
from flowkeeper.executors.builtin import client
from flowkeeper.playground.model import Failure, Reply, call
from flowkeeper.settings import Settings


@pytest.fixture
def listing(bench):
    def use(*entries):
        for provider in ("anthropic", "google"):
            bench.use(provider)
        bench.settings = Settings(model=", ".join(entries))

    return use


def asked(bench):
    return [request.model for request in bench.model.requests]


@pytest.mark.parametrize(
    ("first", "second"),
    [("anthropic", "google"), ("google", "openai-responses"), ("openai-responses", "anthropic")],
)
def test_the_next_provider_takes_over_the_conversation_and_the_files(bench, listing, first, second):
    listing(f"{first}:one", f"{second}:two")
    steps = [call("run", command="echo begun > note; echo written"), call("read", path="note"), "Done."]

    result = bench.run(lambda r: Failure(429) if r.model == "one" and r.turn else steps[r.turn])

    assert (result.problem, result.artifact) == (None, "Done.")
    assert asked(bench) == ["one", "one", "one", "two", "two"]
    written, read = bench.model.requests[-1].results
    assert "written" in written.text and "begun" in read.text
    assert (result.model, result.usage.calls) == (f"{first}:one, {second}:two", 3)
    assert f"moving on to {second}:two" in [progress.activity for progress in bench.progress]


@pytest.mark.parametrize(
    ("failure", "tries"),
    [(Failure(503), 2), (Failure(429, retry_after=30), 1), (Failure(402), 1), (Failure(404), 1)],
)
def test_a_route_that_never_answered_is_left_quickly_and_not_credited(bench, listing, failure, tries):
    listing("openai:one", "openai:two")
    result = bench.run(lambda request: failure if request.model == "one" else "Done.")
    assert (result.model, asked(bench)) == ("openai:two", ["one"] * tries + ["two"])


def test_a_second_key_takes_over_from_a_bad_one(bench, listing, monkeypatch):
    monkeypatch.setenv("OLD_KEY", "a-revoked-dummy-key")
    listing("anthropic:one key=OLD_KEY key=ANTHROPIC_API_KEY")

    result = bench.play("Done.")

    assert (result.artifact, result.model) == ("Done.", "anthropic:one")
    assert "Check OLD_KEY" in result.transcript
    assert "a-revoked-dummy-key" not in result.model_dump_json()


@pytest.mark.parametrize(
    ("one", "two", "cause", "wait", "opening"),
    [
        (Failure(429, retry_after=900), Failure(503, retry_after=300), "model-busy", 300, "The provider"),
        (Failure(429, retry_after=200), Failure(503, retry_after=None), "model-busy", 200, "The provider"),
        (Failure(503, retry_after=None), Failure(429, retry_after=None), "model-busy", None, "The provider"),
        (Failure(429, retry_after=10**7), Failure(402), "model-busy", 86_400, "The account"),
        (Failure(402), Failure(404), "model", None, "The account"),
    ],
)
def test_with_no_route_left_it_says_whether_to_wait(
    bench, listing, monkeypatch, one, two, cause, wait, opening
):
    monkeypatch.setattr(client, "RETRY_SECONDS", (0,))
    monkeypatch.setattr(client, "HASTY_RETRY_SECONDS", (0,))
    listing("openai:one", "openai:two")

    problem = bench.run(lambda request: one if request.model == "one" else two).problem

    assert (problem.cause, problem.retry_after) == (cause, wait)
    assert problem.message.startswith(opening)
    assert "openai:one" in problem.message and "openai:two" in problem.message


def test_all_routes_share_one_budget(bench, listing):
    listing("openai:one", "openai:two")
    work = call("run", command="true")
    result = bench.run(lambda r: Failure(402) if r.model == "one" and r.turn == 2 else work, max_calls=3)
    assert (result.problem.cause, asked(bench)) == ("calls", ["one", "one", "one", "two"])


def test_a_refusal_is_not_taken_to_another_model(bench, listing):
    listing("openai:one", "openai:two")
    assert "refused the task" in bench.play(Reply("No.", ending="refusal")).problem.message
    assert asked(bench) == ["one"]


def test_a_route_that_rejects_the_conversation_gets_a_fresh_one(bench, listing):
    listing("openai:one", "openai:two")

    def script(request):
        if request.model == "one":
            return Failure(402) if request.turn else call("run", command="echo begun")
        return Failure(400) if request.turn else "Done."

    result = bench.run(script)

    assert result.artifact == "Done."
    assert "- run echo begun" in bench.model.requests[-1].messages[-1]
    assert "compaction" in [entry["kind"] for entry in json.loads(result.transcript)]


@pytest.mark.parametrize(("rest", "artifact"), [(0, "Done."), (3600, "")])
def test_a_busy_route_gets_another_turn_once_it_has_rested(bench, listing, monkeypatch, rest, artifact):
    monkeypatch.setattr(fallbacks, "SHORTEST_REST", rest)
    listing("openai:one", "openai:two")
    answers = {"one": [Failure(429), "Done."], "two": [call("run", command="true"), Failure(402)]}
    assert bench.run(lambda request: answers[request.model][request.turn]).artifact == artifact


def test_a_job_needs_nothing_from_the_environment(bench, each_provider, monkeypatch):
    key_variable, url_variable = environment = bench.model.environment(bench.url, each_provider)
    monkeypatch.setenv("STAGE_TOKEN", bench.model.key)
    bench.settings = Settings(
        model=f"{each_provider}:our/one key=STAGE_TOKEN url={environment[url_variable]}"
    )
    monkeypatch.setenv(key_variable, "another-dummy-key")
    monkeypatch.setenv(url_variable, f"{bench.url}/elsewhere")

    assert bench.play("Done.").artifact == "Done."
