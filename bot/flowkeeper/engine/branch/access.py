"""Follows a run's repository through a rename or a transfer, and rests while it is out of reach."""

from flowkeeper.engine.events import AccessChanged
from flowkeeper.engine.gates import commands
from flowkeeper.engine.run import Run
from flowkeeper.engine.stages.routing import end


def changed(run: Run, event: AccessChanged) -> None:
    place = {"repository": event.repository, "installation": event.installation}
    run.spec = run.spec.model_copy(update={"subject": run.spec.subject.model_copy(update=place)})
    was_barred, run.access_loss = run.access_loss, event.access_loss
    if run.ending:
        return
    if event.access_loss == "removed":
        end(run, "cancelled")
        # It can be posted only once the App is back, when the usual words would puzzle.
        run.notices.pop()
        run.say("access-lost", to=run.spec.audience)
    elif was_barred and not event.access_loss:
        # No webhook was sent meanwhile.
        run.branch.suspect = run.branch.head is not None
        if run.stop and run.stop.problem and run.stop.problem.cause in ("github", "git"):
            commands.go_on(run)
