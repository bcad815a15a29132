"""The kinds of fault, and the seeded order in which they come."""

import random
import threading
from enum import StrEnum


class Fault(StrEnum):
    KILL = "kill at a random moment"
    KILL_BEFORE = "kill just before a GitHub write"
    KILL_AFTER = "kill just after a GitHub write"
    DROPPED = "webhook dropped"
    REPEATED = "webhook repeated"
    DELAYED = "webhook delayed"
    REORDERED = "webhook reordered"
    ERROR = "GitHub 5xx"
    ERROR_AFTER = "GitHub 5xx for a write that landed"
    RATE_LIMIT = "GitHub rate limit"
    LATE = "write landed after the timeout"
    TOKEN = "expired token refused"
    MODEL = "model failed"
    DISK = "disk full"
    DATABASE = "database restarted"
    TAKEOVER = "worker replaced, and taken over"


KILLS = [Fault.KILL, Fault.KILL_BEFORE, Fault.KILL_AFTER]
ONLY_ON_POSTGRESQL = {Fault.DATABASE, Fault.TAKEOVER}


class Deck:
    """Deals every card once, among so many blanks, before it shuffles. So even a short run has all."""

    def __init__(self, seed, cards, blanks=0):
        self._all, self._left = [*cards, *[None] * blanks], []
        self._random, self._lock = random.Random(f"{seed} {cards}"), threading.Lock()

    def draw(self):
        with self._lock:
            self._left = self._left or self._random.sample(self._all, len(self._all))
            return self._left.pop()


class Weather:
    """Whether faults are on, and those that have really happened."""

    def __init__(self, seed):
        self.seed, self.is_calm, self.happened = seed, False, []

    def deck(self, cards, blanks):
        """A function that draws from a new deck, and finds only blanks once it is calm."""
        deck = Deck(self.seed, cards, blanks)
        return lambda: None if self.is_calm else deck.draw()
