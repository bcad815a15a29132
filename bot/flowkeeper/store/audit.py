"""Who did what to each run. The database refuses to change or remove an entry."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Literal

from pydantic import BaseModel
from sqlalchemy import Connection, func, insert, select

from flowkeeper.engine import events
from flowkeeper.engine.run import Run
from flowkeeper.store.tables import audit

Action = Literal[
    "started",
    "approved",
    "revised",
    "noted",
    "skipped",
    "resumed",
    "retried",
    "cancelled",
    "hurried",
    "refused",
    "claimed",
    "submitted",
    "released",
    "ended",
]
_STEERING: dict[type[events.Event], Action] = {
    events.Revise: "revised",
    events.AddNote: "noted",
    events.Skip: "skipped",
    events.Resume: "resumed",
    events.Retry: "retried",
    events.Cancel: "cancelled",
}
# A command changes these even when it is turned down.
_BOOKKEEPING = {"now", "seen", "notices", "retrying"}
_TURNED_DOWN = (
    "not-an-approver",
    "approved-earlier",
    "approved-dismissed",
    "needs-command",
    "approved-with-note",
)


class AuditEntry(BaseModel):
    at: datetime
    run_id: str
    repository: str
    number: int
    # None where no person acted.
    actor: str | None
    action: Action
    # The flow, the kind of round, the command that was refused, or the ending. Never anyone's own words.
    detail: str | None
    stage: str | None
    tree: str
    commit: str | None


def add(connection: Connection, entries: Iterable[AuditEntry]) -> None:
    for entry in entries:
        connection.execute(insert(audit).values(entry.model_dump() | {"at": entry.at.timestamp()}))


def read(connection: Connection, since: datetime | None = None, **equal: str | None) -> Iterator[AuditEntry]:
    """Oldest first. `equal` gives columns' values, in any letter case, as GitHub takes names."""
    wanted = [func.lower(audit.c[name]) == value.lower() for name, value in equal.items() if value]
    if since:
        wanted.append(audit.c.at >= since.timestamp())
    entries = select(audit).where(*wanted).order_by(audit.c.id).execution_options(yield_per=1000)
    return (AuditEntry.model_validate(dict(row)) for row in connection.execute(entries).mappings())


def of_run(connection: Connection, run_id: str) -> list[AuditEntry]:
    """Oldest first."""
    entries = select(audit).where(audit.c.run_id == run_id).order_by(audit.c.id)
    return [AuditEntry.model_validate(dict(row)) for row in connection.execute(entries).mappings()]


def started(run: Run) -> Iterator[AuditEntry]:
    yield entry_for(run, run.spec.starter, "started", run.spec.flow.name)


def refused(run: Run, command: events.Command, at: datetime) -> AuditEntry:
    word = type(command).__name__.lower().removeprefix("add")
    return entry_for(run, command.actor, "refused", word).model_copy(update={"at": at})


def hurried(run: Run, actor: str, at: datetime) -> AuditEntry:
    return entry_for(run, actor, "hurried").model_copy(update={"at": at})


def acts(before: Run, event: events.Event, after: Run) -> Iterator[AuditEntry]:
    action = _STEERING.get(type(event))
    if action and isinstance(event, events.Command) and len(after.seen) > len(before.seen):
        # It was given about the run as it stood.
        entry = entry_for(before, event.actor, action).model_copy(update={"at": after.now})
        yield entry if _differ(before, after) else refused(before, event, after.now)
    else:
        # An approval can be judged later than it was given, so any event may settle one.
        for notice in after.notices[len(before.notices) :]:
            if notice.kind in _TURNED_DOWN:
                yield entry_for(after, notice.to[0], "refused", "approve")
    for approval in after.approvals[len(before.approvals) :]:
        what = approval.model_dump(include={"stage", "tree", "commit"})
        yield entry_for(after, approval.actor, "approved", approval.kind).model_copy(update=what)
    if after.ending and not before.ending:
        yield entry_for(after, after.ended_by, "ended", after.ending)


def _differ(before: Run, after: Run) -> bool:
    return any(value != getattr(after, name) for name, value in before if name not in _BOOKKEEPING)


def entry_for(run: Run, actor: str | None, action: Action, detail: str | None = None) -> AuditEntry:
    return AuditEntry(
        at=run.now,
        run_id=run.id,
        repository=run.spec.subject.repository,
        number=run.spec.subject.number,
        actor=actor,
        action=action,
        detail=detail,
        stage=run.current,
        tree=run.trees.work.tree,
        commit=run.branch.head,
    )
