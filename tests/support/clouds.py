"""The three clouds in front of the scripted model: their paths, credentials and wire formats."""

import base64
import hashlib
import hmac
import json
import re
import struct
import time
import zlib
from urllib.parse import parse_qs, quote

import httpx
import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from starlette.applications import Starlette
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

KEY = "dummy-cloud-api-key"
AWS_SECRET, AWS_TOKEN = "dummy-aws-secret", "dummy-aws-session-token"
GOOGLE_TOKEN, AZURE_TOKEN, AZURE_IDENTITY = "dummy-google-token", "dummy-entra-token", "dummy-identity"
REGION, PROJECT, LOCATION = "eu-west-1", "our-project", "europe-west1"
AWS_ERRORS = {400: "ValidationException", 403: "AccessDeniedException", 429: "ThrottlingException"}
AWS_STREAM = "application/vnd.amazon.eventstream"
VERTEX = f"/{{version}}/projects/{PROJECT}/locations/{LOCATION}/publishers"


class Clouds:
    def __init__(self, model):
        self.model, self.tokens_given, self.token_seconds, self.gives_tokens = model, 0, 3600, True
        self._private_key = rsa.generate_private_key(65537, 2048)
        self.app = Starlette(
            routes=[
                Route("/model/{model:path}/{method}", self._bedrock, methods=["POST"]),
                Route(VERTEX + "/{maker}/models/{model}:{method}", self._vertex, methods=["POST"]),
                Route("/openai/v1/responses", self._azure, methods=["POST"]),
                Route("/token", self._google_token, methods=["POST"]),
                Route("/identity", self._azure_token),
            ]
        )

    def service_account(self, url):
        pem = self._private_key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        account = {"type": "service_account", "project_id": PROJECT, "client_email": "flow@example.test"}
        return json.dumps(account | {"private_key": pem.decode(), "token_uri": f"{url}/token"})

    async def _google_token(self, request):
        if not self.gives_tokens:
            return JSONResponse({"error": "invalid_grant", "error_description": "Account not found"}, 400)
        [assertion] = parse_qs((await request.body()).decode())["assertion"]
        claims = jwt.decode(assertion, self._private_key.public_key(), ["RS256"], {"verify_aud": False})
        assert claims["scope"] == "https://www.googleapis.com/auth/cloud-platform"
        self.tokens_given += 1
        return JSONResponse({"access_token": GOOGLE_TOKEN, "expires_in": self.token_seconds})

    async def _azure_token(self, request):
        """App Service's managed identity."""
        if request.headers["x-identity-header"] != AZURE_IDENTITY:
            return JSONResponse({"statusCode": 401, "message": "Unauthorized"}, 401)
        resource = request.query_params["resource"]
        assert resource == "https://cognitiveservices.azure.com"
        expiry = str(int(time.time()) + 3600)
        return JSONResponse({"access_token": AZURE_TOKEN, "expires_on": expiry, "resource": resource})

    async def _ask(self, path, body):
        key = self.model.key
        headers = {"authorization": f"Bearer {key}", "x-goog-api-key": key, "anthropic-version": "2023-06-01"}
        async with httpx.AsyncClient(transport=httpx.ASGITransport(self.model.app)) as client:
            return await client.post(f"http://model{path}", json=body, headers=headers)

    async def _passed_on(self, path, body):
        reply = await self._ask(path, body)
        return Response(reply.content, reply.status_code, media_type=reply.headers["content-type"])

    async def _azure(self, request):
        if (given := request.headers["authorization"]) not in (f"Bearer {KEY}", f"Bearer {AZURE_TOKEN}"):
            return JSONResponse({"error": {"code": "401", "message": f"Access denied: {given}"}}, 401)
        return await self._passed_on("/v1/responses", await request.json())

    async def _vertex(self, request):
        if request.headers["authorization"] != f"Bearer {GOOGLE_TOKEN}":
            return JSONResponse({"error": {"code": 401, "status": "UNAUTHENTICATED", "message": "No"}}, 401)
        body, model, method = await request.json(), *map(request.path_params.get, ("model", "method"))
        if request.path_params["maker"] == "google":
            return await self._passed_on(f"/v1beta/models/{model}:{method}", body)
        assert body["anthropic_version"] and "model" not in body
        assert method == ("streamRawPredict" if body.get("stream") else "rawPredict")
        return await self._passed_on("/v1/messages", body | {"model": model})

    async def _bedrock(self, request):
        if request.headers["authorization"] != f"Bearer {KEY}" and not await _is_signed(request):
            # AWS quotes the request that it expected, with the session's token.
            return _aws_error(403, f"The signature does not match. It should have been: {request.headers}")
        body, model, method = await request.json(), *map(request.path_params.get, ("model", "method"))
        if method == "converse-stream":
            body = _from_converse(body)
        else:
            assert method == "invoke-with-response-stream"
            assert body["anthropic_version"]
            assert not {"model", "stream", "cache_control"} & set(body)
        # A reply names the model as its maker does.
        reply = await self._ask("/v1/messages", body | {"model": model.split(".")[-1], "stream": True})
        if not reply.is_success:
            return _aws_error(reply.status_code, reply.json()["error"]["message"])
        events = [line[6:] for line in reply.content.splitlines() if line.startswith(b"data: ")]
        if method == "converse-stream":
            frames = _to_converse(map(json.loads, events))
        else:
            frames = [("chunk", {"bytes": base64.b64encode(event).decode()}) for event in events]
        return Response(b"".join(frame(*each) for each in frames), media_type=AWS_STREAM)


