"""`POST /webhook`: verifies a delivery, and has it stored before it answers."""

import hashlib
import hmac
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Protocol
from urllib.parse import parse_qs

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from flowkeeper.intake.bodies import read_body
from flowkeeper.intake.changes import Change, read_change
from flowkeeper.intake.deliveries import Delivery, MalformedJson, read_payload

MAX_BODY_BYTES = 25 * 1024 * 1024


class Recipient(Protocol):
    @property
    def webhook_secrets(self) -> Sequence[bytes]:
        """Two while one is being replaced."""

    @property
    def own_login(self) -> str | None:
        """None until GitHub has told us."""

    def store(self, delivery: Delivery) -> None: ...

    def hear(self, change: Change) -> None: ...


async def receive(request: Request, recipient: Recipient | None) -> Response:
    body = await read_body(request, MAX_BODY_BYTES)
    if body is None:
        return PlainTextResponse("A delivery is at most 25 MB.", 413, {"connection": "close"})
    if recipient is None:
        return PlainTextResponse("No App is set up, so there is no secret to check this against.", 401)
    signature = request.headers.get("x-hub-signature-256", "")
    digests = (hmac.new(secret, body, hashlib.sha256).hexdigest() for secret in recipient.webhook_secrets)
    if not any(hmac.compare_digest(f"sha256={each}".encode(), signature.encode()) for each in digests):
        return PlainTextResponse("The signature does not match the webhook secret.", 401)

    if body.startswith(b"payload="):
        body = parse_qs(body.decode(errors="replace")).get("payload", [""])[0].encode()
    event = request.headers.get("x-github-event", "")
    guid = request.headers.get("x-github-delivery", signature)
    try:
        is_stored = await run_in_threadpool(take_in, recipient, guid, event, body, datetime.now(UTC))
    except MalformedJson:
        return PlainTextResponse("The body is not valid JSON.", 400)
    return PlainTextResponse("Accepted.", 202) if is_stored else PlainTextResponse("Ignored.")


def take_in(recipient: Recipient, guid: str, event: str, body: bytes, at: datetime) -> bool:
    """For a body that is known to be GitHub's. Returns whether it was worth storing."""
    payload = read_payload(event, body, recipient.own_login)
    if change := read_change(event, body):
        recipient.hear(change)
    if payload:
        recipient.store(Delivery(guid=guid, event=event, received_at=at, payload=payload))
    return payload is not None
