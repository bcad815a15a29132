"""Follows a run's repository when it is renamed, moved or made public, and waits while out of reach."""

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


def made_public(run: Run) -> None:
    """A run that relied on the repository's being private becomes confidential midway."""
    subject = run.spec.subject.model_copy(update={"private": False})
    run.spec = run.spec.model_copy(update={"subject": subject})
    if run.is_embargoed:
        run.notices = [notice.model_copy(update={"private": True}) for notice in run.notices]
        # A workflow's log is public now. The steps ask for that work again, and get the host.
        run.jobs = {key: job for key, job in run.jobs.items() if job.runs_on != "actions"}
        run.progress = None
