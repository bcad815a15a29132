"""Anthropic's Messages API."""

import json
from collections.abc import Iterator, Mapping

from starlette.responses import JSONResponse, Response

from flowkeeper.playground.model.script import Failure, Json, Reply, Request
from flowkeeper.playground.model.wire import (
    Entry,
    Tokens,
    arguments_text,
    bearer,
    image,
    new_id,
    parts_in,
    require,
    stream,
    text_of,
)

NAME = "anthropic"
PATHS: tuple[str, ...] = ("/v1/messages",)

MAX_IMAGE_BYTES = 5 * 2**20
ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}
STOP_REASONS = {"complete": "end_turn", "length": "max_tokens", "refusal": "refusal"}


def key(headers: Mapping[str, str]) -> str:
    require("anthropic-version" in headers, "anthropic-version: header is required")
    return headers.get("x-api-key") or bearer(headers)


def entries(body: Json) -> list[Entry]:
    require("max_tokens" in body, "max_tokens: Field required")
    found = [Entry("system", text_of(body.get("system")))]
    for message in body["messages"]:
        content = message["content"]
        require(content, "messages: all messages must have non-empty content")
        for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            if block["type"] == "text":
                require(block["text"].strip(), "messages: text content blocks must be non-empty")
                found.append(Entry(message["role"], block["text"]))
            elif block["type"] == "tool_use":
                require(isinstance(block["input"], dict), "tool_use.input: Input should be an object")
                found.append(Entry("call", block["name"], block["id"]))
            elif block["type"] == "tool_result":
                failed = bool(block.get("is_error"))
                found.append(Entry("result", text_of(block["content"]), block["tool_use_id"], failed))
    return found


def images(body: Json) -> list[bytes]:
    blocks = [block for message in body["messages"] for block in parts_in(message["content"])]
    blocks = [each for block in blocks for each in (block, *parts_in(block.get("content")))]
    sources = [block["source"] for block in blocks if block["type"] == "image"]
    for source in sources:
        require(source["type"] == "base64", "image.source.type: Input should be 'base64'")
        require(len(source["data"]) <= MAX_IMAGE_BYTES, "image.source.base64: image exceeds 5 MB maximum")
    return [image(source["media_type"], source["data"]) for source in sources]


def tools(body: Json) -> list[str]:
    return [tool["name"] for tool in body.get("tools", [])]


def answer(request: Request, reply: Reply, tokens: Tokens) -> Response:
    stop_reason = "tool_use" if reply.calls and reply.ending == "complete" else STOP_REASONS[reply.ending]
    message: Json = {
        "id": new_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": request.model,
        "content": [],
        "stop_reason": None,
        "stop_sequence": None,
        "usage": _usage(request, tokens),
    }
    if request.streamed:
        return stream(_events(message, reply, stop_reason, tokens))
    content = [
        block | ({"text": delta["text"]} if "text" in delta else {"input": json.loads(delta["partial_json"])})
        for block, delta in _blocks(reply)
    ]
    return JSONResponse(message | {"content": content, "stop_reason": stop_reason})


def error(failure: Failure) -> Response:
    message = "prompt is too long: 1000001 tokens > 1000000 maximum" if failure.overflow else failure.message
    detail = {"type": ERROR_TYPES.get(failure.status, "api_error"), "message": message}
    return JSONResponse({"type": "error", "error": detail}, failure.status)


def _usage(request: Request, tokens: Tokens) -> Json:
    # Unlike the others, Anthropic caches only on request, and counts cached tokens apart from the input.
    if '"cache_control"' not in json.dumps(request.body):
        return {"input_tokens": tokens.input, "output_tokens": tokens.output}
    return {
        "input_tokens": 0,
        "cache_read_input_tokens": tokens.cached,
        "cache_creation_input_tokens": tokens.input - tokens.cached,
        "output_tokens": tokens.output,
    }


def _blocks(reply: Reply) -> Iterator[tuple[Json, Json]]:
    """Each block as it opens, and the delta that fills it."""
    if reply.text:
        yield {"type": "text", "text": ""}, {"type": "text_delta", "text": reply.text}
    for call in reply.calls:
        block = {"type": "tool_use", "id": new_id("toolu"), "name": call.tool, "input": {}}
        yield block, {"type": "input_json_delta", "partial_json": arguments_text(call)}


def _events(message: Json, reply: Reply, stop_reason: str, tokens: Tokens) -> Iterator[Json]:
    yield {"type": "message_start", "message": message | {"usage": message["usage"] | {"output_tokens": 1}}}
    for index, (block, delta) in enumerate(_blocks(reply)):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": stop_reason, "stop_sequence": None},
        "usage": {"output_tokens": tokens.output},
    }
    yield {"type": "message_stop"}
