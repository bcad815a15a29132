"""Moves a queued run to the front."""

from datetime import UTC, datetime

from flowkeeper.engine.events import Queued
from flowkeeper.service import auditing
from flowkeeper.service.runs import Runs
from flowkeeper.store import audit, runs, turns

# Each telling is an edit on GitHub. Further back, one place more is no news.
PLACES_TOLD = 10


def hurry(all_runs: Runs, run_id: str, actor: str) -> bool:
    """False when the run has no job in the queue. The limits on jobs at work still hold."""
    with all_runs.transaction() as connection:
        if not turns.hurry(connection, run_id):
            return False
        audit.add(connection, [auditing.hurried(runs.require(connection, run_id), actor, datetime.now(UTC))])
        for place, turn in enumerate(turns.in_order(turns.everything(connection))[:PLACES_TOLD], 1):
            if turn.place not in (None, place):
                turns.mark_shown(connection, turn, place)
                moved = Queued(at=datetime.now(UTC), job=turn.job, place=place)
                all_runs.apply_in(connection, turn.run_id, moved)
    return True
