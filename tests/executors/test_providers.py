import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from starlette.responses import JSONResponse, Response

from flowkeeper.engine.protocol import Route
from flowkeeper.executors.builtin import client
from flowkeeper.executors.builtin.providers import connect
from flowkeeper.playground.model import Call, Failure, Reply, call, chat
from flowkeeper.playground.server import serve_in_thread


def test_the_agent_fixes_a_file_with_every_tool(bench, each_provider):
    source = bench.put("src/add.py", "def add(a, b):\n    return a - b\n")

    result = bench.play(
        Reply("Looking.", [call("search", pattern=r"def \w+"), call("read", path="src/add.py")]),
        call("edit", path="src/add.py", old="a - b", new="a + b"),
        call("write", path="src/check.py", content="from add import add\nprint(add(40, 2))\n"),
        call("run", command="python3 src/check.py"),
        "It subtracted.",
    )

    assert (result.problem, result.artifact) == (None, "It subtracted.")
    assert result.model == bench.settings.model
    assert source.read_text() == "def add(a, b):\n    return a + b\n"
    last = bench.model.requests[-1]
    assert (last.stage, last.attempt) == ("fix", 1)
    assert last.instructions.startswith("You fix bugs.")
    assert last.results[0].text == "src/add.py:1:def add(a, b):"
    assert last.results[-1].text == "42\n[Exit status 0]"
    assert "edit src/add.py" in [progress.activity for progress in bench.progress]
    assert result.usage.calls == 5
    assert result.usage.input_tokens > result.usage.cached_tokens > result.usage.input_tokens / 2
    assert result.usage.unpriced == (result.usage.cost == 0) == (each_provider == "ollama")
    used = [entry["name"] for entry in json.loads(result.transcript) if entry["kind"] == "tool"]
    assert used == ["search", "read", "edit", "write", "run"]


@pytest.mark.parametrize(
    ("provider", "protocol", "path"),
    [
        ("anthropic", "anthropic", ["output_config", "effort"]),
        ("openai", "chat", ["reasoning_effort"]),
        ("openai-responses", "responses", ["reasoning", "effort"]),
        ("openrouter", "chat", ["reasoning", "effort"]),
        ("google", "gemini", ["generationConfig", "thinkingConfig", "thinking_level"]),
    ],
)
def test_effort_is_sent_in_the_providers_own_terms(bench, provider, protocol, path):
    bench.use(provider)
    bench.play("Done.", effort="low")

    [request] = bench.model.requests
    value = request.body
    for key in path:
        value = value[key]
    assert (request.protocol, value.lower()) == (protocol, "low")


@pytest.mark.parametrize("effort", ["none", "max"])
def test_every_provider_takes_the_extremes_of_effort(bench, each_provider, effort):
    assert bench.play("Done.", effort=effort).artifact == "Done."


@pytest.mark.parametrize(
    ("model", "kind", "url"),
    [
        ("openai:gpt-6.2-sol", "OpenAIResponsesModel", "https://api.openai.com/v1"),
        ("anthropic:claude-opus-5-6", "AnthropicModel", "https://api.anthropic.com"),
        ("ollama:qwen3", "OllamaModel", "http://localhost:11434/v1"),
    ],
)
def test_an_empty_address_means_the_usual_one(monkeypatch, model, kind, url):
    monkeypatch.setenv(f"{model.partition(':')[0].upper()}_BASE_URL", "")
    built = connect(Route(model=model))
    assert (type(built).__name__, built.base_url.rstrip("/")) == (kind, url)


def test_ollamas_address_may_lack_its_path(bench, monkeypatch):
    bench.use("ollama")
    monkeypatch.setenv("OLLAMA_BASE_URL", f"{bench.url}/")
    assert bench.play("Done.").artifact == "Done."


def test_cost_is_the_list_price(bench):
    usage = bench.play(Reply("Done.", input_tokens=100_000), instructions="Never cached before.").usage
    assert usage.cost == pytest.approx((100_000 * 2 + usage.output_tokens * 10) / 1e6)


def test_an_unknown_price_is_marked(bench):
    bench.use("openai", "our-own-model")
    usage = bench.play("Done.").usage
    assert usage.unpriced and usage.tokens > 0


def test_a_passing_outage_is_retried(bench, each_protocol):
    answers = iter([Failure(503), Failure(429), Failure(500), "Done."])
    result = bench.run(lambda request: next(answers))
    assert (result.artifact, result.usage.calls) == ("Done.", 1)


@pytest.mark.parametrize(
    ("answer", "words", "requests"),
    [
        (Failure(503), "unavailable", 6),
        (Failure(429), "rate-limiting", 6),
        (Failure(429, retry_after=3600), "rate-limiting", 1),
        (Failure(404), "doesn't know the model", 1),
        (Failure(400), "rejected the request", 1),
        (Failure(400, overflow=True), "context window", 1),
        (Reply("I can't help with that.", ending="refusal"), "refused the task", 1),
        (Reply("It was a", ending="length"), "breaking off", 3),
    ],
)
def test_a_models_failure_is_named(bench, each_protocol, answer, words, requests):
    problem = bench.play(answer).problem
    assert problem.cause == ("model-busy" if words in ("unavailable", "rate-limiting") else "model")
    assert words in problem.message
    assert len(bench.model.requests) == requests


