"""Runs as rows."""

import secrets
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    bindparam,
    delete,
    func,
    insert,
    or_,
    select,
    union_all,
    update,
)

from flowkeeper.engine.run import Run
from flowkeeper.store import ledger
from flowkeeper.store.tables import awaited, runs

RUNS_REMEMBERED = 50
_IS_ACTIVE = or_(runs.c.phase == "running", runs.c.phase == "waiting")
# These are asked for while GitHub waits, and building a query costs more than running it.
_FOLLOWING = select(runs.c.id).where(
    runs.c.repository_id == bindparam("repository"), _IS_ACTIVE, runs.c.follows == bindparam("branch")
)
_FOLLOWED = select(runs.c.ci_commit).where(runs.c.ci_commit.in_(bindparam("commits")))
Phase = Literal["running", "queued", "waiting", "finished"]
Awaited = Literal["person", "team", "approved"]


@dataclass(frozen=True)
class StoredRun:
    run: Run
    version: int
    published_version: int


def _first(connection: Connection, *conditions: ColumnElement[bool]) -> StoredRun | None:
    newest = (
        select(runs)
        .where(*conditions)
        .order_by(runs.c.judges, runs.c.active.desc(), runs.c.created_at.desc())
    )
    row = connection.execute(newest.limit(1)).first()
    if row is None:
        return None
    return StoredRun(Run.model_validate_json(row.state), row.version, row.published_version)


def get(connection: Connection, run_id: str) -> StoredRun | None:
    return _first(connection, runs.c.id == run_id)


def require(connection: Connection, run_id: str) -> Run:
    stored = get(connection, run_id)
    assert stored
    return stored.run


def numbered(
    repositories: Sequence[object], number: object, *, questions: bool = False
) -> ColumnElement[bool]:
    """The runs on an issue or pull request. With an OR, SQLite may read all of a repository's."""
    there = select(runs.c.id).where(runs.c.repository_id.in_(repositories))
    there = there if questions else there.where(~runs.c.answers)
    return runs.c.id.in_(union_all(there.where(runs.c.number == number), there.where(runs.c.pull == number)))


# With `active` as a condition, SQLite would read all the active runs.
_ON_THREADS = union_all(
    *(
        select(thread, runs.c.id, runs.c.active).where(
            runs.c.repository_id == bindparam("repository"),
            thread.in_(bindparam("numbers")),
            ~runs.c.answers,
            ~runs.c.judges,
        )
        for thread in (runs.c.number, runs.c.pull)
    )
)


def about(connection: Connection, repository_id: int, number: int) -> Run | None:
    """The active run of an issue or pull request, or else its latest. One that only judges comes last."""
    stored = _first(connection, numbered([repository_id], number))
    return stored.run if stored else None


def has_any_about(connection: Connection, repository_id: int, number: int) -> bool:
    """Questions count too."""
    on_it = select(runs.c.id).where(numbered([repository_id], number, questions=True))
    return connection.scalar(on_it.limit(1)) is not None


def active_ids_about(connection: Connection, repository_id: int, numbers: Sequence[int]) -> dict[int, str]:
    """Each one's active run, unless that only judges, since each push replaces such a one."""
    found = connection.execute(_ON_THREADS, {"repository": repository_id, "numbers": numbers}).all()
    return {number: run_id for number, run_id, is_active in found if is_active}


def active_about(connection: Connection, repository_id: int, number: int, *, judges: bool) -> Run | None:
    stored = _first(connection, numbered([repository_id], number), runs.c.judges == judges)
    return stored.run if stored and not stored.run.ending else None


def all_about(connection: Connection, repository_id: int, number: int, *, judges: bool = False) -> list[Run]:
    """The latest runs of an issue or pull request, newest first: those that only judge, or the others."""
    on_it = numbered([repository_id], number) & (runs.c.judges == judges)
    newest = select(runs.c.state).where(on_it).order_by(runs.c.created_at.desc()).limit(RUNS_REMEMBERED)
    return list(map(Run.model_validate_json, connection.scalars(newest)))


def latest(connection: Connection, most: int) -> list[Run]:
    """Active runs first, and then the newest."""
    newest = select(runs.c.state).order_by(runs.c.active.desc(), runs.c.created_at.desc()).limit(most)
    return list(map(Run.model_validate_json, connection.scalars(newest)))


def _ids(connection: Connection, *conditions: ColumnElement[bool]) -> list[str]:
    return list(connection.scalars(select(runs.c.id).where(*conditions)))


def active_in(repository_id: int) -> ColumnElement[bool]:
    return (runs.c.repository_id == repository_id) & _IS_ACTIVE


def in_repository(connection: Connection, repository_id: int) -> list[str]:
    return _ids(connection, active_in(repository_id))


def in_installation(connection: Connection, installation: int) -> list[str]:
    return _ids(connection, runs.c.active, runs.c.installation == installation)


def following_branch(connection: Connection, repository_id: int, branch: str) -> list[str]:
    return list(connection.scalars(_FOLLOWING, {"repository": repository_id, "branch": branch}))


def following_ci(connection: Connection, repository_id: int, commit: str) -> list[str]:
    on_it = select(runs.c.id, runs.c.repository_id, runs.c.active).where(runs.c.ci_commit == commit)
    # Given the other conditions too, SQLite would choose their indexes.
    return [row.id for row in connection.execute(on_it) if row.active and row.repository_id == repository_id]


def followed_commits(connection: Connection, commits: Collection[str]) -> set[str]:
    return set(connection.scalars(_FOLLOWED, {"commits": list(commits)}))


def version(connection: Connection, run_id: str) -> int:
    return int(connection.execute(select(runs.c.version).where(runs.c.id == run_id)).scalar_one())


