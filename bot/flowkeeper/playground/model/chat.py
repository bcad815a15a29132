"""OpenAI's Chat Completions API, which OpenRouter, Ollama and most other servers speak too."""

import json
import time
from collections.abc import Iterator

from starlette.responses import JSONResponse, Response

from flowkeeper.playground.model.script import Failure, Json, Reply, Request
from flowkeeper.playground.model.wire import (
    Entry,
    Tokens,
    arguments_text,
    bearer,
    halves,
    image_at,
    new_id,
    parts_in,
    require,
    stream,
    text_of,
)

NAME = "chat"
PATHS: tuple[str, ...] = ("/v1/chat/completions",)

ERROR_CODES = {401: "invalid_api_key", 404: "model_not_found", 429: "rate_limit_exceeded"}
FINISH_REASONS = {"complete": "stop", "length": "length", "refusal": "content_filter"}

key = bearer


def entries(body: Json) -> list[Entry]:
    found = []
    for message in body["messages"]:
        role, text, calls = message["role"], text_of(message.get("content")), message.get("tool_calls", [])
        if role == "tool":
            found.append(tool_result(text, message["tool_call_id"]))
            continue
        require(
            message.get("content") is not None or calls, "Invalid value for 'content': expected a string."
        )
        found.append(Entry("system" if role == "developer" else role, text))
        found += [Entry("call", call["function"]["name"], call["id"]) for call in calls]
    return found


def tool_result(text: str, call_id: str) -> Entry:
    """OpenAI has no flag for a failed call, so clients wrap the text in an object."""
    if text.startswith('{"error":'):
        return Entry("result", json.loads(text)["error"], call_id, failed=True)
    return Entry("result", text, call_id)


def images(body: Json) -> list[bytes]:
    found = []
    for message in body["messages"]:
        for part in parts_in(message.get("content")):
            if part["type"] == "image_url":
                require(
                    message["role"] == "user", "Image URLs are only allowed for messages with role 'user'."
                )
                found.append(image_at(part["image_url"]["url"]))
    return found


def tools(body: Json) -> list[str]:
    return [tool["function"]["name"] for tool in body.get("tools", []) if tool["type"] == "function"]


def answer(request: Request, reply: Reply, tokens: Tokens) -> Response:
    message: Json = {"role": "assistant", "content": reply.text or None}
    if reply.calls:
        message["tool_calls"] = [
            {
                "id": new_id("call"),
                "type": "function",
                "function": {"name": call.tool, "arguments": arguments_text(call)},
            }
            for call in reply.calls
        ]
    finish = "tool_calls" if reply.calls and reply.ending == "complete" else FINISH_REASONS[reply.ending]
    head: Json = {
        "id": new_id("chatcmpl"),
        "object": "chat.completion.chunk" if request.streamed else "chat.completion",
        "created": int(time.time()),
        "model": request.model,
        # OpenRouter's addition, which its client requires.
        "provider": "Scripted",
    }
    usage = {
        "prompt_tokens": tokens.input,
        "prompt_tokens_details": {"cached_tokens": tokens.cached},
        "completion_tokens": tokens.output,
        "total_tokens": tokens.input + tokens.output,
    }
    if not request.streamed:
        choice = {"index": 0, "message": message, "finish_reason": finish}
        return JSONResponse(head | {"choices": [choice], "usage": usage})
    chunks = [head | {"choices": [{"index": 0, **choice}]} for choice in _pieces(message, finish)]
    if request.body.get("stream_options", {}).get("include_usage"):
        chunks.append(head | {"choices": [], "usage": usage})
    return stream(chunks, closing="data: [DONE]\n\n")


def _pieces(message: Json, finish: str) -> Iterator[Json]:
    yield {"delta": {"role": "assistant"}, "finish_reason": None}
    for text in halves(message["content"] or ""):
        yield {"delta": {"content": text}, "finish_reason": None}
    for index, call in enumerate(message.get("tool_calls", [])):
        yield {"delta": {"tool_calls": [call | {"index": index}]}, "finish_reason": None}
    yield {"delta": {}, "finish_reason": finish}


def error(failure: Failure) -> Response:
    detail = {
        "message": failure.message,
        "type": "server_error" if failure.status >= 500 else "invalid_request_error",
        "param": None,
        "code": "context_length_exceeded" if failure.overflow else ERROR_CODES.get(failure.status),
    }
    return JSONResponse({"error": detail}, failure.status)
