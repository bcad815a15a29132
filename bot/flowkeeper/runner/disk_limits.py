"""Stops a job that writes too much, and tells the one that filled the disk from those that only met it.

Measuring a folder is slow, and asking for the free space is not. No job has grown by more than the disk has
lost, so a job is measured only when that much would matter.
"""

import threading
import time
from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import structlog

from flowkeeper.engine.protocol import JobError
from flowkeeper.message import Message
from flowkeeper.runner.eviction import Eviction
from flowkeeper.runner.locks import RETRY_SECONDS, job_folder
from flowkeeper.sandbox.folders import deleted_but_open, disk_usage
from flowkeeper.sandbox.watch import Watch
from flowkeeper.store.disk import FULL_DISK_PAUSE, LEAST_FREE_BYTES, Disk

LOOK_SECONDS = 0.1
# With little room, a fast writer could fill the disk and clear up again between two looks.
FASTEST_BYTES_A_SECOND = 4 << 30
# A job is stopped while the others still have a quarter of its size to work in, or this much.
RESERVE_BYTES = 1 << 30
# Of what all jobs hold, and of what the disk has lost since it had most room during the job.
SHARE_TO_BLAME = 0.75
# A job that removes its files again is known by this: each time that the disk fills, the job runs alone
# and was seen to hold most of the room.
FILLS_TO_BLAME = 3
# One that is too quick to be measured looks like a bystander, so no job is repeated for ever.
MOST_TRIES = 6
# Measuring takes at most this share of the time, until the disk is full.
MEASURING_SHARE = 0.1

FILLED = JobError(
    cause="disk",
    message=Message(
        "This job filled the disk, and was stopped. Make it write less, or ask the operator for more room."
    ),
)
KEEPS_FILLING = JobError(
    cause="disk",
    message=Message(
        "The disk filled up each of the {number} times that this job ran."
        " Make the job write less, or ask the operator for more room.",
        MOST_TRIES,
    ),
)
# With `retry_after`, a server does the job again by itself.
DISK_IS_FULL = JobError(
    cause="disk",
    message=Message("The disk of the data folder is full. Make room on it, then resume."),
    retry_after=FULL_DISK_PAUSE,
)


@dataclass(eq=False)
class DiskUse:
    """One job's. With a `problem`, nothing that the job did can be trusted."""

    watch: Watch
    folder: Path = Path()
    problem: JobError | None = None
    began: float = field(default_factory=time.monotonic)
    most_free: int = 0
    # One that has met a full disk before is measured sooner, to see whether it takes the room itself.
    is_suspect: bool = False
    took_the_room: bool = False
    # As last measured, and what the disk has lost since.
    size: int = 0
    unmeasured: int = 0

    def measure(self) -> None:
        self.size, self.unmeasured = disk_usage(self.folder) + deleted_but_open(self.watch.sandboxes), 0

    def stop(self, problem: JobError) -> None:
        self.problem = problem
        self.watch.cancel()


