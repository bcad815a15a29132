"""What the protocols have in common."""

import base64
import json
import re
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, Protocol

from starlette.responses import Response

from flowkeeper.playground.model.script import Call, Failure, Json, Reply, Request, Result

IMAGE_SIGNATURES = {
    "image/png": b"\x89PNG",
    "image/jpeg": b"\xff\xd8",
    "image/gif": b"GIF8",
    "image/webp": b"RIFF",
}


class Invalid(Exception):
    """A request that the real provider would refuse with a 400."""


@dataclass(frozen=True)
class Entry:
    """One piece of a conversation. For a call, `text` is the tool's name."""

    kind: Literal["system", "user", "assistant", "call", "result"]
    text: str
    call_id: str = ""
    failed: bool = False


@dataclass(frozen=True)
class Tokens:
    """`input` includes `cached`."""

    input: int
    cached: int
    output: int


class Dialect(Protocol):
    NAME: str
    PATHS: tuple[str, ...]

    def key(self, headers: Mapping[str, str]) -> str: ...

    def entries(self, body: Json) -> list[Entry]: ...

    def images(self, body: Json) -> list[bytes]: ...

    def tools(self, body: Json) -> list[str]: ...

    def answer(self, request: Request, reply: Reply, tokens: Tokens) -> Response: ...

    def error(self, failure: Failure) -> Response: ...


def require(condition: object, message: str) -> None:
    if not condition:
        raise Invalid(message)


def bearer(headers: Mapping[str, str]) -> str:
    return headers.get("authorization", "").removeprefix("Bearer ")


def text_of(content: str | list[Json] | None) -> str:
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content or [])


def parts_in(content: str | list[Json] | None) -> list[Json]:
    return content if isinstance(content, list) else []


def image(media_type: str, data: str) -> bytes:
    content = base64.b64decode(data, altchars=b"-_")
    signature = IMAGE_SIGNATURES.get(media_type)
    require(signature and content.startswith(signature), f"The image does not match its type, {media_type}.")
    return content


def image_at(url: str) -> bytes:
    found = re.fullmatch(r"data:([\w/]+);base64,(.*)", url)
    if found is None:
        raise Invalid("The scripted model fetches no image_url.")
    return image(found[1], found[2])


def stream(events: Iterable[Json], closing: str = "") -> Response:
    """Server-sent events. Those that have a `type` are named after it."""
    lines = (
        (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
        for event in events
    )
    return Response("".join(lines) + closing, media_type="text/event-stream")


def halves(text: str) -> list[str]:
    """So that a client has to join a stream's pieces."""
    return list(filter(None, [text[: len(text) // 2], text[len(text) // 2 :]]))


def new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(12)}"


def arguments_text(call: Call) -> str:
    return call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments)


def paired_results(entries: list[Entry]) -> list[Result]:
    """Refuses a conversation unless each call has exactly one result before anything else is said."""
    waiting: dict[str, str] = {}
    results = []
    previous = "system"
    for entry in entries:
        if entry.kind == "result":
            require(entry.call_id in waiting, f"The tool result {entry.call_id} answers no open tool call.")
            results.append(Result(waiting.pop(entry.call_id), entry.text, entry.failed))
        elif entry.kind == "user" or previous == "result":
            require(not waiting, f"These tool calls have no result: {', '.join(waiting)}.")
        if entry.kind == "call":
            require(entry.call_id not in waiting, f"The tool call id {entry.call_id} is used twice.")
            waiting[entry.call_id] = entry.text
        previous = previous if entry.kind == "system" else entry.kind
    require(not waiting, f"These tool calls have no result: {', '.join(waiting)}.")
    require(previous in ("user", "result"), "The conversation must end with a turn of the user's.")
    return results
