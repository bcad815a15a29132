"""The Gemini API's generateContent."""

import base64
from collections.abc import Mapping

from starlette.responses import JSONResponse, Response

from flowkeeper.playground.model.script import Failure, Json, Reply, Request
from flowkeeper.playground.model.wire import Entry, Tokens, halves, image, new_id, require, stream, text_of

NAME = "gemini"
PATHS: tuple[str, ...] = (
    "/v1beta/models/{model:path}:generateContent",
    "/v1beta/models/{model:path}:streamGenerateContent",
)

SIGNATURE = base64.b64encode(b"scripted thought").decode()
STATUSES = {
    400: "INVALID_ARGUMENT",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    503: "UNAVAILABLE",
}
FINISH_REASONS = {"complete": "STOP", "length": "MAX_TOKENS", "refusal": "SAFETY"}
OVERFLOW = "The input token count (1048577) exceeds the maximum number of tokens allowed (1048576)."


def key(headers: Mapping[str, str]) -> str:
    return headers.get("x-goog-api-key", "")


def entries(body: Json) -> list[Entry]:
    found = [Entry("system", text_of(body.get("systemInstruction", {}).get("parts")))]
    for content in body["contents"]:
        require(content["parts"], "contents.parts must not be empty.")
        calls = [part for part in content["parts"] if "functionCall" in part]
        require(
            not calls or calls[0].get("thoughtSignature"), "Function call is missing a thought_signature."
        )
        for part in content["parts"]:
            if call := part.get("functionCall"):
                found.append(Entry("call", call["name"], _id(call)))
            elif result := part.get("functionResponse"):
                *_, (field, text) = result["response"].items()
                found.append(Entry("result", text, _id(result), failed=field == "error"))
            elif "inlineData" not in part:
                found.append(Entry("assistant" if content["role"] == "model" else "user", part["text"]))
    return found


def images(body: Json) -> list[bytes]:
    parts = [part for content in body["contents"] for part in content["parts"]]
    parts = [each for part in parts for each in (part, *part.get("functionResponse", {}).get("parts", []))]
    # Google takes a name in either spelling.
    blobs = filter(None, (part.get("inlineData") or part.get("inline_data") for part in parts))
    return [image(blob.get("mimeType") or blob["mime_type"], blob["data"]) for blob in blobs]


def _id(call: Json) -> str:
    """Without ids, a result answers the call of its name."""
    return str(call.get("id") or call["name"])


def tools(body: Json) -> list[str]:
    return [
        function["name"]
        for tool in body.get("tools", [])
        for function in tool.get("functionDeclarations", [])
    ]


def answer(request: Request, reply: Reply, tokens: Tokens) -> Response:
    parts: list[Json] = [
        {"functionCall": {"id": new_id("call"), "name": call.tool, "args": call.arguments}}
        for call in reply.calls
    ]
    if parts:
        parts[0]["thoughtSignature"] = SIGNATURE
    if reply.text:
        parts.insert(0, {"text": reply.text})
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": FINISH_REASONS[reply.ending]}
    # Gemini never passes on broken arguments.
    if any(isinstance(call.arguments, str) for call in reply.calls):
        candidate = {"finishReason": "MALFORMED_FUNCTION_CALL"}
    head: Json = {"responseId": new_id("response"), "modelVersion": request.model}
    usage = {
        "promptTokenCount": tokens.input,
        "cachedContentTokenCount": tokens.cached,
        "candidatesTokenCount": tokens.output,
        "totalTokenCount": tokens.input + tokens.output,
    }
    last = head | {"candidates": [candidate], "usageMetadata": usage}
    if not request.streamed:
        return JSONResponse(last)
    if len(pieces := halves(reply.text)) < 2:
        return stream([last])
    parts[0] = {"text": pieces[1]}
    opening = {"content": {"role": "model", "parts": [{"text": pieces[0]}]}}
    return stream(
        [head | {"candidates": [opening], "usageMetadata": {"promptTokenCount": tokens.input}}, last]
    )


def error(failure: Failure) -> Response:
    # Gemini answers a wrong key with 400, and says which fault it is in the details.
    wrong_key = failure.status == 401
    status = 400 if wrong_key else failure.status
    detail: Json = {
        "code": status,
        "message": OVERFLOW if failure.overflow else failure.message,
        "status": STATUSES.get(status, "INTERNAL"),
    }
    if wrong_key:
        detail["details"] = [
            {"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": "API_KEY_INVALID"}
        ]
    return JSONResponse({"error": detail}, status)
