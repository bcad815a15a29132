"""Keeps all processes together under GitHub's rate limits. Nothing here sleeps: it says how long to wait."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from sqlalchemy import Connection

from flowkeeper.github.rate_limits import SHARES, Cost, Priority, Quota, RateUsage, cost_of
from flowkeeper.store import rate_limits
from flowkeeper.store.database import Database

CONCURRENT_REQUESTS = 100
# A process saves each write's cost before sending it, but only so many reads' at a time.
UNSAVED_READS = 10

_priority: ContextVar[Priority] = ContextVar("priority", default="urgent")


@contextmanager
def request_priority(priority: Priority) -> Iterator[None]:
    """Decides how much of each limit the block's requests may use."""
    token = _priority.set(priority)
    try:
        yield
    finally:
        _priority.reset(token)


@dataclass
class _Local:
    """What only this process knows of an installation."""

    unsaved: RateUsage = field(default_factory=RateUsage)
    reads: int = 0
    in_flight: int = 0
    lock: threading.RLock = field(default_factory=threading.RLock)


class Throttle:
    """Without `secondary_limits`, it goes only by what GitHub's answers say."""

    def __init__(
        self, database: Database, secondary_limits: bool, clock: Callable[[], float] = time.time
    ) -> None:
        self._database, self._secondary_limits, self._clock = database, secondary_limits, clock
        self._locals: dict[int, _Local] = {}

    def wait(self, installation: int, method: str, path: str) -> float:
        """Seconds until such a request could go."""
        local, cost, priority = self._local(installation), self._cost(method, path), _priority.get()
        with local.lock, self._database.reading() as connection:
            if wait := self._total(connection, installation).wait(method, cost, priority, self._clock()):
                return wait
            # Each process has an equal part, so that a request's end need not be saved.
            processes = rate_limits.process_count(connection) if cost and local.in_flight else 0
            return 1 if (local.in_flight + 1) * processes > SHARES[priority] * CONCURRENT_REQUESTS else 0

    def admit(self, installation: int, method: str, path: str) -> float:
        """Seconds to wait. If there are none, the request is counted, and `finish` must follow it."""
        local, cost = self._local(installation), self._cost(method, path)
        with local.lock:
            if wait := self.wait(installation, method, path):
                return wait
            if (cost and method != "GET") or (local.reads >= UNSAVED_READS and local.unsaved != RateUsage()):
                with self._saving(installation) as usage:
                    # Another process may have taken the last of a limit since we looked.
                    if wait := usage.wait(method, cost, _priority.get(), self._clock()):
                        return wait
                    usage.spend(cost, self._clock())
            else:
                local.unsaved.spend(cost, self._clock())
                local.reads += 1
            local.in_flight += 1
        return 0

    def finish(self, installation: int, headers: Mapping[str, object]) -> None:
        """With the answer's headers, if there was one."""
        local = self._local(installation)
        with local.lock:
            local.in_flight -= 1
            local.unsaved.learn(Quota.read(headers, self._clock()))

    def hold(self, installation: int, method: str, seconds: float | None) -> float:
        """After a refusal, stops every process for the time that GitHub gave, if any. Returns how long."""
        with self._local(installation).lock, self._saving(installation) as usage:
            usage.hold(method, seconds, self._clock())
        return (usage.reads_held_until if method == "GET" else usage.held_until) - self._clock()

    def _local(self, installation: int) -> _Local:
        return self._locals.get(installation) or self._locals.setdefault(installation, _Local())

    @contextmanager
    def _saving(self, installation: int) -> Iterator[RateUsage]:
        with self._database.writing() as connection:
            yield (usage := self._total(connection, installation))
            rate_limits.put(connection, installation, usage.model_dump_json())
        local = self._local(installation)
        local.unsaved, local.reads = RateUsage(), 0

    def _total(self, connection: Connection, installation: int) -> RateUsage:
        usage = RateUsage.model_validate_json(rate_limits.get(connection, installation) or "{}")
        usage.add(self._local(installation).unsaved, self._clock())
        return usage

    def _cost(self, method: str, path: str) -> Cost:
        return cost_of(method, path) if self._secondary_limits else {}
