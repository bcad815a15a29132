"""What this process has counted since it started. No label names a repository or a person."""

import time
from collections.abc import Mapping
from contextlib import AbstractContextManager
from functools import cache

from prometheus_client import Gauge, Histogram

from flowkeeper.engine.jobs import Job

_QUICK = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)
_SLOW = (0.1, 0.5, 2, 10, 30, 60, 180, 600, 1800, 3600)

_WEBHOOKS = Histogram("flowkeeper_webhook_seconds", "Time to answer a webhook.", ["status"], buckets=_QUICK)
DELIVERIES = Histogram(
    "flowkeeper_delivery_seconds", "Time from a delivery's arrival until it is handled.", buckets=_SLOW
)
_webhooks_with = cache(_WEBHOOKS.labels)
_JOB_WAITS = Histogram("flowkeeper_job_wait_seconds", "Time that a job waited for a worker.", buckets=_SLOW)
_JOBS = Histogram("flowkeeper_job_seconds", "Time that a job took.", ["kind"], buckets=_SLOW)
_GITHUB_CALLS = Histogram(
    "flowkeeper_github_request_seconds",
    "Time for a request to GitHub's API.",
    ["method", "outcome"],
    buckets=_QUICK,
)
_QUOTA = {
    header: Gauge(f"flowkeeper_github_quota_{name}", meaning, ["installation", "resource"])
    for header, name, meaning in [
        ("x-ratelimit-limit", "limit", "Requests allowed in GitHub's window."),
        ("x-ratelimit-remaining", "remaining", "Requests left, as GitHub last told this process."),
        ("x-ratelimit-reset", "reset_timestamp_seconds", "When that window ends."),
    ]
}


def seconds_since(timestamp: float) -> float:
    """Another machine's clock may have given it."""
    return max(time.time() - timestamp, 0)


def webhook_answered(status: int, began: float) -> None:
    _webhooks_with(status).observe(seconds_since(began))


def timing(job: Job) -> AbstractContextManager[object]:
    _JOB_WAITS.observe(seconds_since(job.created_at.timestamp()))
    return _JOBS.labels(job.work.kind).time()


def github_answered(
    method: str, began: float, installation: int | None, outcome: str, headers: Mapping[str, object]
) -> None:
    _GITHUB_CALLS.labels(method, outcome).observe(seconds_since(began))
    for header, gauge in _QUOTA.items():
        if installation and (value := str(headers.get(header))).isdecimal():
            gauge.labels(installation, headers.get("x-ratelimit-resource", "core")).set(int(value))
