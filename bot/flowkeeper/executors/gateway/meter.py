"""Reads a reply's usage as it passes."""

import math
import re
from contextlib import suppress
from typing import Any

from flowkeeper.engine.protocol import Route, Usage
from flowkeeper.executors.gateway.endpoints import Endpoint, Json
from flowkeeper.executors.images import IMAGE_TOKENS, IN_JSON
from flowkeeper.executors.prices import priced
from flowkeeper.executors.transcript import parsed

BYTES_PER_TOKEN = 4
LAST_EVENTS = ("message_stop", "response.completed", "response.incomplete", "response.failed")
# Where the protocols put what the model wrote.
WRITTEN = {"text", "thinking", "partial_json", "delta", "content", "arguments", "reasoning"}
_IMAGE = re.compile(rb'"(?:data|url|image_url)": ?' + IN_JSON.pattern)


class Meter:
    def __init__(self, endpoint: Endpoint, route: Route, request: bytes) -> None:
        self._endpoint, self._route, self._request = endpoint, route, request
        self._usage_key, self._model_key = (
            ("usageMetadata", "modelVersion") if endpoint.family == "google" else ("usage", "model")
        )
        self._reported: Json = {}
        self._model: str | None = None
        self._tier: object = None
        self._written = 0
        # Whether the protocol's last event has come.
        self.ended = False
        # An error that came after the status had already said 200.
        self.error: object = None

    @property
    def complete(self) -> bool:
        """For a stream that has closed. Google's has no last event, but running totals in each."""
        return self.ended or self._endpoint.family == "google"

    @property
    def only_failed(self) -> bool:
        return bool(self.error) and not (self._reported or self._written)

    def read(self, data: bytes) -> Json:
        """Takes a whole reply or one event's data, and returns the last object in it."""
        self.ended |= data.strip() == b"[DONE]"
        found = parsed(data)
        # Without `alt=sse`, Google streams one JSON array.
        events = [each for each in (found if isinstance(found, list) else [found]) if isinstance(each, dict)]
        for event in events:
            self._note(event)
        return events[-1] if events else {}

    def usage(self, *, whole: bool) -> Usage:
        """What the provider didn't get to report is estimated from sizes, so that no call is free."""
        from genai_prices import Usage as Counts
        from genai_prices.data_snapshot import get_snapshot

        text, images = _IMAGE.subn(b"", self._request)
        counts = Counts(input_tokens=len(text) // BYTES_PER_TOKEN + images * IMAGE_TOKENS)
        measured = False
        with suppress(ValueError, TypeError):
            provider = get_snapshot().find_provider(None, self._endpoint.family, None)
            reply = {self._usage_key: self._reported or None, self._model_key: ""}
            counts = provider.extract_usage(reply, api_flavor=str(self._endpoint.flavor))[1]
            measured = whole
        if not measured:
            counts.output_tokens = max(counts.output_tokens, math.ceil(self._written / BYTES_PER_TOKEN))
        terms = {"service_tier": self._tier} | self._reported
        return priced(counts, self._route, answered_by=self._model, terms=terms, charged=self._charged())

    def _note(self, event: Json) -> None:
        self.ended |= event.get("type") in LAST_EVENTS
        self._written += _written(event)
        inner = event.get("message") or event.get("response")
        reply = inner if isinstance(inner, dict) else event
        if isinstance(usage := reply.get(self._usage_key), dict):
            # Later figures are running totals, and Anthropic's leave out what hasn't changed.
            self._reported |= {key: value for key, value in usage.items() if value is not None}
        if isinstance(model := reply.get(self._model_key), str):
            self._model = model
        self._tier = reply.get("service_tier") or self._tier
        self.error = reply.get("error") or (event if event.get("type") == "error" else self.error)

    def _charged(self) -> float | None:
        """OpenRouter says what it charged. With the customer's own key, that is only its fee."""
        if not self._route.model.startswith("openrouter:"):
            return None
        parts = [self._reported.get("cost")]
        if self._reported.get("is_byok"):
            parts.append((self._reported.get("cost_details") or {}).get("upstream_inference_cost") or 0)
        amounts = [part for part in parts if isinstance(part, int | float) and 0 <= part < math.inf]
        return sum(amounts) if amounts == parts else None


def _written(node: Any, key: str = "") -> int:
    if isinstance(node, dict):
        return sum(_written(value, name) for name, value in node.items() if name != "response")
    if isinstance(node, list):
        return sum(_written(value, key) for value in node)
    return len(node) if isinstance(node, str) and key in WRITTEN else 0
