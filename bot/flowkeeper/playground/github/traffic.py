"""The log of API calls, the faults planned for them, and their rate limits."""

import re
import threading
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from flowkeeper.playground.github.refusal import Refusal

HOUR = 3600


@dataclass
class Limits:
    """One installation's, by the playground's clock. None applies until it is set."""

    requests_an_hour: int | None = None
    creations_a_minute: int | None = None
    creations_an_hour: int | None = None
    # For each endpoint.
    points_a_minute: int | None = None
    used: int = 0
    reset: int = 0
    _spent: defaultdict[str, list[int]] = field(default_factory=lambda: defaultdict(list))

    def admit(self, method: str, route: str, now: int, headers: dict[str, str]) -> None:
        if now >= self.reset:
            self.used, self.reset = 0, now + HOUR
        if self.requests_an_hour is not None and self.used >= self.requests_an_hour:
            raise Refusal(403, "API rate limit exceeded for installation.")
        costs = [(f"{method} {route}", 1 if method == "GET" else 5, self.points_a_minute, 60)]
        if method == "POST":
            costs += [("minute", 1, self.creations_a_minute, 60), ("hour", 1, self.creations_an_hour, HOUR)]
        for name, amount, limit, _ in costs:
            expiries = self._spent[name] = [each for each in self._spent[name] if each > now]
            if limit is not None and len(expiries) + amount > limit:
                headers["Retry-After"] = str(min(expiries, default=now + 60) - now)
                raise Refusal(403, "You have exceeded a secondary rate limit.")
        for name, amount, _, seconds in costs:
            self._spent[name] += [now + seconds] * amount

    def count(self, is_free: bool) -> dict[str, str]:
        """The answer's headers."""
        self.used += not is_free
        if self.requests_an_hour is None:
            return {}
        remaining = max(self.requests_an_hour - self.used, 0)
        figures = {
            "Limit": self.requests_an_hour,
            "Remaining": remaining,
            "Reset": self.reset,
            "Resource": "core",
        }
        return {f"X-RateLimit-{name}": str(value) for name, value in figures.items()}


@dataclass(frozen=True)
class ApiCall:
    method: str
    path: str
    """Decoded, and without the Enterprise prefix."""
    route: str | None
    """The path's template; None where the playground has no such endpoint."""
    query: Mapping[str, str]
    headers: Mapping[str, str] = field(repr=False)
    body: Any
    status: int
    response: Any = field(repr=False)
    faulted: bool


@dataclass
class Fault:
    method: str
    path_regex: str
    status: int
    times: int
    after_applying: bool = False
    headers: Mapping[str, str] = field(default_factory=dict)
    message: str = "Server Error"
    # GraphQL gives this with the message, in an answer whose status is 200.
    type: str | None = None

    @property
    def body(self) -> dict[str, Any]:
        error = {"message": self.message} | ({"type": self.type} if self.type else {})
        return {"data": None, "errors": [error]} if self.status == 200 else error


class Traffic:
    def __init__(self) -> None:
        self.calls: list[ApiCall] = []
        self.faults: list[Fault] = []
        # While set, the API and git answer 503. People can still act, and webhooks still go out.
        self.outage = False
        # The seconds for which the API and git refuse a new installation token, and with which status.
        self.token_lag, self.lag_status = 0.0, 401
        # The seconds by which an App's clock is ahead of the one that judges its JWTs and dates the answers.
        self.clock_error = 0.0
        # By installation id.
        self.limits: defaultdict[int, Limits] = defaultdict(Limits)
        self._lock = threading.Lock()

    def take_fault(self, method: str, path: str) -> Fault | None:
        if self.outage:
            return Fault(method, path, 503, times=1, message="Service Unavailable")
        with self._lock:
            for fault in self.faults:
                if fault.times > 0 and fault.method == method and re.search(fault.path_regex, path):
                    fault.times -= 1
                    return fault
        return None
