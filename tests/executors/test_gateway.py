import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

import httpx
import pytest
from httpx import Response
from starlette.applications import Starlette
from starlette.routing import Mount

from flowkeeper.engine.protocol import AgentConfig, Route, Usage
from flowkeeper.executors.gateway import app as gateway_module
from flowkeeper.executors.gateway.addresses import base_url, through
from flowkeeper.executors.gateway.app import gateway_app
from flowkeeper.playground.model import Failure, ScriptedModel, call, in_turn
from flowkeeper.playground.model.server import VARIABLES
from flowkeeper.playground.server import serve_in_thread

KEY = "the-operators-own-key-4821"
PROVIDER = "https://provider.test"
TEXT = "Say something. " * 20
MESSAGES = [{"role": "user", "content": TEXT}]
CHAT = {"model": "another", "messages": MESSAGES}
# By protocol: a model, a path and a body.
CALLS = {
    "messages": ("anthropic:claude-sonnet-5-6", "/v1/messages", CHAT | {"max_tokens": 99}),
    "chat": ("openai:gpt-6.2-sol", "/v1/chat/completions", CHAT),
    "responses": ("openai-responses:gpt-6.2-sol", "/v1/responses", {"model": "another", "input": MESSAGES}),
    "gemini": (
        "google:gemini-4-argon",
        "/v1beta/models/another:generateContent",
        {"contents": [{"role": "user", "parts": [{"text": TEXT}]}]},
    ),
}
TOKEN_HEADERS = {
    "messages": {"x-api-key": "token", "anthropic-version": "2023-06-01"},
    "gemini": {"x-goog-api-key": "token"},
}
BEARER = {"authorization": "Bearer token"}


@dataclass
class Allowance:
    route: Route
    web_search: bool = False
    calls: int = 100
    job: str = "job"
    recorded: list[Usage] = field(default_factory=list)
    paid: threading.Event = field(default_factory=threading.Event)

    def refusal(self):
        return "Nothing is left." if len(self.recorded) >= self.calls else None

    def record(self, usage):
        self.recorded.append(usage)
        self.paid.set()


class Rig:
    """A gateway under a prefix, before the scripted model or a provider whose answer respx gives."""

    def __init__(self):
        self.grants, self.setbacks, self.model = {}, [], ScriptedModel(in_turn("Done."), KEY)
        self.client = httpx.Client()
        self.app = Starlette(
            routes=[
                Mount("/gateway", gateway_app(self.grants.get, self.setbacks.append)),
                Mount("/model", self.model.app),
            ]
        )

    def grant(self, model, provider=None, token="token", **more):
        self.provider.mock(return_value=provider)
        url = (PROVIDER if provider else f"{self.url}/model") + VARIABLES[model.partition(":")[0]][2]
        self.grants[token] = Allowance(Route(model=model, key=KEY, url=url), **more)
        return self.grants[token]

    def request(self, protocol, stream=False, **more):
        _, path, body = CALLS[protocol]
        if stream and protocol == "gemini":
            path = path.replace("generateContent", "streamGenerateContent?alt=sse")
        elif stream:
            body = body | {"stream": True}
        headers = TOKEN_HEADERS.get(protocol, BEARER)
        return self.client.build_request(
            "POST", f"{self.url}/gateway{path}", json=body | more, headers=headers
        )

    def ask(self, protocol, stream=False, **more):
        return self.client.send(self.request(protocol, stream, **more))


@pytest.fixture(scope="module")
def running():
    rig = Rig()
    with serve_in_thread(rig.app) as rig.url, rig.client:
        yield rig


@pytest.fixture
def rig(running, respx_mock):
    running.provider = respx_mock.route(url__startswith=PROVIDER)
    for kept in (running.grants, running.setbacks, running.model.requests, running.model.billed):
        kept.clear()
    running.model.script = in_turn("Done, and nothing more to say.")
    return running


def event(**data):
    return f"data: {json.dumps(data)}\n\n"


def streaming(*pieces):
    """A provider that sends each text, waits for each Event and raises each error."""

    async def send():
        for piece in pieces:
            if isinstance(piece, Exception):
                raise piece
            if isinstance(piece, threading.Event):
                await asyncio.to_thread(piece.wait, 30)
            else:
                yield piece.encode()

    return Response(200, content=send(), headers={"content-type": "text/event-stream"})


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("protocol", CALLS)
def test_a_call_gets_the_real_key_and_the_routes_model_and_is_metered(rig, protocol, stream):
    grant = rig.grant(model := CALLS[protocol][0])

    assert [rig.ask(protocol, stream).status_code for _ in range(2)] == [200, 200]

    assert {request.model for request in rig.model.requests} == {model.partition(":")[2]}
    usage, billed = grant.recorded[1], rig.model.billed[1]
    assert (usage.calls, usage.input_tokens, usage.output_tokens) == (1, billed.input, billed.output)
    assert usage.cached_tokens == (0 if protocol == "messages" else billed.cached)
    assert usage.cost > 0 and not usage.unpriced


