"""Reads from a decision what people did to a run."""

from collections.abc import Iterator
from datetime import datetime

from flowkeeper.engine import events
from flowkeeper.engine.run import Run
from flowkeeper.store.audit import Action, AuditEntry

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
_TURNED_DOWN = ("not-an-approver", "approved-earlier", "approved-dismissed", "needs-command")


def started(run: Run) -> Iterator[AuditEntry]:
    yield _entry(run, run.spec.starter, "started", run.spec.flow.name)


def refused(run: Run, command: events.Command, at: datetime) -> AuditEntry:
    word = type(command).__name__.lower().removeprefix("add")
    return _entry(run, command.actor, "refused", word).model_copy(update={"at": at})


def hurried(run: Run, actor: str, at: datetime) -> AuditEntry:
    return _entry(run, actor, "hurried").model_copy(update={"at": at})


def acts(before: Run, event: events.Event, after: Run) -> Iterator[AuditEntry]:
    action = _STEERING.get(type(event))
    if action and isinstance(event, events.Command) and len(after.seen) > len(before.seen):
        # It was given about the run as it stood.
        entry = _entry(before, event.actor, action).model_copy(update={"at": after.now})
        yield entry if _differ(before, after) else refused(before, event, after.now)
    else:
        # An approval can be judged later than it was given, so any event may settle one.
        for notice in after.notices[len(before.notices) :]:
            if notice.kind in _TURNED_DOWN:
                yield _entry(after, notice.to[0], "refused", "approve")
    for approval in after.approvals[len(before.approvals) :]:
        what = approval.model_dump(include={"stage", "tree", "commit"})
        yield _entry(after, approval.actor, "approved", approval.kind).model_copy(update=what)
    if after.ending and not before.ending:
        yield _entry(after, after.ended_by, "ended", after.ending)


def _differ(before: Run, after: Run) -> bool:
    return any(value != getattr(after, name) for name, value in before if name not in _BOOKKEEPING)


def _entry(run: Run, actor: str | None, action: Action, detail: str | None = None) -> AuditEntry:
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
