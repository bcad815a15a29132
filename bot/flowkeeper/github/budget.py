"""Keeps all processes together under GitHub's limits. Nothing here sleeps: a request goes, or raises."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Protocol

from flowkeeper.github.tally import SHARES, Cost, Priority, Quota, Tally, cost_of

CONCURRENT_REQUESTS = 100
# A process books each write before sending it, but only so many reads at a time.
READS_TO_A_BOOKING = 10

_priority: ContextVar[Priority] = ContextVar("priority", default="urgent")


@contextmanager
def giving_way(priority: Priority) -> Iterator[None]:
    """Requests in the block leave part of the budget to more urgent ones."""
    token = _priority.set(priority)
    try:
        yield
    finally:
        _priority.reset(token)


class Exhausted(Exception):
    def __init__(self, wait: float) -> None:
        self.wait = wait


class Ledger(Protocol):
    def read(self, installation: int) -> str | None: ...

    def change(self, installation: int, edit: Callable[[str | None], str]) -> None:
        """Nobody else changes the record meanwhile."""

    def sharers(self) -> int:
        """How many processes there are."""


@dataclass
class _Own:
    """What only this process knows of an installation."""

    unbooked: Tally = field(default_factory=Tally)
    reads: int = 0
    in_flight: int = 0
    lock: threading.RLock = field(default_factory=threading.RLock)


class Budget:
    """Without `secondary_limits`, it goes only by what GitHub's answers say."""

    def __init__(
        self, ledger: Ledger, secondary_limits: bool, clock: Callable[[], float] = time.time
    ) -> None:
        self._ledger, self._secondary_limits, self._clock = ledger, secondary_limits, clock
        self._owns: dict[int, _Own] = {}

    def wait(self, installation: int, method: str, path: str) -> float:
        """Seconds until such a request could go."""
        own = self._own(installation)
        with own.lock:
            tally = self._whole(self._ledger.read(installation), own.unbooked)
        return tally.wait(self._cost(method, path), _priority.get(), self._clock())

    @contextmanager
    def spending(self, installation: int, method: str, path: str) -> Iterator[None]:
        """Around one request. Raises Exhausted in its place."""
        own = self._own(installation)
        with own.lock:
            self._admit(installation, method, path)
            own.in_flight += 1
        try:
            yield
        finally:
            with own.lock:
                own.in_flight -= 1

    def answered(self, installation: int, headers: Mapping[str, object]) -> None:
        own = self._own(installation)
        with own.lock:
            own.unbooked.learn(Quota.read(headers, self._clock()))

    def hold(self, installation: int, seconds: float | None) -> float:
        """Stops every process for the time that GitHub gave, if it gave one. Returns how long."""
        with self._own(installation).lock:
            tally = self._book(installation, lambda tally: tally.hold(seconds, self._clock()))
        return tally.held_until - self._clock()

    def _own(self, installation: int) -> _Own:
        return self._owns.get(installation) or self._owns.setdefault(installation, _Own())

    def _admit(self, installation: int, method: str, path: str) -> None:
        own, cost, priority = self._own(installation), self._cost(method, path), _priority.get()

        def take(tally: Tally) -> None:
            if wait := tally.wait(cost, priority, self._clock()):
                raise Exhausted(wait)
            tally.spend(cost, self._clock())

        if wait := self.wait(installation, method, path):
            raise Exhausted(wait)
        # Each process has an equal part, so that a request's end needs no booking.
        at_once = SHARES[priority] * CONCURRENT_REQUESTS
        if cost and own.in_flight and (own.in_flight + 1) * self._ledger.sharers() > at_once:
            raise Exhausted(1)
        if (cost and method != "GET") or (own.reads >= READS_TO_A_BOOKING and own.unbooked != Tally()):
            self._book(installation, take)
        else:
            own.unbooked.spend(cost, self._clock())
            own.reads += 1

    def _book(self, installation: int, change: Callable[[Tally], None]) -> Tally:
        own, tally = self._own(installation), Tally()

        def edit(record: str | None) -> str:
            nonlocal tally
            tally = self._whole(record, own.unbooked)
            change(tally)
            return tally.model_dump_json()

        self._ledger.change(installation, edit)
        own.unbooked, own.reads = Tally(), 0
        return tally

    def _whole(self, record: str | None, unbooked: Tally) -> Tally:
        tally = Tally.model_validate_json(record or "{}")
        tally.absorb(unbooked, self._clock())
        return tally

    def _cost(self, method: str, path: str) -> Cost:
        return cost_of(method, path) if self._secondary_limits else {}
