"""`GET /metrics`: who may read it, and the figures that all processes share."""

import hmac
from collections.abc import Iterator
from typing import get_args
from urllib.parse import urlsplit

from prometheus_client import REGISTRY, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from flowkeeper.engine.run import RunStatus
from flowkeeper.scheduler.queues import Queues
from flowkeeper.settings import Settings
from flowkeeper.store.runs import totals_by_status

_FORMAT = "text/plain; version=0.0.4; charset=utf-8"
_LOOPBACK = ("127.0.0.1", "::1", "localhost")
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-real-ip", "via")


def metrics(request: Request, settings: Settings, queues: Queues) -> Response:
    if not _may_read(request, settings):
        remedy = "Set FLOWKEEPER_METRICS_TOKEN, and send it as a bearer token."
        return PlainTextResponse(remedy, 401, {"www-authenticate": "Bearer"})
    return Response(generate_latest(REGISTRY) + generate_latest(_Shared(queues)), media_type=_FORMAT)


def _may_read(request: Request, settings: Settings) -> bool:
    if settings.metrics_token:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        token = settings.metrics_token.get_secret_value()
        return scheme.lower() == "bearer" and hmac.compare_digest(given.strip().encode(), token.encode())
    # Once a proxy stands in front, its requests may look local too.
    places = (
        urlsplit(settings.public_url or "//localhost").hostname,
        request.client and request.client.host,
        request.url.hostname,
    )
    is_forwarded = any(name in request.headers for name in _PROXY_HEADERS)
    return all(place in _LOOPBACK for place in places) and not is_forwarded


class _Shared:
    def __init__(self, queues: Queues) -> None:
        self._queues = queues

    def collect(self) -> list[Metric]:
        try:
            with self._queues.database.reading() as connection:
                found = [*_runs(connection), *_queues(self._queues)]
        except DBAPIError:
            found = []
        return [*found, GaugeMetricFamily("flowkeeper_database_up", "Whether it answered.", bool(found))]


def _runs(connection: Connection) -> Iterator[Metric]:
    totals = totals_by_status(connection)
    runs = GaugeMetricFamily("flowkeeper_runs", "Runs in the database.", labels=["status"])
    for status in get_args(RunStatus):
        runs.add_metric([status], totals[status][0] if status in totals else 0)
    yield runs
    spend = sum(dollars for _, dollars in totals.values())
    yield GaugeMetricFamily("flowkeeper_spend_dollars", "What those runs' finished jobs have cost.", spend)


def _queues(queues: Queues) -> Iterator[Metric]:
    backlogs = queues.backlogs()
    for name, field, meaning in [
        ("depth", "waiting", "Work that waits."),
        ("running", "running", "Work under way."),
        ("oldest_seconds", "oldest_seconds", "How long the oldest has waited."),
        ("failing", "failing", "Tasks whose last try failed."),
        ("failing_seconds", "failing_seconds", "How long the oldest of those has been failing."),
    ]:
        family = GaugeMetricFamily(f"flowkeeper_queue_{name}", meaning, labels=["queue"])
        for queue, backlog in backlogs.items():
            family.add_metric([queue], getattr(backlog, field))
        yield family
