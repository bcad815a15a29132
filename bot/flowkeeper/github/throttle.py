"""Keeps all processes together under GitHub's rate limits. Nothing here sleeps: it says how long to wait."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Protocol

from flowkeeper.github.rate_limits import SHARES, Cost, Priority, Quota, RateUsage, cost_of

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


class SharedRecords(Protocol):
    def read(self, installation: int) -> str | None: ...

    def change(self, installation: int, edit: Callable[[str | None], str]) -> None:
        """Nobody else changes the record meanwhile."""

    def process_count(self) -> int: ...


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
        self, records: SharedRecords, secondary_limits: bool, clock: Callable[[], float] = time.time
    ) -> None:
        self._records, self._secondary_limits, self._clock = records, secondary_limits, clock
        self._locals: dict[int, _Local] = {}

    def wait(self, installation: int, method: str, path: str) -> float:
        """Seconds until such a request could go."""
        local = self._local(installation)
        with local.lock:
            usage = self._total(self._records.read(installation), local)
        return usage.wait(method, self._cost(method, path), _priority.get(), self._clock())

    def admit(self, installation: int, method: str, path: str) -> float:
        """Seconds to wait. If there are none, the request is counted, and `finish` must follow it."""
        local, cost = self._local(installation), self._cost(method, path)

        def count(usage: RateUsage) -> None:
            nonlocal wait
            # Another process may have taken the last of a limit since we looked.
            if not (wait := usage.wait(method, cost, _priority.get(), self._clock())):
                usage.spend(cost, self._clock())

        with local.lock:
            if wait := self.wait(installation, method, path):
                return wait
            # Each process has an equal part, so that a request's end need not be saved.
            at_once = SHARES[_priority.get()] * CONCURRENT_REQUESTS
            if cost and local.in_flight and (local.in_flight + 1) * self._records.process_count() > at_once:
                return 1
            if (cost and method != "GET") or (local.reads >= UNSAVED_READS and local.unsaved != RateUsage()):
                self._save(installation, count)
            else:
                local.unsaved.spend(cost, self._clock())
                local.reads += 1
            local.in_flight += not wait
            return wait

    def finish(self, installation: int, headers: Mapping[str, object]) -> None:
        """With the answer's headers, if there was one."""
        local = self._local(installation)
        with local.lock:
            local.in_flight -= 1
            local.unsaved.learn(Quota.read(headers, self._clock()))

    def hold(self, installation: int, method: str, seconds: float | None) -> float:
        """After a refusal, stops every process for the time that GitHub gave, if any. Returns how long."""
        with self._local(installation).lock:
            usage = self._save(installation, lambda usage: usage.hold(method, seconds, self._clock()))
        return (usage.reads_held_until if method == "GET" else usage.held_until) - self._clock()

    def _local(self, installation: int) -> _Local:
        return self._locals.get(installation) or self._locals.setdefault(installation, _Local())

    def _save(self, installation: int, change: Callable[[RateUsage], None]) -> RateUsage:
        local, usage = self._local(installation), RateUsage()

        def edit(record: str | None) -> str:
            nonlocal usage
            usage = self._total(record, local)
            change(usage)
            return usage.model_dump_json()

        self._records.change(installation, edit)
        local.unsaved, local.reads = RateUsage(), 0
        return usage

    def _total(self, record: str | None, local: _Local) -> RateUsage:
        usage = RateUsage.model_validate_json(record or "{}")
        usage.add(local.unsaved, self._clock())
        return usage

    def _cost(self, method: str, path: str) -> Cost:
        return cost_of(method, path) if self._secondary_limits else {}
