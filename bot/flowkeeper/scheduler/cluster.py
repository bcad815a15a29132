"""Shows the other processes on the database that this one lives, and takes over from those that don't."""

import os
import signal
import threading
from collections.abc import Callable

import structlog
from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from flowkeeper.scheduler.queues import Queues
from flowkeeper.scheduler.stage_queue import StageQueue
from flowkeeper.store import processes
from flowkeeper.store.database import revision_of

log = structlog.get_logger()

# Silence is counted in our own beats, so an outage of the database makes nobody look dead.
MISSED_BEATS = 6


class Cluster:
    """DBOS hands a dead process's work to others, but can't tell that one is dead."""

    def __init__(self, queues: Queues, stage_queue: StageQueue) -> None:
        self._queues, self._stage_queue = queues, stage_queue
        self._database, self._process = queues.database, queues.process
        # How many of our beats have found each process at each beat of its own.
        self._unchanged: dict[tuple[str, int], int] = {}
        self._left, self._beating = threading.Event(), threading.Lock()
        with self._database.reading() as connection:
            self._revision = revision_of(connection)

    def join(self, silence_seconds: float) -> None:
        """Before this process takes any work."""
        self._beat()
        # Taking over may wait for a frozen process's lock, and the beats must go on meanwhile.
        for duty in (self._beat, self._watch):
            threading.Thread(
                target=self._repeat, args=[duty, silence_seconds / MISSED_BEATS], daemon=True
            ).start()

    def leave(self) -> None:
        """The others take over at their next beat."""
        self._left.set()
        with self._beating, self._unlocked() as connection:
            processes.leave(connection, self._process)

    def _repeat(self, duty: Callable[[], object], interval: float) -> None:
        while not self._left.wait(interval):
            try:
                duty()
            except DBAPIError as error:
                log.warning("the database is not answering", error=str(error.orig))
            except Exception:
                log.exception("taking over failed")

    def _watch(self) -> None:
        """Outdated code would drop whatever it doesn't know from the runs that it saves."""
        with self._database.reading() as connection:
            is_outdated = revision_of(connection) != self._revision
        if is_outdated:
            log.error("a newer Flowkeeper has upgraded the database, so this one stops")
            os.kill(os.getpid(), signal.SIGINT)
        else:
            self.look()
            # Others that took this process for dead may have deleted its queue.
            self._queues.register_workers()

    def _unlocked(self) -> Connection:
        """A frozen process may hold the write lock, and one that freezes here must hold none."""
        return self._database.engine.connect().execution_options(isolation_level="AUTOCOMMIT")

    def _beat(self) -> dict[str, int]:
        with self._beating, self._unlocked() as connection:
            if not self._left.is_set():
                processes.beat(connection, self._process)
            return processes.beats(connection)

    def look(self) -> None:
        others = (each for each in self._beat().items() if each[0] != self._process)
        self._unchanged = {each: self._unchanged.get(each, -1) + 1 for each in others}
        for (process, beat), missed in self._unchanged.items():
            has_left, is_gone = beat == processes.LEFT, missed >= MISSED_BEATS
            if missed == (0 if has_left else MISSED_BEATS):
                log.warning("taking over", process=process)
            # DBOS gives a process tasks until it has ended, which is a little after it leaves.
            if has_left or is_gone:
                self._stage_queue.hand_back(process)
                self._queues.take_over(process)
            if is_gone:
                self._queues.forget_process(process)
                with self._database.writing() as connection:
                    processes.forget(connection, process, beat)
