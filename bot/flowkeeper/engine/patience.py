"""Reminds people of a round that is left waiting, and ends the run when it has waited too long."""

from datetime import datetime

from flowkeeper.engine.routing import end
from flowkeeper.engine.run import Run


def tick(run: Run, now: datetime) -> None:
    current = run.round
    if current is None:
        return
    if run.expires_at and run.expires_at <= now:
        end(run, "expired")
    elif run.reminds_at and run.reminds_at <= now:
        current.reminded = True
        run.say("reminder", to=current.who, stage=current.stage)
