"""`POST /webhook`: verifies a delivery, and has it stored before it answers."""

import hashlib
import hmac
from datetime import UTC, datetime
from typing import Protocol
from urllib.parse import parse_qs

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response

from flowkeeper.intake.deliveries import Delivery, MalformedJson, read_payload

MAX_BODY_BYTES = 25 * 1024 * 1024


class Recipient(Protocol):
    @property
    def secret(self) -> bytes: ...

    @property
    def own_login(self) -> str | None:
        """None until GitHub has told us."""

    def store(self, delivery: Delivery) -> None: ...


async def receive(request: Request, recipient: Recipient | None) -> Response:
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        return _too_large()
    signature = request.headers.get("x-hub-signature-256")
    if recipient is None:
        return PlainTextResponse("No App is set up, so there is no secret to check this against.", 401)
    body = await _read(request)
    if body is None:
        return _too_large()
    expected = "sha256=" + hmac.new(recipient.secret, body, hashlib.sha256).hexdigest()
    if not hmac.compare_digest(expected.encode(), (signature or "").encode()):
        return PlainTextResponse("The signature does not match the webhook secret.", 401)

    if body.startswith(b"payload="):
        body = parse_qs(body.decode(errors="replace")).get("payload", [""])[0].encode()
    event = request.headers.get("x-github-event", "")
    try:
        payload = read_payload(event, body, recipient.own_login)
    except MalformedJson:
        return PlainTextResponse("The body is not valid JSON.", 400)
    if payload is None:
        return PlainTextResponse("Ignored.")
    guid = request.headers.get("x-github-delivery", expected)
    delivery = Delivery(guid=guid, event=event, received_at=datetime.now(UTC), payload=payload)
    await run_in_threadpool(recipient.store, delivery)
    return PlainTextResponse("Accepted.", 202)


async def _read(request: Request) -> bytes | None:
    """None once a body of undeclared length passes the limit."""
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BODY_BYTES:
                return None
    except ClientDisconnect:
        return b""
    return bytes(body)


def _too_large() -> Response:
    return PlainTextResponse("A delivery is at most 25 MB.", 413, {"connection": "close"})
