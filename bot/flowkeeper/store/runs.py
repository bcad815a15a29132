"""Runs as rows."""

import secrets
import time
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, Row, delete, insert, select, update

from flowkeeper.engine.run import Run
from flowkeeper.store import ledger
from flowkeeper.store.tables import awaited, runs

RUNS_REMEMBERED = 50
Phase = Literal["running", "queued", "waiting", "finished"]


@dataclass(frozen=True)
class StoredRun:
    run: Run
    version: int
    published_version: int


def _first(connection: Connection, *conditions: ColumnElement[bool]) -> StoredRun | None:
    newest = select(runs).where(*conditions).order_by(runs.c.active.desc(), runs.c.created_at.desc())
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


def about(connection: Connection, repository_id: int, number: int) -> Run | None:
    """The active run of an issue or pull request, or else its latest."""
    on_it = (runs.c.number == number) | (runs.c.pull == number)
    stored = _first(connection, runs.c.repository_id == repository_id, on_it)
    return stored.run if stored else None


def all_about(connection: Connection, repository_id: int, number: int) -> list[Run]:
    """The latest runs of an issue or pull request, newest first."""
    on_it = runs.c.repository_id == repository_id, (runs.c.number == number) | (runs.c.pull == number)
    newest = select(runs.c.state).where(*on_it).order_by(runs.c.created_at.desc()).limit(RUNS_REMEMBERED)
    return list(map(Run.model_validate_json, connection.scalars(newest)))


def latest(connection: Connection, most: int) -> list[Run]:
    """Active runs first, and then the newest."""
    newest = select(runs.c.state).order_by(runs.c.active.desc(), runs.c.created_at.desc()).limit(most)
    return list(map(Run.model_validate_json, connection.scalars(newest)))


def _active(connection: Connection, *conditions: ColumnElement[bool]) -> list[str]:
    return list(connection.scalars(select(runs.c.id).where(runs.c.active, *conditions)))


def in_repository(connection: Connection, repository_id: int) -> list[str]:
    return _active(connection, runs.c.repository_id == repository_id)


def in_installation(connection: Connection, installation: int) -> list[str]:
    return _active(connection, runs.c.installation == installation)


def following_branch(connection: Connection, repository_id: int, branch: str) -> list[str]:
    return _active(connection, runs.c.follows == branch, runs.c.repository_id == repository_id)


def following_ci(connection: Connection, repository_id: int, commit: str) -> list[str]:
    return _active(connection, runs.c.ci_commit == commit, runs.c.repository_id == repository_id)


def was_triggered(connection: Connection, trigger: str) -> bool:
    return connection.scalar(select(runs.c.id).where(runs.c.trigger == trigger)) is not None


def version(connection: Connection, run_id: str) -> int:
    return int(connection.execute(select(runs.c.version).where(runs.c.id == run_id)).scalar_one())


def link_key(connection: Connection, run_id: str) -> str | None:
    key: str | None = connection.scalar(select(runs.c.link_key).where(runs.c.id == run_id))
    return key


def phase_of(run: Run) -> Phase:
    if run.ending:
        return "finished"
    return "waiting" if run.needs_person else "queued" if run.queued else "running"


def _changing(run: Run) -> dict[str, object]:
    subject = run.charter.subject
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
        "proven": run.proven,
        "cost": run.usage.cost,
        "due": bool(run.jobs or run.wakes_at),
        "updated_at": time.time(),
        "state": run.model_dump_json(),
    }


def add(connection: Connection, run: Run, trigger: str) -> None:
    now, repository_id, flow = time.time(), run.charter.subject.repository_id, run.charter.flow.name
    connection.execute(
        insert(runs).values(
            id=run.id,
            trigger=trigger,
            repository_id=repository_id,
            flow=flow,
            number=run.charter.subject.number,
            created_at=now,
            link_key=secrets.token_urlsafe(16),
            version=1,
            published_version=0,
            **_changing(run),
        )
    )
    _note_awaited(connection, run)
    ledger.book(
        connection, ledger.Entry(now, repository_id, flow, figures={"runs": 1, "proven": +run.proven})
    )


def save(connection: Connection, run: Run) -> None:
    before = _booked(connection, run.id)
    connection.execute(
        update(runs).where(runs.c.id == run.id).values(version=runs.c.version + 1, **_changing(run))
    )
    if before.phase == "waiting":
        connection.execute(delete(awaited).where(awaited.c.run_id == run.id))
        now = time.time()
        _book(connection, before, now, waited_seconds=max(0, now - before.updated_at))
    _note_awaited(connection, run)
    _book(connection, before, before.created_at, proven=run.proven - before.proven)
    if run.ending == "merged":
        mark_merged(connection, run)


def mark_merged(connection: Connection, run: Run) -> None:
    """Its pull request was merged. That counts for a run whose change was in it."""
    before = _booked(connection, run.id)
    if run.branch.handed_over and not before.merged:
        connection.execute(update(runs).where(runs.c.id == run.id).values(merged=True))
        _book(connection, before, before.created_at, merged=1)


def _booked(connection: Connection, run_id: str) -> Row[Any]:
    columns = runs.c["repository_id", "flow", "phase", "proven", "merged", "created_at", "updated_at"]
    return connection.execute(select(*columns).where(runs.c.id == run_id)).one()


def _book(connection: Connection, row: Row[Any], at: float, **figures: float) -> None:
    ledger.book(connection, ledger.Entry(at, row.repository_id, row.flow, figures=figures))


def _note_awaited(connection: Connection, run: Run) -> None:
    waits = [wait for wait in (run.round, run.stop) if wait and not run.ending]
    if names := {name.lower() for wait in waits for name in wait.who}:
        connection.execute(insert(awaited), [{"who": name, "run_id": run.id} for name in names])


def mark_published(connection: Connection, run_id: str, published: int) -> None:
    this = update(runs).where(runs.c.id == run_id)
    connection.execute(this.values(published_version=published, publish_failures=0))


def count_publish_failure(connection: Connection, run_id: str) -> int:
    this = update(runs).where(runs.c.id == run_id).values(publish_failures=runs.c.publish_failures + 1)
    return int(connection.execute(this.returning(runs.c.publish_failures)).scalar_one())


def unpublished(connection: Connection) -> list[str]:
    return list(connection.scalars(select(runs.c.id).where(runs.c.version != runs.c.published_version)))


def due(connection: Connection) -> list[str]:
    return list(connection.scalars(select(runs.c.id).where(runs.c.due).order_by(runs.c.created_at)))
