"""The queue of stage jobs: which wait, which a process is doing, and whose turn is next."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, delete, func, insert, select, update

from flowkeeper.engine.jobs import RunnerWork
from flowkeeper.engine.run import Run
from flowkeeper.store.tables import turns


@dataclass(frozen=True)
class Turn:
    id: int
    run_id: str
    job: str
    repository_id: int
    repository_limit: int | None
    rotation: int
    process: str | None
    place: int | None
    changed_at: float
    hurried_at: float | None = None


@dataclass(frozen=True)
class Limits:
    overall: int | None = None
    repository: int | None = None


def everything(connection: Connection) -> list[Turn]:
    return [Turn(**row) for row in connection.execute(select(turns).order_by(turns.c.id)).mappings()]


def in_order(queue: Sequence[Turn]) -> list[Turn]:
    """Those that wait. The latest to be hurried goes first.

    Then comes the repository with the fewest at work, and of those the one served longest ago.
    """
    waiting = [turn for turn in queue if not turn.process]
    hurried = sorted((turn for turn in waiting if turn.hurried_at), key=lambda turn: -(turn.hurried_at or 0))
    ahead = Counter(turn.repository_id for turn in queue if turn.process or turn.hurried_at)
    ranks = {}
    for turn in waiting:
        if not turn.hurried_at:
            ranks[turn] = ahead[turn.repository_id], turn.rotation
            ahead[turn.repository_id] += 1
    return [*hurried, *sorted(ranks, key=ranks.__getitem__)]


def admissible(queue: Sequence[Turn], limits: Limits) -> Iterator[Turn]:
    """Those that may start now, in order."""
    running = Counter(turn.repository_id for turn in queue if turn.process)
    room = limits.overall - running.total() if limits.overall else len(queue)
    full = set()
    for turn in in_order(queue):
        limit = min(filter(None, [limits.repository, turn.repository_limit, len(queue)]))
        if running[turn.repository_id] >= limit:
            full.add(turn.repository_id)
        if room > 0 and turn.repository_id not in full:
            running[turn.repository_id] += 1
            room -= 1
            yield turn


def follow(connection: Connection, run: Run) -> None:
    """Queues the run's new jobs and drops those that it no longer has. One at work stays until it stops."""
    wanted = [
        key for key, job in run.jobs.items() if job.runs_on == "host" and isinstance(job.work, RunnerWork)
    ]
    own = turns.c.run_id == run.id
    queued = set(connection.scalars(select(turns.c.job).where(own)))
    if unwanted := queued.difference(wanted):
        connection.execute(delete(turns).where(own, turns.c.process.is_(None), turns.c.job.in_(unwanted)))
    if new := [key for key in wanted if key not in queued]:
        repository = run.spec.subject.repository_id
        rotation = connection.scalar(select(turns.c.rotation).where(turns.c.repository_id == repository))
        row = {
            "run_id": run.id,
            "repository_id": repository,
            "repository_limit": run.spec.config.concurrency,
            "rotation": rotation or _last_in_rotation(connection),
            "changed_at": time.time(),
        }
        connection.execute(insert(turns), [row | {"job": key} for key in new])


def take(connection: Connection, turn: Turn, process: str) -> None:
    connection.execute(update(turns).where(turns.c.id == turn.id).values(process=process, place=None))
    same_repository = turns.c.repository_id == turn.repository_id
    connection.execute(update(turns).where(same_repository).values(rotation=_last_in_rotation(connection)))


def hurry(connection: Connection, run_id: str) -> bool:
    """Whether the run has a job waiting. Its later jobs take their turn as usual."""
    waiting = update(turns).where(turns.c.run_id == run_id, turns.c.process.is_(None))
    return connection.execute(waiting.values(hurried_at=time.time())).rowcount > 0


def put_back(connection: Connection, turn: Turn, run: Run) -> None:
    """A job that was not reported waits again, ahead of its repository's later ones."""
    this = turns.c.id == turn.id
    if turn.job in run.jobs:
        connection.execute(update(turns).where(this).values(process=None, changed_at=time.time()))
    else:
        connection.execute(delete(turns).where(this))


def mark_shown(connection: Connection, turn: Turn, place: int) -> None:
    connection.execute(update(turns).where(turns.c.id == turn.id).values(place=place, changed_at=time.time()))


def _last_in_rotation(connection: Connection) -> int:
    return int(connection.scalar(select(func.max(turns.c.rotation))) or 0) + 1