def test_an_empty_account_is_not_retried(bench):
    assert "out of credit" in bench.play(Failure(402)).problem.message
    assert len(bench.model.requests) == 1


def test_a_gateways_rejection_points_to_the_other_protocol(bench):
    assert "`openai-responses:`" in bench.play(Failure(400)).problem.message


def test_a_wrong_key_is_named_and_never_repeated(bench, each_provider, monkeypatch):
    key_variable, _ = bench.model.environment(bench.url, each_provider)
    monkeypatch.setenv(key_variable, "a-wrong-dummy-key")

    result = bench.play("Done.")

    assert "refused the key" in result.problem.message
    assert key_variable in result.problem.message
    assert "a-wrong-dummy-key" not in result.model_dump_json()


def test_an_outage_keeps_the_usage_and_transcript_and_hides_the_key(bench):
    result = bench.play(
        call("run", command="echo first step"), Failure(500, f"No route for {bench.model.key}")
    )
    assert result.usage.calls == 1
    assert "first step" in result.transcript
    assert "No route for" in result.problem.log
    assert bench.model.key not in result.model_dump_json()


def test_a_server_that_is_down_is_named(bench, each_provider, monkeypatch):
    monkeypatch.setattr(client, "RETRY_SECONDS", (0,))
    _, url_variable = bench.model.environment(bench.url, each_provider)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv(url_variable, f"http://127.0.0.1:{closed.getsockname()[1]}")
        problem = bench.play("Done.").problem
    assert "couldn't be reached" in problem.message


@pytest.mark.parametrize(
    ("status", "kind", "body"),
    [
        (200, "text/html", "<html>Sign in</html>"),
        (200, "application/json", "{}"),
        (200, "application/json", '{"id": '),
        (502, "text/html", "<html>Bad gateway</html>"),
    ],
)
def test_a_server_that_is_no_model_is_a_problem(
    bench, each_provider, monkeypatch, impostor, status, kind, body
):
    monkeypatch.setattr(client, "RETRY_SECONDS", ())
    _, url_variable = bench.model.environment(bench.url, each_provider)
    monkeypatch.setenv(url_variable, impostor(Response(body, status, media_type=kind)))
    assert bench.play("Done.").problem.cause == ("model" if status == 200 else "model-busy")


def test_a_server_that_answers_whole_when_asked_to_stream_is_understood(bench, monkeypatch, impostor):
    choice = {"index": 0, "message": {"role": "assistant", "content": "Done."}, "finish_reason": "stop"}
    reply = {"id": "1", "object": "chat.completion", "created": 1, "model": "m", "choices": [choice]}
    monkeypatch.setenv("OPENAI_BASE_URL", impostor(JSONResponse(reply)))
    assert bench.play("Unused.").artifact == "Done."


@pytest.fixture(scope="module")
def impostor():
    responses = []

    async def app(scope, receive, send):
        if scope["type"] == "http":
            await responses[-1](scope, receive, send)

    with serve_in_thread(app) as url:
        yield lambda response: responses.append(response) or url


def test_malformed_calls_dont_end_the_stage(bench, each_protocol):
    answers = iter(
        [
            Call("read", '{"path": '),
            call("teleport"),
            call("read", file="a.py"),
            call("run", command="echo \0"),
            Reply(),
            "Done.",
        ]
    )
    assert bench.run(lambda request: next(answers)).artifact == "Done."
    *_, unknown, misnamed, nul = bench.model.requests[-1].results
    assert unknown.failed and "You have: read, search, edit, write, run" in unknown.text
    assert misnamed.failed and "`path` is missing; there is no argument `file`" in misnamed.text
    assert "`path`, `start` (optional), `end` (optional)" in misnamed.text
    assert nul.failed and "NUL" in nul.text


def test_the_key_stays_out_of_the_sandbox(bench):
    result = bench.tool(call("run", command="env"))
    assert "PATH=" in result.text
    assert bench.model.key not in result.text


def test_steps_run_side_by_side(bench, each_protocol):
    together = threading.Barrier(3, timeout=60)

    def script(request):
        together.wait()
        return request.prompt

    prompts = ["one", "two", "three"]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda prompt: bench.run(script, prompt=prompt).artifact, prompts)) == prompts


def test_a_reply_with_no_usage_counts_by_its_size(bench, monkeypatch):
    def answer_without_usage(request, *more):
        request.body.pop("stream_options")
        return answer(request, *more)

    answer = chat.answer
    monkeypatch.setattr(chat, "answer", answer_without_usage)
    usage = bench.play("Done. " * 100).usage
    assert usage.unpriced and usage.input_tokens > 0 and usage.output_tokens == 150