class DiskLimits:
    def __init__(self, disk: Disk, eviction: Eviction, jobs: Path, gigabytes: float) -> None:
        self._disk, self._eviction, self._root, self._gigabytes = disk, eviction, jobs, gigabytes
        # All that are under way or wait to start, oldest first, with whether each must run alone.
        self._admitted: dict[Watch, bool] = {}
        # How often each job has met a full disk in a row, and how many of those point at it.
        self._tries, self._fills = Counter[Hashable](), Counter[Hashable]()
        self._looking = threading.Lock()
        self._uses: list[DiskUse] = []
        self._free, self._may_measure_at = 0, 0.0

    @contextmanager
    def folder_for(self, key: Hashable, use: DiskUse) -> Iterator[Path]:
        """`key` is the same each time that a job is done."""
        use.is_suspect = key in self._fills
        with self._turn(use.watch, alone=use.is_suspect):
            self._eviction.make_room()
            if self._disk.is_full():
                use.stop(DISK_IS_FULL)
            use.watch.check()
            try:
                with job_folder(self._root) as use.folder, self._watching(use):
                    yield use.folder
            finally:
                with self._looking:
                    self._uses = [each for each in self._uses if each is not use]
                self._count_fill(key, use)

    @contextmanager
    def _turn(self, watch: Watch, *, alone: bool) -> Iterator[None]:
        self._admitted[watch] = alone
        try:
            while True:
                queue = self._admitted.copy()
                if not any(alone or queue[each] for each in list(queue)[: list(queue).index(watch)]):
                    break
                watch.allow(watch.allowed)
                watch.check()
                time.sleep(RETRY_SECONDS)
            yield
        finally:
            del self._admitted[watch]

    @contextmanager
    def _watching(self, use: DiskUse) -> Iterator[None]:
        self._look()
        with self._looking:
            use.began, use.most_free = time.monotonic(), self._free
            self._uses.append(use)
        done = threading.Event()
        threading.Thread(target=self._look_until, args=[done], daemon=True).start()
        try:
            yield
        finally:
            done.set()
            self._look()

    def _count_fill(self, key: Hashable, use: DiskUse) -> None:
        if use.problem is DISK_IS_FULL:
            if not use.is_suspect:
                # Jobs on one commit share a key, and may all have met the same fill.
                self._fills[key] = self._tries[key] = 1
                return
            self._fills[key] += use.took_the_room
            self._tries[key] += 1
            if self._fills[key] >= FILLS_TO_BLAME:
                use.problem = FILLED
            elif self._tries[key] >= MOST_TRIES:
                use.problem = KEEPS_FILLING
            else:
                return
        self._tries.pop(key, None)
        self._fills.pop(key, None)

    def _look_until(self, done: threading.Event) -> None:
        while not done.wait(min(max(self._free, LEAST_FREE_BYTES) / FASTEST_BYTES_A_SECOND, LOOK_SECONDS)):
            try:
                self._look()
            except Exception:
                structlog.get_logger().exception("the disk could not be watched")

    def _look(self) -> None:
        with self._looking:
            began, free = time.monotonic(), self._disk.free()
            lost, self._free = max(self._free - free, 0), free
            running = [use for use in self._uses if not use.problem]
            for use in running:
                use.unmeasured += lost
                use.most_free = max(use.most_free, free)
                if use.is_suspect and not use.took_the_room:
                    self._weigh(use)
            # The files of a job that was stopped are about to go.
            if running and running == self._uses and (began >= self._may_measure_at or self._disk.is_full()):
                self._stop_largest()
                self._may_measure_at = began + (time.monotonic() - began) / MEASURING_SHARE
            for use in running:
                if not use.problem and self._disk.last_full >= use.began:
                    use.stop(DISK_IS_FULL)

    def _weigh(self, use: DiskUse) -> None:
        half_the_room = (use.most_free - LEAST_FREE_BYTES) / 2
        if use.unmeasured and 0 < half_the_room <= use.size + use.unmeasured:
            use.measure()
            lost = use.most_free - self._free
            use.took_the_room = use.size >= max(half_the_room, SHARE_TO_BLAME * lost)

    def _stop_largest(self) -> None:
        limit, most = self._gigabytes * 2**30, max(use.size + use.unmeasured for use in self._uses)
        if most <= limit and not self._is_crowded_by(most):
            return
        for use in self._uses:
            if use.unmeasured:
                use.measure()
        largest = max(self._uses, key=lambda use: use.size)
        if largest.size > limit:
            message = Message(
                "This job wrote more than its limit of {gigabytes:g} GB to the disk, and was stopped."
                " Make its commands write less, or ask the operator to raise FLOWKEEPER_SANDBOX_GIGABYTES.",
                self._gigabytes,
            )
            largest.stop(JobError(cause="disk", message=message))
        elif self._is_crowded_by(largest.size):
            taken = max(sum(use.size for use in self._uses), largest.most_free - self._free)
            # On a disk that was all but full when it began, even a small job is all that has grown.
            if largest.size >= max(SHARE_TO_BLAME * taken, LEAST_FREE_BYTES):
                self._eviction.make_room(is_urgent=True)
                self._free = self._disk.free()
                if self._is_crowded_by(largest.size):
                    largest.stop(FILLED)

    def _is_crowded_by(self, size: int) -> bool:
        return self._free < max(min(size // 4, RESERVE_BYTES), LEAST_FREE_BYTES)
