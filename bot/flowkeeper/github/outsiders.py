"""Who can be turned away without a request while outsiders flood a repository. It lets nobody in."""

import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field

# So many refusals in an installation within a minute are a flood. Below that, nothing is remembered.
FLOOD, FLOOD_SECONDS = 10, 60
# How long a list of writers is used. A long one is kept longer, to cost at most 300 requests an hour.
LIST_SECONDS, SECONDS_PER_WRITER = 30, 0.12
# The same, once the reserve is all that is left.
SPARING_SECONDS = 150
# An `author_association` that a writer is likely to have, even one who is newer than the list.
_RELATED = "OWNER", "MEMBER", "COLLABORATOR"


@dataclass
class _Repository:
    # None: GitHub would not list them.
    writers: set[str] | None = None
    until: float = 0
    # Each login and association that was refused since the list was read.
    refused: set[tuple[str, str]] = field(default_factory=set)
    # Whoever was last found to be a writer, in case a list leaves them out.
    accepted: set[str] = field(default_factory=set)
    is_sparing: bool = False
    listing: threading.Lock = field(default_factory=threading.Lock)


class Outsiders:
    """Each process has its own."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._repositories: defaultdict[int, _Repository] = defaultdict(_Repository)
        self._refusals: defaultdict[int, deque[float]] = defaultdict(lambda: deque(maxlen=FLOOD))

    def includes(self, repository_id: int, login: str, association: str) -> bool:
        known, login = self._repositories.get(repository_id), login.lower()
        if known is None or self._clock() >= known.until or login in known.accepted:
            return False
        if (login, association) in known.refused:
            return True
        if known.writers is None:
            return known.is_sparing and association not in _RELATED
        return login not in known.writers and (known.is_sparing or association not in _RELATED)

    def list_if_flooded(
        self, installation: int, repository_id: int, read: Callable[[], set[str] | None]
    ) -> None:
        refusals, known = self._refusals[installation], self._repositories[repository_id]
        with known.listing:
            now = self._clock()
            if now >= known.until and len(refusals) == FLOOD and now - refusals[0] < FLOOD_SECONDS:
                known.writers, known.refused = read(), set()
                least = SPARING_SECONDS if known.is_sparing else LIST_SECONDS
                known.until = now + max(least, SECONDS_PER_WRITER * len(known.writers or ()))

    def note_writer(self, repository_id: int, login: str) -> None:
        self._repositories[repository_id].accepted.add(login.lower())

    def note_refusal(
        self, installation: int, repository_id: int, login: str, association: str, *, is_sparing: bool
    ) -> None:
        """`is_sparing`: what is left of the rate limit is kept for writers."""
        known, now = self._repositories[repository_id], self._clock()
        self._refusals[installation].append(now)
        known.accepted.discard(login.lower())
        known.is_sparing = is_sparing
        if now < known.until:
            known.refused.add((login.lower(), association))