def test_the_usage_chunk_goes_only_to_a_caller_who_asked_for_it(rig):
    rig.grant("ollama:qwen3:8b")

    assert "usage" not in rig.ask("chat", True).text
    assert "usage" in rig.ask("chat", True, stream_options={"include_usage": True}).text
    assert [(usage.unpriced, usage.output_tokens) for usage in rig.grants["token"].recorded] == [
        (True, 8)
    ] * 2


def test_two_gateways_count_what_the_built_in_agent_counts(rig, bench, each_provider):
    outer = rig.grant(bench.settings.model, token="outer", web_search=True)
    # Calls of one job take turns, and here one app plays both gateways.
    inner = Allowance(through(outer.route, f"{rig.url}/gateway", "outer"), True, job="inner")
    rig.grants["inner"] = inner
    route = through(inner.route, f"{rig.url}/gateway/", "inner")
    rig.model.script = in_turn(call("run", command="true"), "Done.")

    result = bench.play(agent_config=AgentConfig(routes=[route], web_search=True))

    assert (result.problem, result.artifact, result.usage.calls) == (None, "Done.", 2)
    assert sum(inner.recorded, Usage()) == sum(outer.recorded, Usage()) == result.usage


@pytest.mark.parametrize(
    ("model", "url", "provider", "upstream"),
    [
        ("openai:m", None, "openai-responses", "https://api.openai.com/v1"),
        ("openai:m", "https://eu.api.openai.com/v1/", "openai-responses", "https://eu.api.openai.com/v1"),
        ("openai:m", "http://models.test/v1", "openai", "http://models.test/v1"),
        ("ollama:m", "http://models.test", "ollama", "http://models.test/v1"),
        ("openrouter:m", None, "openrouter", "https://openrouter.ai/api/v1"),
    ],
)
def test_a_route_through_a_gateway_keeps_its_protocol(model, url, provider, upstream):
    route = Route(model=model, key=KEY, url=url)

    assert base_url(route) == upstream
    assert through(route, "http://bot.test/gateway", "token") == Route(
        model=f"{provider}:m", key="token", url="http://bot.test/gateway/v1"
    )


@pytest.mark.parametrize(
    ("method", "path", "token", "status"),
    [
        ("POST", "/v1/messages", "", 401),
        ("POST", "/v1/messages", KEY, 401),
        ("GET", "/v1/messages", "token", 404),
        ("POST", "/v1/messages/batches", "token", 404),
        ("POST", "/v1/files", "token", 404),
        ("POST", "/v1/chat/completions", "token", 404),
        ("POST", "/v1/messages", "token", 400),
    ],
)
def test_only_a_known_token_at_its_providers_model_endpoints_passes(rig, method, path, token, status):
    rig.grant(CALLS["messages"][0], Response(200))

    reply = rig.client.request(method, f"{rig.url}/gateway{path}", content="[", headers={"x-api-key": token})

    assert (reply.status_code, reply.headers["x-should-retry"]) == (status, "false")
    assert not rig.provider.called


def test_counting_tokens_is_free_and_passes_on_nothing_else_of_the_callers(rig):
    grant = rig.grant("google:gemini-4-argon", Response(200, json={"totalTokens": 7}))

    reply = rig.client.post(
        f"{rig.url}/gateway/v1beta/models/another:countTokens?key=token&fields=x",
        json={"generateContentRequest": {"model": "models/another"}},
        headers={"x-goog-user-project": "other"},
    )

    asked = rig.provider.calls.last.request
    assert (reply.json(), grant.recorded) == ({"totalTokens": 7}, [])
    assert asked.url == f"{PROVIDER}/v1beta/models/gemini-4-argon:countTokens"
    assert json.loads(asked.content) == {"generateContentRequest": {"model": "models/gemini-4-argon"}}
    assert [name for name in asked.headers if name.startswith("x-")] == ["x-goog-api-key"]


def test_a_spent_budget_refuses_the_next_call(rig):
    rig.grant(CALLS["chat"][0], calls=1)

    first, second = rig.ask("chat", True), rig.ask("chat", True)

    assert (first.status_code, second.status_code, len(rig.model.requests)) == (200, 400, 1)
    assert second.json()["error"]["message"] == "Nothing is left."


def test_calls_at_once_overspend_by_only_one(rig):
    first = rig.grant(CALLS["chat"][0], calls=1)
    # A job has a token for each of its routes.
    rig.grants |= {f"route-{number}": replace(first) for number in range(4)}

    def ask(number):
        request = rig.request("chat")
        request.headers["authorization"] = f"Bearer route-{number % 4}"
        return rig.client.send(request).status_code

    with ThreadPoolExecutor(16) as pool:
        statuses = list(pool.map(ask, range(16)))

    assert statuses.count(200) == len(rig.model.requests) == 1


