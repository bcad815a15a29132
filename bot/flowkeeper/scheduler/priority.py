"""Which stage job is next, and which runs to tell their place. Nothing here reads a clock or a database.

DBOS can't choose for us: it gives all of a poll's room to one partition, and has priorities only within one.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

# Each telling of a place is an edit on GitHub, which allows few.
FIRST_AFTER_SECONDS = 5
AGAIN_AFTER_SECONDS = 60


@dataclass(frozen=True)
class StageJob:
    run_id: str
    job: str
    repository_id: int
    repository_limit: int | None
    queued_at: float
    # When a job of its repository was last started.
    served_at: float = 0
    # When someone moved it to the front.
    hurried_at: float = 0
    # Somebody is waiting for its answer.
    is_question: bool = False
    # The place that its run has been told, and when.
    place: int | None = None
    told_at: float = 0
    # Its workflow's.
    id: str = ""
    # None while it waits.
    process: str | None = None

    @property
    def key(self) -> str:
        return f"{self.run_id} {self.job}"

    @property
    def attributes(self) -> dict[str, Any]:
        """What its workflow must carry."""
        return {name: value for name, value in asdict(self).items() if name not in ("id", "process")}


def in_order(jobs: Sequence[StageJob]) -> list[StageJob]:
    """Those that wait. The latest to be hurried goes first, and then each repository's next question.

    Then comes the repository with the fewest at work, and of those the one served longest ago.
    """
    oldest_first = sorted(jobs, key=lambda job: job.queued_at)
    served: dict[int, float] = {}
    for job in oldest_first:
        served[job.repository_id] = max(served.get(job.repository_id, job.queued_at), job.served_at)
    # After a restart or a takeover, a job may be in the queue twice.
    seen, waiting = {job.key for job in jobs if job.process}, []
    for job in oldest_first:
        if job.key not in seen:
            seen.add(job.key)
            waiting.append(job)
    hurried = sorted((job for job in waiting if job.hurried_at), key=lambda job: -job.hurried_at)
    ahead = Counter(job.repository_id for job in jobs if job.process or job.hurried_at)
    ranks, questions = {}, _next_questions(jobs)
    for job in sorted(waiting, key=lambda job: not job.is_question):
        if not job.hurried_at:
            ranks[job] = job.key not in questions, ahead[job.repository_id], served[job.repository_id]
            ahead[job.repository_id] += 1
    return [*hurried, *sorted(ranks, key=ranks.__getitem__)]


def _next_questions(jobs: Sequence[StageJob]) -> set[str]:
    """The keys of one question for each repository, so that many can't crowd out all other work."""
    first: dict[int, str] = {}
    for job in sorted(jobs, key=lambda job: (not job.process, job.queued_at)):
        if job.is_question:
            first.setdefault(job.repository_id, job.key)
    return set(first.values())


def startable(jobs: Sequence[StageJob], overall: int | None, each: int | None) -> Iterator[StageJob]:
    """Those that may start now, in order, under the limits for all repositories together and for each.

    A repository's next question is outside its own limit.
    """
    at_work, questions = [job for job in jobs if job.process], _next_questions(jobs)
    running = Counter(job.repository_id for job in at_work if job.key not in questions)
    room = overall - len(at_work) if overall else len(jobs)
    full = set()
    for job in in_order(jobs):
        if running[job.repository_id] >= min(filter(None, [each, job.repository_limit, len(jobs)])):
            full.add(job.repository_id)
        if room > 0 and (job.repository_id not in full or job.key in questions):
            running[job.repository_id] += job.key not in questions
            room -= 1
            yield job


def places(jobs: Sequence[StageJob]) -> dict[StageJob, int]:
    """For each run with nothing at work, its first job and that job's place in the queue."""
    passed, found = {job.run_id for job in jobs if job.process}, {}
    for place, job in enumerate(in_order(jobs), 1):
        if job.run_id not in passed:
            found[job] = place
        passed.add(job.run_id)
    return found


def is_news(job: StageJob, place: int, now: float) -> bool:
    if job.place is None:
        return now - job.queued_at >= FIRST_AFTER_SECONDS
    return now - job.told_at >= AGAIN_AFTER_SECONDS and not job.place / 2 < place < job.place * 2
