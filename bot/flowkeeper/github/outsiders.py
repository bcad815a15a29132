"""What GitHub has said of who can write, to choose whom to ask about in a flood. It lets nobody in."""

import threading
import time
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field

# So many refusals in an installation within this time are a flood.
FLOOD, FLOOD_SECONDS = 10, 300
# How long a refusal stands in a flood, and how long a list of writers is used.
REFUSAL_SECONDS, LIST_SECONDS = 30, 600


@dataclass
class _Writers:
    listed: set[str] = field(default_factory=set)
    until: float = 0
    # Whoever was last found to be a writer, since a list may leave them out.
    accepted: set[str] = field(default_factory=set)
    listing: threading.Lock = field(default_factory=threading.Lock)


class Outsiders:
    """Each process has its own."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock, self._lock = clock, threading.Lock()
        self._writers: defaultdict[int, _Writers] = defaultdict(_Writers)
        self._refusals: defaultdict[int, deque[float]] = defaultdict(lambda: deque(maxlen=FLOOD))
        # Being given access may change the association, and then the refusal no longer counts.
        self._refused_until: OrderedDict[tuple[int, str, str], float] = OrderedDict()

    def is_flooded(self, installation: int) -> bool:
        refusals = self._refusals[installation]
        return len(refusals) == FLOOD and self._clock() - refusals[0] < FLOOD_SECONDS

    def was_just_refused(self, repository_id: int, login: str, association: str) -> bool:
        return self._clock() < self._refused_until.get((repository_id, login.lower(), association), 0)

    def is_known_writer(self, repository_id: int, login: str) -> bool:
        writers = self._writers[repository_id]
        return login.lower() in writers.accepted or login.lower() in writers.listed

    def update_list(self, repository_id: int, read: Callable[[], set[str] | None]) -> None:
        writers = self._writers[repository_id]
        with writers.listing:
            if self._clock() >= writers.until:
                writers.listed, writers.until = read() or set(), self._clock() + LIST_SECONDS

    def note_writer(self, repository_id: int, login: str) -> None:
        self._writers[repository_id].accepted.add(login.lower())

    def note_refusal(self, installation: int, repository_id: int, login: str, association: str) -> None:
        writers, login, now = self._writers[repository_id], login.lower(), self._clock()
        writers.accepted.discard(login)
        writers.listed.discard(login)
        with self._lock:
            self._refusals[installation].append(now)
            while next(iter(self._refused_until.values()), now) < now:
                self._refused_until.popitem(last=False)
            if self.is_flooded(installation):
                self._refused_until[repository_id, login, association] = now + REFUSAL_SECONDS
                self._refused_until.move_to_end((repository_id, login, association))
