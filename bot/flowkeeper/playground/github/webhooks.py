"""Signs webhooks and sends them one at a time, from a thread of their own."""

from __future__ import annotations

import hmac
import json
import threading
import uuid
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import httpx

if TYPE_CHECKING:
    from flowkeeper.playground.github.apps import App

DEADLINE_SECONDS = 10
LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")


@dataclass(eq=False)
class Delivery:
    app: App = field(repr=False)
    event: str
    payload: dict[str, Any] = field(repr=False)
    guid: str = field(default_factory=lambda: str(uuid.uuid4()))
    sent_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    status: int | None = None
    error: str | None = None
    answer: str | None = None
    answer_headers: dict[str, str] | None = None

    @property
    def name(self) -> str:
        """Such as `issue_comment.created`."""
        return f"{self.event}.{self.payload['action']}" if "action" in self.payload else self.event


class Webhooks:
    """As on GitHub, a failed delivery is logged and never retried."""

    def __init__(self) -> None:
        self.log: list[Delivery] = []
        self.held: list[Delivery] = []
        self._queue: deque[Delivery] = deque()
        self._changed = threading.Condition()
        self._holding = False
        self._stopping = False

    @property
    def pending(self) -> int:
        """Deliveries queued or in flight. Held ones don't count."""
        return len(self._queue)

    def send(self, delivery: Delivery) -> None:
        with self._changed:
            (self.held if self._holding else self._queue).append(delivery)
            self._changed.notify_all()

    def redeliver(self, delivery: Delivery) -> None:
        self.send(
            replace(
                delivery, sent_at=datetime.now(UTC), status=None, error=None, answer=None, answer_headers=None
            )
        )

    def hold(self) -> None:
        """Keep new deliveries in `held` until `release` or `drop`."""
        with self._changed:
            self._holding = True

    def release(self, deliveries: Iterable[Delivery] | None = None) -> None:
        """Stop holding, and send all that was held, or only `deliveries`, in their order."""
        with self._changed:
            self._queue.extend(self.held if deliveries is None else deliveries)
            self.held = []
            self._holding = False
            self._changed.notify_all()

    def drop(self) -> None:
        """Stop holding, and lose what was held."""
        self.release([])

    def fail(self) -> None:
        """Stop holding, and log what was held as having reached nobody."""
        with self._changed:
            self.log += [replace(each, error="failed to connect to host") for each in self.held]
            self.drop()

    def swallow(self) -> None:
        """Stop holding, and log what was held as accepted, as by a relay that has nobody to pass it to."""
        with self._changed:
            self.log += [replace(each, status=200) for each in self.held]
            self.drop()

    def wait(self, timeout: float = 60) -> None:
        """Return once every pending delivery has been answered or has failed."""
        with self._changed:
            if not self._changed.wait_for(lambda: not self._queue, timeout):
                raise TimeoutError(f"{self.pending} webhooks are still pending after {timeout} s.")

    @contextmanager
    def running(self) -> Iterator[None]:
        self._stopping = False
        thread = threading.Thread(target=self._work, name="playground-webhooks", daemon=True)
        thread.start()
        try:
            yield
        finally:
            with self._changed:
                self._stopping = True
                self._changed.notify_all()
            thread.join()

    def _work(self) -> None:
        # A fresh connection each time: the receiver may have restarted since the last delivery.
        limits = httpx.Limits(max_keepalive_connections=0)
        with httpx.Client(timeout=DEADLINE_SECONDS, limits=limits, trust_env=False) as client:
            while delivery := self._next():
                _post(client, delivery)
                with self._changed:
                    self.log.append(delivery)
                    self._queue.popleft()
                    self._changed.notify_all()

    def _next(self) -> Delivery | None:
        with self._changed:
            self._changed.wait_for(lambda: self._queue or self._stopping)
            return None if self._stopping else self._queue[0]


def is_local(url: str) -> bool:
    return httpx.URL(url).host in LOOPBACK_HOSTS


def _post(client: httpx.Client, delivery: Delivery) -> None:
    app = delivery.app
    body = json.dumps(delivery.payload, separators=(",", ":")).encode()
    headers = {
        "Content-Type": "application/json",
        "User-Agent": "GitHub-Hookshot/playground",
        "X-GitHub-Event": delivery.event,
        "X-GitHub-Delivery": delivery.guid,
        "X-GitHub-Hook-Installation-Target-ID": str(app.id),
        "X-GitHub-Hook-Installation-Target-Type": "integration",
    }
    if app.webhook_secret:
        digest = hmac.digest(app.webhook_secret.encode(), body, "sha256")
        headers["X-Hub-Signature-256"] = f"sha256={digest.hex()}"
    try:
        if is_local(app.webhook_url):
            response = client.post(app.webhook_url, content=body, headers=headers)
            delivery.status, delivery.answer = response.status_code, response.text
            delivery.answer_headers = {name.title(): value for name, value in response.headers.items()}
        else:
            delivery.error = f"The playground delivers only to this machine, not to {app.webhook_url!r}."
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        delivery.error = repr(error)