async def _is_signed(request):
    """Signature Version 4, worked out apart from the SDK."""
    headers = request.headers
    found = re.search(r"Credential=\w+/(\S+), SignedHeaders=(\S+), Signature=(\w+)", headers["authorization"])
    if not found or headers.get("x-amz-security-token") != AWS_TOKEN:
        return False
    scope, names, signature = found.groups()
    lines = [
        *("POST", quote(request.scope["raw_path"]), ""),
        *(f"{name}:{headers[name]}" for name in names.split(";")),
        *("", names, hashlib.sha256(await request.body()).hexdigest()),
    ]
    digest = hashlib.sha256("\n".join(lines).encode()).hexdigest()
    text = f"AWS4-HMAC-SHA256\n{headers['x-amz-date']}\n{scope}\n{digest}"
    key = f"AWS4{AWS_SECRET}".encode()
    for part in (scope[:8], REGION, "bedrock", "aws4_request", text):
        key = hmac.digest(key, part.encode(), "sha256")
    return key.hex() == signature


def _aws_error(status, message):
    kind = AWS_ERRORS.get(status, "ServiceUnavailableException")
    return JSONResponse({"message": message}, status, {"x-amzn-errortype": kind})


def frame(kind, payload, type="event"):
    fields = {f":{type}-type": kind, ":content-type": "application/json", ":message-type": type}
    headers = b"".join(
        bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for name, value in fields.items()
    )
    content = json.dumps(payload).encode()
    head = struct.pack(">II", 16 + len(headers) + len(content), len(headers))
    whole = head + struct.pack(">I", zlib.crc32(head)) + headers + content
    return whole + struct.pack(">I", zlib.crc32(whole))


def _from_converse(body):
    return {
        "max_tokens": body.get("inferenceConfig", {}).get("maxTokens", 4096),
        "system": _blocks(body.get("system", [])),
        "messages": [
            {"role": each["role"], "content": _blocks(each["content"])} for each in body["messages"]
        ],
        "tools": [each["toolSpec"] for each in body["toolConfig"]["tools"] if "toolSpec" in each],
    } | ({"cache_control": {}} if '"cachePoint"' in json.dumps(body["messages"]) else {})


def _blocks(blocks):
    return [_block(block) for block in blocks if "cachePoint" not in block]


def _block(block):
    match block:
        case {"toolUse": use}:
            return {"type": "tool_use", "id": use["toolUseId"], "name": use["name"], "input": use["input"]}
        case {"toolResult": {"toolUseId": id, "content": content}}:
            return {"type": "tool_result", "tool_use_id": id, "content": _blocks(content)}
        case {"image": {"format": kind, "source": {"bytes": data}}}:
            return {
                "type": "image",
                "source": {"type": "base64", "media_type": f"image/{kind}", "data": data},
            }
    return {"type": "text", "text": block["text"]}


def _to_converse(events):
    for event in events:
        place = {"contentBlockIndex": event.get("index")}
        match event:
            case {"message": {"usage": usage}}:
                yield "messageStart", {"role": "assistant"}
            case {"content_block": {"id": id, "name": name}}:
                yield "contentBlockStart", place | {"start": {"toolUse": {"toolUseId": id, "name": name}}}
            case {"delta": {"text": text}}:
                yield "contentBlockDelta", place | {"delta": {"text": text}}
            case {"delta": {"partial_json": text}}:
                yield "contentBlockDelta", place | {"delta": {"toolUse": {"input": text}}}
            case {"type": "content_block_stop"}:
                yield "contentBlockStop", place
            case {"delta": {"stop_reason": reason}, "usage": {"output_tokens": output}}:
                counts = {
                    "inputTokens": usage["input_tokens"],
                    "outputTokens": output,
                    "cacheReadInputTokens": usage.get("cache_read_input_tokens", 0),
                    "cacheWriteInputTokens": usage.get("cache_creation_input_tokens", 0),
                }
                total = {"totalTokens": sum(counts.values())}
                yield "messageStop", {"stopReason": reason}
                yield "metadata", {"usage": counts | total, "metrics": {"latencyMs": 1}}
