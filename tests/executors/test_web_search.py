import json

import pytest
from starlette.applications import Starlette
from starlette.routing import Route

from flowkeeper.playground.model.wire import stream
from flowkeeper.playground.server import serve_in_thread

ALLOWED = {"web_search": True}


def own_tools(request):
    """The kinds of tool in the request that are not functions of ours."""
    kinds = [
        tool.get("type") or next(iter(tool)) for tool in request.body["tools"] if "input_schema" not in tool
    ]
    return [kind for kind in kinds if kind not in ("function", "functionDeclarations")]


@pytest.mark.parametrize(
    ("provider", "kind"),
    [
        ("anthropic", "web_search_20"),
        ("openai-responses", "web_search"),
        ("google", "googleSearch"),
        ("openrouter", "openrouter:web_search"),
    ],
)
def test_the_providers_search_is_offered_only_where_allowed(bench, provider, kind):
    bench.use(provider)
    assert bench.play("Done.").artifact == bench.play("Done.", extras=ALLOWED).artifact == "Done."

    without, [offered] = map(own_tools, bench.model.requests)
    assert not without and offered.startswith(kind)
    assert "read" in bench.model.requests[-1].tools


@pytest.mark.parametrize(
    ("provider", "name"), [("ollama", None), ("openai", None), ("google", "gemini-2.5-pro")]
)
def test_a_model_without_search_works_without(bench, provider, name):
    bench.use(provider, name)
    result = bench.play("Done.", extras=ALLOWED)

    assert result.artifact == "Done." and "has no web search" in result.transcript
    assert not own_tools(bench.model.requests[0])


def anthropic_events(head, content, stop_reason, usage):
    yield {"type": "message_start", "message": head | {"content": [], "usage": usage}}
    for index, block in enumerate(content):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage}
    yield {"type": "message_stop"}


def test_a_paused_search_goes_on_and_is_paid_for(bench, monkeypatch):
    search = {
        "type": "server_tool_use",
        "id": "srvtoolu_1",
        "name": "web_search",
        "input": {"query": "tides"},
    }
    found = {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []}
    turns = [
        ("pause_turn", [{"type": "text", "text": "Searching."}, search], 0),
        (
            "end_turn",
            [{"type": "text", "text": "Nearly."}, found, {"type": "text", "text": "Twice a day."}],
            1,
        ),
    ]
    bodies = []

    async def messages(request):
        stop_reason, content, searches = turns[len(bodies)]
        bodies.append(await request.json())
        used = {"web_search_requests": searches, "web_fetch_requests": 0}
        usage = {"input_tokens": 1, "output_tokens": 1, "server_tool_use": used}
        head = {
            "id": f"msg_{len(bodies)}",
            "type": "message",
            "role": "assistant",
            "model": bodies[0]["model"],
        }
        return stream(anthropic_events(head, content, stop_reason, usage))

    bench.use("anthropic")
    with serve_in_thread(Starlette(routes=[Route("/v1/messages", messages, methods=["POST"])])) as url:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", url)
        result = bench.play(extras=ALLOWED)

    assert (result.problem, result.artifact) == (None, "Twice a day.")
    handed_back = bodies[1]["messages"][-1]
    assert (handed_back["role"], handed_back["content"][-1]["id"]) == ("assistant", "srvtoolu_1")
    assert result.usage.cost == pytest.approx(0.01, abs=0.001)
    assert [entry["kind"] for entry in json.loads(result.transcript)].count("search") == 1