def link_key(connection: Connection, run_id: str) -> str | None:
    key: str | None = connection.scalar(select(runs.c.link_key).where(runs.c.id == run_id))
    return key


def phase_of(run: Run, place: int | None = None) -> Phase:
    """`place` is from `board.places`. The run itself is told of the queue late, and only now and then."""
    if run.ending:
        return "finished"
    return "waiting" if run.needs_person else "queued" if place else "running"


def awaited_by(run: Run) -> dict[str, Awaited]:
    """By login or team, in lower case. A stop that ends by itself waits for nobody."""
    if run.ending or (run.stop and run.stop.until):
        return {}
    waits = run.round, run.stop, *(job.offer for job in run.unclaimed)
    names = (name.lower() for wait in waits if wait for name in wait.who)
    asked: dict[str, Awaited] = {name: "team" if "/" in name else "person" for name in names}
    return asked | {each.actor.lower(): "approved" for each in (run.round.approved if run.round else [])}


def _is_proven_fix(run: Run) -> bool:
    """A change that was only judged is somebody else's."""
    return run.proven and not run.plan.judges_change


def _changing(run: Run) -> dict[str, object]:
    subject = run.spec.subject
    follows = subject.kind == "issue" and not (run.ending or run.upstream.moved) and run.plan.changes_code
    return {
        "installation": subject.installation,
        "follows": subject.target if follows else None,
        "pull": run.branch.pull,
        "ci_commit": run.ci and run.ci.commit,
        "active": run.ending is None,
        "ending": run.ending,
        "status": run.status,
        "phase": phase_of(run),
        "failed": run.status == "failed",
        "proven": _is_proven_fix(run),
        "cost": run.usage.cost,
        "due": bool(run.jobs or run.wakes_at),
        "updated_at": time.time(),
        "state": run.model_dump_json(),
    }


def add(connection: Connection, run: Run, trigger: str) -> None:
    now, repository_id, flow = time.time(), run.spec.subject.repository_id, run.spec.flow.name
    connection.execute(
        insert(runs).values(
            id=run.id,
            trigger=trigger,
            repository_id=repository_id,
            flow=flow,
            judges=run.plan.judges_change,
            answers=run.plan.answers,
            number=run.spec.subject.number,
            created_at=now,
            link_key=secrets.token_urlsafe(16),
            version=1,
            published_version=0,
            **_changing(run),
        )
    )
    _note_awaited(connection, run, now)
    figures: dict[str, float] = {"runs": 1, "proven": +_is_proven_fix(run)}
    ledger.book(connection, ledger.LedgerEntry(now, repository_id, flow, figures=figures))
    if run.ending == "merged":
        mark_merged(connection, run)


def save(connection: Connection, run: Run) -> None:
    before = _booked(connection, run.id)
    connection.execute(
        update(runs).where(runs.c.id == run.id).values(version=runs.c.version + 1, **_changing(run))
    )
    if (
        before.phase == "waiting"
        and connection.execute(delete(awaited).where(awaited.c.run_id == run.id)).rowcount
    ):
        now = time.time()
        _book(connection, before, now, waited_seconds=max(0, now - before.updated_at))
    _note_awaited(connection, run, before.created_at)
    _book(connection, before, before.created_at, proven=_is_proven_fix(run) - before.proven)
    if run.ending == "merged":
        mark_merged(connection, run)


def mark_merged(connection: Connection, run: Run) -> None:
    """Its pull request was merged. That counts for a run whose change was in it."""
    before = _booked(connection, run.id)
    if run.branch.handed_over and not before.merged:
        connection.execute(update(runs).where(runs.c.id == run.id).values(merged=True))
        _book(connection, before, before.created_at, merged=1)


def is_merged(connection: Connection, run_id: str) -> bool:
    return bool(_booked(connection, run_id).merged)


def _booked(connection: Connection, run_id: str) -> Row[Any]:
    columns = runs.c["repository_id", "flow", "phase", "proven", "merged", "created_at", "updated_at"]
    return connection.execute(select(*columns).where(runs.c.id == run_id)).one()


def _book(connection: Connection, row: Row[Any], at: float, **figures: float) -> None:
    ledger.book(connection, ledger.LedgerEntry(at, row.repository_id, row.flow, figures=figures))


def _note_awaited(connection: Connection, run: Run, created_at: float) -> None:
    own = {
        "run_id": run.id,
        "repository_id": run.spec.subject.repository_id,
        "flow": run.spec.flow.name,
        "created_at": created_at,
    }
    if rows := [own | {"who": who, "kind": kind} for who, kind in awaited_by(run).items()]:
        connection.execute(insert(awaited), rows)


def mark_published(connection: Connection, run_id: str, published: int) -> None:
    this = update(runs).where(runs.c.id == run_id)
    connection.execute(this.values(published_version=published))


def unpublished(connection: Connection) -> list[str]:
    return _ids(connection, runs.c.version != runs.c.published_version)


def due(connection: Connection) -> list[str]:
    return list(connection.scalars(select(runs.c.id).where(runs.c.due).order_by(runs.c.created_at)))


def started_by(connection: Connection, trigger: str) -> str | None:
    run_id: str | None = connection.scalar(select(runs.c.id).where(runs.c.trigger == trigger))
    return run_id


def totals_by_status(connection: Connection) -> dict[str, tuple[int, float]]:
    """How many runs there are, and what they have cost. It reads only an index."""
    totals = select(runs.c.status, func.count(), func.sum(runs.c.cost)).group_by(runs.c.status)
    return {status: (count, cost) for status, count, cost in connection.execute(totals)}
