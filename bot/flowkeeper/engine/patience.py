"""Reminds people of a round or an external stage that is left waiting, and in the end gives up."""

from datetime import datetime

from flowkeeper.engine import offers
from flowkeeper.engine.routing import end
from flowkeeper.engine.run import Run


def tick(run: Run, now: datetime) -> None:
    current = run.round
    if run.expires_at and run.expires_at <= now:
        end(run, "expired")
    elif run.reminds_at and run.reminds_at <= now:
        if current:
            current.reminded = True
            run.say("reminder", to=current.who, stage=current.stage)
        else:
            offers.remind(run)
