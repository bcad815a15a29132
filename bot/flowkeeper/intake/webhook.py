"""`POST /webhook`: verifies deliveries, and has them stored, many at a time, before it answers."""

import asyncio
import hmac
import time
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial
from typing import Generic, Literal, NamedTuple, Protocol, TypeVar
from urllib.parse import parse_qs

from starlette.responses import PlainTextResponse, Response
from starlette.types import Receive, Scope, Send

from flowkeeper.intake.changes import Change, read_change
from flowkeeper.intake.deliveries import Delivery, MalformedJson, ci_commit_in, may_matter, read_payload
from flowkeeper.telemetry import meters

Disposition = Literal["stored", "ignored", "malformed"]

Item = TypeVar("Item")
Result = TypeVar("Result")

# Those who were just answered may have more to send, and a larger batch costs little more.
GATHERING_SECONDS = 0.001

MAX_BODY_BYTES = 25 * 1024 * 1024
# The signature doesn't cover it, and an index can't hold a long one.
MAX_GUID = 200
# In GitHub's log, this header tells our own answer from a relay's.
RECEIPT = "x-flowkeeper-received"

_TOO_LARGE = PlainTextResponse("A delivery is at most 25 MB.", 413, {"connection": "close"})
_NO_APP = PlainTextResponse("No App is set up, so there is no secret to check this against.", 401)
_FORGED = PlainTextResponse("The signature does not match the webhook secret.", 401)
# A body would take a second write to the socket.
_ANSWERS: dict[Disposition, Response] = {
    "stored": Response(status_code=202, headers={RECEIPT: "1"}),
    "ignored": Response(headers={RECEIPT: "1"}),
    "malformed": PlainTextResponse("The body is not valid JSON.", 400),
}


class Arrival(NamedTuple):
    guid: str
    event: str
    body: bytes
    at: datetime


class Recipient(Protocol):
    """`Inbox`, in `handlers/inbox.py`."""

    @property
    def webhook_secrets(self) -> Sequence[bytes]:
        """Two while one is being replaced."""

    @property
    def own_login(self) -> str | None:
        """None until GitHub has told us."""

    def followed(self, commits: Collection[str]) -> set[str]:
        """Those whose CI a run follows."""

    def store(self, *deliveries: Delivery) -> None: ...

    def note_change(self, change: Change) -> None: ...


class Webhook:
    """An ASGI app, to be called with no framework in between."""

    def __init__(self, recipient: Recipient | None) -> None:
        secrets = recipient.webhook_secrets if recipient else []
        self._keyed = [hmac.new(secret, digestmod="sha256") for secret in secrets]
        self._intake = Batcher(partial(take_in, recipient)) if recipient else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began = time.time()
        response = await self._answer(dict(scope["headers"]), receive)
        meters.webhook_answered(response.status_code, began)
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
        if not may_matter(event, body):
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


def take_in(recipient: Recipient, arrivals: Sequence[Arrival]) -> list[Disposition]:
    """For deliveries that are known to be GitHub's."""
    commits = [ci_commit_in(each.event, each.body) for each in arrivals]
    followed = recipient.followed(set(filter(None, commits))) if any(commits) else set()
    found = [
        "ignored" if commit and commit not in followed else _read(recipient, arrival)
        for arrival, commit in zip(arrivals, commits, strict=True)
    ]
    if deliveries := [each for each in found if isinstance(each, Delivery)]:
        recipient.store(*deliveries)
    return ["stored" if isinstance(each, Delivery) else each for each in found]


def _read(recipient: Recipient, arrival: Arrival) -> Delivery | Disposition:
    guid, event, body, at = arrival
    try:
        payload = read_payload(event, body, recipient.own_login)
    except MalformedJson:
        return "malformed"
    if change := read_change(event, body):
        recipient.note_change(change)
    return Delivery(guid=guid, event=event, received_at=at, payload=payload) if payload else "ignored"


class Batcher(Generic[Item, Result]):
    """What comes while one batch is being done makes up the next, and an idle one starts at once."""

    def __init__(self, do_all: Callable[[Sequence[Item]], Sequence[Result]]) -> None:
        self._do_all = do_all
        # Its own, so that busy pages can't keep it waiting.
        self._thread = ThreadPoolExecutor(1)
        self._waiting: list[tuple[Item, asyncio.Future[Result]]] = []
        self._worker: asyncio.Task[None] | None = None

    async def do(self, item: Item) -> Result:
        result: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._waiting.append((item, result))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await result

    async def _work(self) -> None:
        while batch := self._waiting:
            self._waiting = []
            items = [item for item, _ in batch]
            done = asyncio.wrap_future(self._thread.submit(self._do_all, items))
            await asyncio.wait([done])
            for place, (_, result) in enumerate(batch):
                if result.cancelled():
                    continue
                if error := done.exception():
                    result.set_exception(error)
                else:
                    result.set_result(done.result()[place])
            await asyncio.sleep(GATHERING_SECONDS)


async def read_body(receive: Receive, stated_length: bytes | str | None, limit: int) -> bytes | None:
    """None as soon as the body is known to be over the limit."""
    if int(stated_length or 0) > limit:
        return None
    chunks, length = [], 0
    while (message := await receive())["type"] == "http.request":
        chunks.append(message.get("body", b""))
        if (length := length + len(chunks[-1])) > limit:
            return None
        if not message.get("more_body"):
            return b"".join(chunks)
    return b""