@pytest.mark.parametrize("content", [b" " * 2000, [b" " * 600] * 2], ids=["declared", "chunked"])
def test_an_oversized_body_is_refused(rig, monkeypatch, content):
    monkeypatch.setattr(gateway_module, "MAX_REQUEST_BYTES", 1000)
    rig.grant(CALLS["chat"][0])

    reply = httpx.post(f"{rig.url}/gateway/v1/chat/completions", content=content, headers=BEARER)

    assert (reply.status_code, "1,000 bytes" in reply.text) == (413, True)


def test_a_caller_who_hangs_up_still_pays_in_full(rig):
    gone = threading.Event()
    usage = {"prompt_tokens": 900, "completion_tokens": 70}
    provider = streaming(
        event(choices=[{"delta": {"content": "Hi"}}]), gone, event(usage=usage), "data: [DONE]\n\n"
    )
    grant = rig.grant(CALLS["chat"][0], provider)

    reply = rig.client.send(rig.request("chat", True), stream=True)
    assert "Hi" in next(reply.iter_text())
    reply.close()
    gone.set()

    assert grant.paid.wait(30)
    assert [(usage.input_tokens, usage.output_tokens) for usage in grant.recorded] == [(900, 70)]


def test_a_reply_that_breaks_off_is_paid_for_by_its_size(rig):
    start = event(type="message_start", message={"usage": {"input_tokens": 900, "output_tokens": 1}})
    text = event(type="content_block_delta", delta={"text": "four" * 50})
    grant = rig.grant(CALLS["messages"][0], streaming(start, text, httpx.ReadError("Reset.")))

    with pytest.raises(httpx.RemoteProtocolError):
        rig.ask("messages", True)

    assert [(usage.input_tokens, usage.output_tokens) for usage in grant.recorded] == [(900, 50)]
    assert [setback.status for setback in rig.setbacks] == [502]


def test_a_reply_without_usage_is_not_free(rig):
    grant = rig.grant(CALLS["chat"][0], Response(200, json={"choices": [{"message": {"content": TEXT}}]}))

    rig.ask("chat")

    [usage] = grant.recorded
    assert usage.input_tokens > usage.output_tokens == len(TEXT) // 4


def test_what_openrouter_charged_is_the_cost(rig):
    usage = {"prompt_tokens": 9, "completion_tokens": 1, "cost": 0.25, "is_byok": True}
    reply = Response(200, json={"usage": usage | {"cost_details": {"upstream_inference_cost": 1.5}}})
    grant = rig.grant("openrouter:some/model", reply)

    rig.ask("chat")

    assert grant.recorded == [Usage(calls=1, input_tokens=9, output_tokens=1, cost=1.75)]


@pytest.mark.parametrize(
    "provider",
    [
        Response(401, json={"error": f"Wrong key: {KEY[:14]}***"}),
        Response(429, json={"error": f"{KEY} is busy"}, headers={"retry-after": KEY, "x-key": KEY}),
        Response(307, headers={"location": f"/model?key={KEY}"}),
        streaming(f'data: {{"error": "{KEY[:9]}', f'{KEY[9:]} failed"}}\n\n'),
    ],
)
def test_the_key_never_comes_back(rig, provider):
    rig.grant(CALLS["chat"][0], provider)

    reply = rig.ask("chat", True)

    assert "error" in reply.text
    assert KEY[:9] not in f"{reply.text} {reply.headers} {[setback.text for setback in rig.setbacks]}"


def test_a_rate_limit_is_passed_on_and_costs_nothing(rig):
    grant = rig.grant(CALLS["messages"][0])
    rig.model.script = in_turn(Failure(429, retry_after=30))

    reply = rig.ask("messages")

    assert (reply.status_code, reply.headers["retry-after"], grant.recorded) == (429, "30", [])
    assert [(setback.status, setback.retry_after) for setback in rig.setbacks] == [(429, "30")]


@pytest.mark.parametrize(
    ("code", "status"),
    [("rate_limit_exceeded", 429), ("context_length_exceeded", 400), ("server_error", 502)],
)
def test_an_error_inside_a_stream_is_told_apart_and_costs_nothing(rig, code, status):
    failed = event(type="response.failed", response={"error": {"code": code}, "usage": None})
    grant = rig.grant(CALLS["responses"][0], streaming(failed))

    assert rig.ask("responses", True).text == failed
    assert ([setback.status for setback in rig.setbacks], grant.recorded) == ([status], [])


def test_even_a_short_key_is_struck_from_an_error(rig):
    grant = rig.grant(CALLS["chat"][0], Response(429, text="sk-1234 is over its limit"))
    grant.route = grant.route.model_copy(update={"key": "sk-1234"})

    assert rig.ask("chat").text == "[redacted] is over its limit"


def test_a_provider_that_is_down_is_an_outage(rig):
    grant = rig.grants["token"] = Allowance(Route(model=CALLS["chat"][0], key=KEY, url=PROVIDER))
    rig.provider.side_effect = httpx.ConnectError

    assert (rig.ask("chat").status_code, grant.recorded) == (502, [])
