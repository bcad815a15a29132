"""OpenAI's Responses API."""

import time
from collections.abc import Iterator

from starlette.responses import JSONResponse, Response

from flowkeeper.playground.model import chat
from flowkeeper.playground.model.script import Json, Reply, Request
from flowkeeper.playground.model.wire import (
    Entry,
    Tokens,
    arguments_text,
    halves,
    image_at,
    new_id,
    parts_in,
    stream,
    text_of,
)

NAME = "responses"
PATHS: tuple[str, ...] = ("/v1/responses",)

key = chat.key
error = chat.error


def entries(body: Json) -> list[Entry]:
    found = [Entry("system", body.get("instructions") or "")]
    for item in body["input"]:
        kind = item.get("type", "message")
        if kind == "message":
            role = item["role"]
            found.append(Entry("system" if role == "developer" else role, text_of(item["content"])))
        elif kind in ("function_call", "custom_tool_call"):
            found.append(Entry("call", item["name"], item["call_id"]))
        elif kind in ("function_call_output", "custom_tool_call_output"):
            found.append(chat.tool_result(text_of(item["output"]), item["call_id"]))
    return found


def images(body: Json) -> list[bytes]:
    parts = (part for item in body["input"] for part in parts_in(item.get("content") or item.get("output")))
    return [image_at(part["image_url"]) for part in parts if part["type"] == "input_image"]


def tools(body: Json) -> list[str]:
    return list(_offered(body))


def _offered(body: Json) -> dict[str, Json]:
    """By name. Tools may come among the input too, and in namespaces."""
    listed = [tool for holder in [body, *body["input"]] for tool in holder.get("tools", [])]
    found: dict[str, Json] = {}
    for tool in listed:
        if tool["type"] == "namespace":
            found |= {inner["name"]: inner | {"namespace": tool["name"]} for inner in tool["tools"]}
        else:
            found[tool.get("name") or tool["type"]] = tool
    return found


def answer(request: Request, reply: Reply, tokens: Tokens) -> Response:
    cut_short = reply.ending == "length"
    response = {
        "id": new_id("resp"),
        "object": "response",
        "created_at": int(time.time()),
        "model": request.model,
        "status": "incomplete" if cut_short else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if cut_short else None,
        "output": list(_output(reply, _offered(request.body))),
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": request.body.get("tools", []),
        "usage": {
            "input_tokens": tokens.input,
            "input_tokens_details": {"cached_tokens": tokens.cached},
            "output_tokens": tokens.output,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": tokens.input + tokens.output,
        },
    }
    if not request.streamed:
        return JSONResponse(response)
    return stream(event | {"sequence_number": number} for number, event in enumerate(_events(response)))


def _events(response: Json) -> Iterator[Json]:
    opening: Json = {"status": "in_progress", "output": [], "usage": None, "incomplete_details": None}
    yield {"type": "response.created", "response": response | opening}
    for index, item in enumerate(response["output"]):
        place = {"output_index": index, "item_id": item["id"]}
        empty = {key: type(item[key])() for key in ("content", "arguments", "input") if key in item}
        yield {"type": "response.output_item.added", "output_index": index, "item": item | empty}
        for text in halves(text_of(item.get("content"))):
            yield {"type": "response.output_text.delta", **place, "content_index": 0, "delta": text}
        for refusal in (part["refusal"] for part in item.get("content", []) if "refusal" in part):
            yield {"type": "response.refusal.delta", **place, "content_index": 0, "delta": refusal}
            yield {"type": "response.refusal.done", **place, "content_index": 0, "refusal": refusal}
        for text in halves(item.get("arguments", "")):
            yield {"type": "response.function_call_arguments.delta", **place, "delta": text}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": f"response.{response['status']}", "response": response}


def _output(reply: Reply, offered: dict[str, Json]) -> Iterator[Json]:
    message = {"type": "message", "id": new_id("msg"), "role": "assistant", "status": "completed"}
    if reply.ending == "refusal":
        yield message | {"content": [{"type": "refusal", "refusal": reply.text}]}
    elif reply.text:
        yield message | {"content": [{"type": "output_text", "text": reply.text, "annotations": []}]}
    for call in reply.calls:
        tool = offered.get(call.tool, {})
        item = {"id": new_id("fc"), "call_id": new_id("call"), "name": call.tool, "status": "completed"}
        if "namespace" in tool:
            item["namespace"] = tool["namespace"]
        if tool.get("type") == "custom":
            yield item | {"type": "custom_tool_call", "input": arguments_text(call)}
        else:
            yield item | {"type": "function_call", "arguments": arguments_text(call)}
