"""The stand-in must refuse what the providers refuse, or the other tests show little."""

import httpx
import pytest

from flowkeeper.playground.model import in_turn

USER = {"role": "user", "content": "Hello"}
GEMINI_USER = {"role": "user", "parts": [{"text": "Hello"}]}
GEMINI_CALL = {"functionCall": {"id": "a", "name": "read", "args": {}}}
GEMINI_PATH = "/v1beta/models/m:generateContent"

# For each protocol: its path, the field that holds the conversation, a user's turn, a call and its result.
CONVERSATIONS = {
    "anthropic": (
        "/v1/messages",
        "messages",
        USER,
        {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "read", "input": {}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": "text"}]},
    ),
    "chat": (
        "/v1/chat/completions",
        "messages",
        USER,
        {"role": "assistant", "tool_calls": [{"id": "a", "function": {"name": "read", "arguments": "{}"}}]},
        {"role": "tool", "tool_call_id": "a", "content": "text"},
    ),
    "responses": (
        "/v1/responses",
        "input",
        USER,
        {"type": "function_call", "call_id": "a", "name": "read", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "a", "output": "text"},
    ),
    "gemini": (
        GEMINI_PATH,
        "contents",
        GEMINI_USER,
        {"role": "model", "parts": [GEMINI_CALL | {"thoughtSignature": "c2ln"}]},
        {"role": "user", "parts": [{"functionResponse": {"id": "a", "response": {"output": "text"}}}]},
    ),
}


@pytest.fixture
def post(served):
    model, url = served
    model.script = in_turn("Done.")
    headers = {"authorization": f"Bearer {model.key}", "x-goog-api-key": model.key, "anthropic-version": "1"}
    with httpx.Client(base_url=url, headers=headers, trust_env=False) as client:
        yield lambda path, **body: client.post(path, json={"model": "m", "max_tokens": 9, **body})


@pytest.mark.parametrize("protocol", CONVERSATIONS)
def test_each_call_needs_exactly_one_result_straight_after_it(post, protocol):
    path, field, user, call, result = CONVERSATIONS[protocol]
    assert "Done." in post(path, **{field: [user, call, result]}).text
    for broken in ([call], [result], [call, user, result], [call, result, result]):
        assert post(path, **{field: [user, *broken]}).status_code == 400


def test_gemini_wants_its_signature_back(post):
    *_, result = CONVERSATIONS["gemini"]
    response = post(GEMINI_PATH, contents=[GEMINI_USER, {"role": "model", "parts": [GEMINI_CALL]}, result])
    assert "thought_signature" in response.text


def test_only_an_unchanged_beginning_is_cached(post):
    def cached(*texts):
        messages = [{"role": "user", "content": text * 100} for text in texts]
        usage = post("/v1/chat/completions", messages=messages).json()["usage"]
        return usage["prompt_tokens_details"]["cached_tokens"]

    assert cached("first", "second") == 0
    assert cached("first", "second", "third") > 0
    assert cached("first", "changed", "third") == 0


def test_a_fault_in_the_script_is_shown(post, served):
    served[0].script = lambda request: 1 / 0
    assert "ZeroDivisionError" in post("/v1/messages", messages=[USER]).text
