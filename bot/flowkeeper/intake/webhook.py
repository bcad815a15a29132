"""`POST /webhook`: verifies a delivery, and has it stored before it answers."""

import hmac
import time
from datetime import UTC, datetime
from functools import partial
from urllib.parse import parse_qs

from starlette.responses import PlainTextResponse, Response
from starlette.types import Receive, Scope, Send

from flowkeeper.intake import glance
from flowkeeper.intake.arrivals import Arrival, Fate, Recipient, take_in
from flowkeeper.intake.batching import Batcher
from flowkeeper.intake.bodies import read_body
from flowkeeper.telemetry import meters

MAX_BODY_BYTES = 25 * 1024 * 1024
# The signature doesn't cover it, and an index can't hold a long one.
MAX_GUID = 200

_TOO_LARGE = PlainTextResponse("A delivery is at most 25 MB.", 413, {"connection": "close"})
_NO_APP = PlainTextResponse("No App is set up, so there is no secret to check this against.", 401)
_FORGED = PlainTextResponse("The signature does not match the webhook secret.", 401)
# A body would take a second write to the socket.
_ANSWERS: dict[Fate, Response] = {
    "stored": Response(status_code=202),
    "ignored": Response(),
    "malformed": PlainTextResponse("The body is not valid JSON.", 400),
}


class Webhook:
    """An ASGI app, to be called with no framework in between."""

    def __init__(self, recipient: Recipient | None) -> None:
        self.first_delivery: datetime | None = None
        secrets = recipient.webhook_secrets if recipient else []
        self._keyed = [hmac.new(secret, digestmod="sha256") for secret in secrets]
        self._intake = Batcher(partial(take_in, recipient)) if recipient else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began = time.time()
        response = await self._answer(dict(scope["headers"]), receive)
        meters.webhook_answered(response.status_code, began)
        if response.status_code < 300:
            self.first_delivery = self.first_delivery or datetime.now(UTC)
        await response(scope, receive, send)

    async def _answer(self, headers: dict[bytes, bytes], receive: Receive) -> Response:
        body = await read_body(receive, headers.get(b"content-length"), MAX_BODY_BYTES)
        if body is None:
            return _TOO_LARGE
        if self._intake is None:
            return _NO_APP
        signature = headers.get(b"x-hub-signature-256", b"")
        if not self._is_signed(body, signature):
            return _FORGED

        if body.startswith(b"payload="):
            body = parse_qs(body.decode(errors="replace")).get("payload", [""])[0].encode()
        event = headers.get(b"x-github-event", b"").decode("latin-1")
        if not glance.may_matter(event, body):
            return _ANSWERS["ignored"]
        guid = headers.get(b"x-github-delivery", signature)[:MAX_GUID].decode("latin-1")
        return _ANSWERS[await self._intake.do(Arrival(guid, event, body, datetime.now(UTC)))]

    def _is_signed(self, body: bytes, signature: bytes) -> bool:
        for keyed in self._keyed:
            signing = keyed.copy()
            signing.update(body)
            if hmac.compare_digest(f"sha256={signing.hexdigest()}".encode(), signature):
                return True
        return False
