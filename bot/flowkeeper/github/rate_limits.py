"""What an installation has used of GitHub's limits, and how long a request must wait. No I/O and no clock."""

import math
from collections.abc import Mapping
from typing import Literal, NamedTuple

from pydantic import BaseModel

Priority = Literal["command", "urgent", "progress", "background", "outsider"]

# The part of each limit that a priority may use. What is left over covers requests on their way.
SHARES: dict[Priority, float] = {
    "command": 0.99,
    "urgent": 0.95,
    "progress": 0.75,
    "background": 0.5,
    "outsider": 0.1,
}
HOUR = 3600
# GitHub asks for at least this, and for longer each time, when it names no time itself.
FIRST_BACKOFF = 60
# A refusal this soon after the last wait counts as a repeat.
REPEAT_SECONDS = 300
# After a wait, urgent requests have GitHub to themselves for as long again, up to this.
HEAD_START = 10
# Uses are counted in this many steps of their window, which bounds a record's size.
STEPS = 30


class Window(NamedTuple):
    """A secondary limit. GitHub documents them, but never says how much is left."""

    name: str
    seconds: int
    limit: int


CREATIONS = Window("creations a minute", 60, 80), Window("creations an hour", HOUR, 500)
POINTS_A_MINUTE = 900
WRITE_POINTS = 5

Cost = dict[Window, int]


def cost_of(method: str, path: str) -> Cost:
    """Points are limited for each endpoint. Those that begin alike are counted together."""
    parts = path.split("/")
    area = "".join(parts[4:5] if path.startswith("/repos/") else parts[1:2])
    cost = {Window(f"{method} {area}", 60, POINTS_A_MINUTE): 1 if method == "GET" else WRITE_POINTS}
    if method != "GET" and area != "app":
        # An edit adds nothing, but it gives way to new content when that is short.
        cost |= dict.fromkeys(CREATIONS, int(method == "POST"))
    return cost


class Quota(BaseModel, frozen=True):
    """The primary limit, as an answer gave it."""

    limit: int
    remaining: int
    reset: float

    @classmethod
    def read(cls, headers: Mapping[str, object], now: float) -> "Quota | None":
        numbers = [str(headers.get(f"x-ratelimit-{name}")) for name in ("limit", "remaining", "reset")]
        if headers.get("x-ratelimit-resource", "core") != "core" or not all(map(str.isdecimal, numbers)):
            return None
        limit, remaining, reset = map(int, numbers)
        return cls(limit=limit, remaining=remaining, reset=min(reset, now + HOUR + 1))


class RateUsage(BaseModel):
    quota: Quota | None = None
    # By window: how much stops counting at each second.
    used: dict[str, dict[int, int]] = {}
    # GitHub's own order to wait, and how long that was.
    held_until: float = 0
    held_for: float = 0
    # The limit on new content leaves reads alone, so urgent ones go on until one of them is refused too.
    reads_held_until: float = 0

    def wait(self, method: str, cost: Cost, priority: Priority, now: float) -> float:
        share, held_until = SHARES[priority], self.held_until
        if priority not in ("command", "urgent"):
            held_until += min(self.held_for, HEAD_START)
        elif method == "GET":
            held_until = self.reads_held_until
        times = [now, held_until]
        if self.quota and self.quota.limit - self.quota.remaining >= share * self.quota.limit:
            times.append(self.quota.reset)
        for window, amount in cost.items():
            room = share * window.limit - amount
            for expiry, count in sorted(self.used.get(window.name, {}).items(), reverse=True):
                room -= count
                if room < 0:
                    times.append(expiry)
                    break
        return max(times) - now

    def spend(self, cost: Cost, now: float) -> None:
        for window, amount in cost.items():
            step = window.seconds // STEPS
            if amount:
                self._count(window.name, math.ceil(now / step) * step + window.seconds, amount)

    def learn(self, quota: Quota | None) -> None:
        """Answers arrive in any order."""
        known = filter(None, (self.quota, quota))
        self.quota = max(known, key=lambda each: (each.reset, -each.remaining), default=None)

    def hold(self, method: str, seconds: float | None, now: float) -> None:
        if seconds is None and now >= self.held_until:
            is_repeat = now < self.held_until + REPEAT_SECONDS
            seconds = min(max(2 * self.held_for * is_repeat, FIRST_BACKOFF), HOUR)
        if seconds and now + seconds > self.held_until:
            self.held_until, self.held_for = now + seconds, seconds
        if method == "GET":
            self.reads_held_until = max(self.reads_held_until, now + (seconds or FIRST_BACKOFF))

    def add(self, other: "RateUsage", now: float) -> None:
        """Adds what one process has counted, and forgets what has expired."""
        self.learn(other.quota)
        counted, self.used = [*self.used.items(), *other.used.items()], {}
        for name, counts in counted:
            for expiry, count in counts.items():
                if expiry > now:
                    self._count(name, expiry, count)

    def _count(self, name: str, expiry: int, amount: int) -> None:
        counts = self.used.setdefault(name, {})
        counts[expiry] = counts.get(expiry, 0) + amount
