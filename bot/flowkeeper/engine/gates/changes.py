"""Works out what a new round says of itself: its number, what was asked for, and what has changed."""

from contextlib import suppress

from flowkeeper.engine.gates.notes import remarks
from flowkeeper.engine.jobs import Differed, DifferenceWork, Need
from flowkeeper.engine.run import Note, Run
from flowkeeper.engine.versions import Changes, Version


def require(run: Run, *, is_unproven: bool = False) -> None:
    """Raises Need until git has compared the work with what people last saw."""
    if not _is_shown(run, is_unproven) and (work := _comparison(run, is_unproven)):
        run.evidence.answer(work, Differed)


def record(run: Run, *, is_unproven: bool = False) -> Changes | None:
    """The work is being shown. A hold and the gate that follows it are one round."""
    key = _key(run, is_unproven)
    if not _is_shown(run, is_unproven):
        changes = _changes(run, is_unproven)
        run.versions[key] = _now(run, is_unproven).model_copy(update={"changes": changes})
    return run.versions[key].changes


def _key(run: Run, is_unproven: bool) -> str:
    """A decision to go on unproven is no round of the stage's gate."""
    return f"{run.stage.id} unproven" if is_unproven else run.stage.id


def _now(run: Run, is_unproven: bool) -> Version:
    # A plan that is kept is among the work's files.
    has_document = not (is_unproven or run.plan.saves(run.stage))
    return Version(
        work=run.trees.work,
        base=run.trees.base.tree,
        document=run.state.artifact if has_document else None,
        attempt=run.state.attempts,
        notes_read=sum(note.read for note in run.notes),
        private=run.is_embargoed,
    )


def _last(run: Run, is_unproven: bool) -> Version | None:
    """Making work public doesn't make its earlier versions so."""
    last = run.versions.get(_key(run, is_unproven))
    return last if last and (run.is_embargoed or not last.private) else None


def _is_shown(run: Run, is_unproven: bool) -> bool:
    last = _last(run, is_unproven)
    return last is not None and last.model_copy(update={"changes": None}) == _now(run, is_unproven)


def _asked(run: Run, last: Version | None) -> list[Note]:
    since = run.notes[last.notes_read :] if last else [note for note in run.notes if note.open_request]
    is_fit = (note for note in since if run.is_embargoed or not note.private)
    return [note for note in is_fit if note.read and not (note.questions or note.is_aside)]


def _comparison(run: Run, is_unproven: bool) -> DifferenceWork | None:
    """None when nothing has changed. A first round is compared with what the first request was about."""
    last, now = _last(run, is_unproven), _now(run, is_unproven)
    since = last.work if last else next((note.about for note in _asked(run, None) if note.about), now.work)
    old, new = (last.document or "", now.document or "") if last else ("", "")
    if old.strip() == new.strip():
        old = new = ""
    if since.tree == now.work.tree and old == new:
        return None
    return DifferenceWork(since=since, to=now.work, document=run.plan.artifact(run.stage), old=old, new=new)


def _changes(run: Run, is_unproven: bool) -> Changes | None:
    last, work = _last(run, is_unproven), _comparison(run, is_unproven)
    asked, found = _asked(run, last), Differed()
    has_code = run.trees.work.tree != run.trees.base.tree
    if not (last or (has_code and any(note.about for note in asked))):
        return None
    with suppress(Need):
        found = run.evidence.answer(work, Differed) if work else found
    has_documents = last is not None and last.document is not None
    return Changes(
        round=1 if last is None else (last.changes.round if last.changes else 1) + 1,
        asked=remarks(asked),
        has_code=has_code,
        in_code=work is not None and work.since.tree != work.to.tree,
        in_document=(work is not None and work.old != work.new) if has_documents else None,
        document=run.plan.artifact(run.stage),
        is_description=run.stage.agent == "shipper",
        has_new_base=last is not None and last.base != run.trees.base.tree,
        **dict(found),
    )
