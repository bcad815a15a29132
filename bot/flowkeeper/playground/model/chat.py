"""OpenAI's Chat Completions API, which OpenRouter, Ollama and most other servers speak too."""

import json
import time

from starlette.responses import JSONResponse, Response

from flowkeeper.playground.model.script import Failure, Json, Reply, Request
from flowkeeper.playground.model.wire import Entry, Tokens, arguments_text, bearer, new_id, require, text_of

NAME = "chat"
PATH = "/v1/chat/completions"

ERROR_CODES = {401: "invalid_api_key", 404: "model_not_found", 429: "rate_limit_exceeded"}
FINISH_REASONS = {"complete": "stop", "length": "length", "refusal": "content_filter"}

key = bearer


def entries(body: Json) -> list[Entry]:
    require(not body.get("stream"), "The scripted model doesn't stream this protocol.")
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


def tools(body: Json) -> list[str]:
    return [tool["function"]["name"] for tool in body.get("tools", [])]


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
    return JSONResponse(
        {
            "id": new_id("chatcmpl"),
            "object": "chat.completion",
            "created": int(time.time()),
            "model": request.model,
            # OpenRouter's addition, which its client requires.
            "provider": "Scripted",
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": {
                "prompt_tokens": tokens.input,
                "prompt_tokens_details": {"cached_tokens": tokens.cached},
                "completion_tokens": tokens.output,
                "total_tokens": tokens.input + tokens.output,
            },
        }
    )


def error(failure: Failure) -> Response:
    detail = {
        "message": failure.message,
        "type": "server_error" if failure.status >= 500 else "invalid_request_error",
        "param": None,
        "code": "context_length_exceeded" if failure.overflow else ERROR_CODES.get(failure.status),
    }
    return JSONResponse({"error": detail}, failure.status)
