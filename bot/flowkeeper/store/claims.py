"""Who holds each job, what it is doing, and what it has spent so far. The ledger follows every change."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from pydantic import BaseModel
from sqlalchemy import ColumnElement, Connection, Row, func, insert, select, update

from flowkeeper.engine.jobs import AgentWork, CommandWork, RunnerWork
from flowkeeper.engine.protocol import Usage
from flowkeeper.engine.run import Run
from flowkeeper.store import ledger
from flowkeeper.store.tables import claims

# An agent has a hand in its activity and in the name of its model.
MAX_DETAIL = 200


class JobAssignment(BaseModel):
    """The work on one job, over all its claims."""

    repository_id: int
    flow: str
    stage: str | None
    subtask: str | None
    attempt: int
    # The work's.
    kind: str
    purpose: str = ""
    is_runners: bool
    role: str = ""
    executor: str = ""
    model: str = ""
    activity: str = ""
    started_at: float
    # Until the last change. It leaves out the time between a claim's death and the next claim.
    seconds: float = 0
    ended: bool = False
    # The fence of the last claim that left the job to wait for a rate limit.
    postponed_at: int = 0
    # The ledger's figures for the days before that of the last change.
    earlier_days: dict[str, float] = {}


@dataclass(frozen=True)
class StoredClaim:
    job: str
    assignment: JobAssignment
    usage: Usage
    updated_at: float

    @property
    def totals(self) -> dict[str, float]:
        seconds = "agent_seconds" if self.assignment.kind == "agent" else "check_seconds"
        return self.usage.model_dump() | {
            "unpriced": int(self.usage.unpriced),
            seconds: self.assignment.seconds,
        }

    @property
    def on_last_day(self) -> dict[str, float]:
        return {
            name: total - self.assignment.earlier_days.get(name, 0) for name, total in self.totals.items()
        }

    @property
    def entry(self) -> ledger.LedgerEntry | None:
        if not (assignment := self.assignment).is_runners:
            return None
        # A vendor's program reports "PROGRAM with MODEL".
        model = assignment.model.removeprefix(f"{assignment.executor} with ")
        return ledger.LedgerEntry(
            self.updated_at,
            assignment.repository_id,
            assignment.flow,
            model,
            assignment.executor,
            self.on_last_day,
        )


def take(connection: Connection, run: Run, job: str) -> int:
    """Returns the new fence. What earlier claims of the job spent before they died stays."""
    if earlier := connection.execute(select(claims).where(*_this(run.id, job))).first():
        before = _claimed(earlier)
        _save(connection, run.id, before, replace(before, updated_at=time.time()), fence=earlier.fence + 1)
        return int(earlier.fence + 1)
    row = {"run_id": run.id, "job": job, "fence": 1, "installation": run.spec.subject.installation}
    first = StoredClaim(job, _assignment(run, job), Usage(), time.time())
    connection.execute(insert(claims).values(**row, **_columns(first)))
    return 1


def renew(
    connection: Connection, run_id: str, job: str, fence: int, usage: Usage | None = None, **details: Any
) -> bool:
    """`details` are fields of the assignment. False when a later claim has taken the job over."""
    row = connection.execute(select(claims).where(*_this(run_id, job), claims.c.fence == fence)).first()
    if row:
        before = _claimed(row)
        _advance(connection, run_id, before, usage or before.usage, details)
    return row is not None


def postponed_at(connection: Connection, run_id: str, job: str) -> int:
    claimed = _claimed(connection.execute(select(claims).where(*_this(run_id, job))).one())
    return claimed.assignment.postponed_at if claimed.assignment else 0


def is_held(connection: Connection, run_id: str, job: str, fence: int) -> bool:
    return bool(connection.scalar(select(claims.c.fence).where(*_this(run_id, job))) == fence)


def usage(connection: Connection, run_id: str, job: str) -> Usage:
    spent = select(claims.c.usage).where(*_this(run_id, job))
    return Usage.model_validate_json(connection.execute(spent).scalar_one())


def charge(connection: Connection, run_id: str, job: str, more: Usage) -> Usage:
    """For calls metered at the gateway, which count whoever holds the job by now. Returns the total."""
    before = _claimed(connection.execute(select(claims).where(*_this(run_id, job))).one())
    _advance(connection, run_id, before, before.usage + more, {})
    return before.usage + more


def of_run(connection: Connection, run_id: str) -> list[StoredClaim]:
    """In the order in which the jobs were made."""
    # The release's schema lets a finished job have no assignment. The run itself has what that one spent.
    rows = select(claims).where(claims.c.run_id == run_id, claims.c.assignment.is_not(None))
    found = map(_claimed, connection.execute(rows))
    return sorted(found, key=lambda each: int(each.job.rpartition(".")[2]))


def under_way(connection: Connection, these: Sequence[Run]) -> dict[str, list[StoredClaim]]:
    """Of the jobs that the runs still have, by run."""
    jobs = {run.id: run.jobs for run in these if run.jobs}
    keys = {key for each in jobs.values() for key in each}
    found: dict[str, list[StoredClaim]] = {run.id: [] for run in these}
    if jobs:
        for row in connection.execute(
            select(claims).where(claims.c.run_id.in_(jobs), claims.c.job.in_(keys))
        ):
            if row.job in jobs[row.run_id]:
                found[row.run_id].append(_claimed(row))
    return found


def cost_since(connection: Connection, installation: int, since: float) -> float:
    recent = claims.c.installation == installation, claims.c.updated_at >= since
    return float(connection.scalar(select(func.sum(claims.c.cost)).where(*recent)) or 0)


def unpriced_tokens_since(connection: Connection, installation: int, midnight: float) -> float:
    """Of the jobs that have called a model with no known price."""
    recent = claims.c.installation == installation, claims.c.updated_at >= midnight
    unpriced = claims.c.usage.contains('"unpriced":true'), claims.c.assignment.is_not(None)
    days = (_claimed(row).on_last_day for row in connection.execute(select(claims).where(*recent, *unpriced)))
    return sum(each["input_tokens"] + each["output_tokens"] for each in days)


def _this(run_id: str, job: str) -> tuple[ColumnElement[bool], ...]:
    return claims.c.run_id == run_id, claims.c.job == job


def _claimed(row: Row[Any]) -> StoredClaim:
    assignment = JobAssignment.model_validate_json(row.assignment)
    return StoredClaim(row.job, assignment, Usage.model_validate_json(row.usage), row.updated_at)


def _assignment(run: Run, key: str) -> JobAssignment:
    job = run.jobs[key]
    return JobAssignment(
        repository_id=run.spec.subject.repository_id,
        flow=run.spec.flow.name,
        stage=job.stage,
        subtask=job.subtask,
        attempt=int(job.attempt.rpartition(".")[2]),
        kind=job.work.kind,
        purpose=job.work.purpose if isinstance(job.work, AgentWork | CommandWork) else "",
        is_runners=isinstance(job.work, RunnerWork),
        started_at=time.time(),
    )


def _advance(
    connection: Connection, run_id: str, before: StoredClaim, spent: Usage, details: dict[str, Any]
) -> None:
    now, assignment = time.time(), before.assignment
    if not assignment.ended:
        given = {name: _plain(value) for name, value in details.items() if value}
        assignment = assignment.model_copy(
            update=given | {"seconds": assignment.seconds + max(0, now - before.updated_at)}
        )
    _save(connection, run_id, before, StoredClaim(before.job, assignment, spent, now))


def _plain(detail: object) -> object:
    if isinstance(detail, str):
        return "".join(char if char.isprintable() else " " for char in detail[:MAX_DETAIL])
    return detail


def _save(connection: Connection, run_id: str, before: StoredClaim, after: StoredClaim, **more: int) -> None:
    # What was spent before midnight stays on its day, and uses none of the next one's budget.
    if is_new_day := ledger.day_of(after.updated_at) != ledger.day_of(before.updated_at):
        after = replace(after, assignment=after.assignment.model_copy(update={"earlier_days": before.totals}))
    connection.execute(update(claims).where(*_this(run_id, after.job)).values(**_columns(after), **more))
    if entry := after.entry:
        ledger.book(connection, entry, None if is_new_day else before.entry)


def _columns(claimed: StoredClaim) -> dict[str, object]:
    return {
        "updated_at": claimed.updated_at,
        "usage": claimed.usage.model_dump_json(),
        "cost": claimed.on_last_day["cost"],
        "assignment": claimed.assignment.model_dump_json(),
    }
