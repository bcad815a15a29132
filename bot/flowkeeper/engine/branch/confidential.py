"""Makes a run confidential midway, when its repository turns out to have been made public."""

from flowkeeper.engine.run import Run


def begin(run: Run) -> None:
    subject = run.spec.subject.model_copy(update={"private": False})
    run.spec = run.spec.model_copy(update={"subject": subject})
    if run.is_embargoed:
        run.notices = [notice.model_copy(update={"private": True}) for notice in run.notices]
        # A workflow's log is public now. The steps ask for that work again, and get the host.
        run.jobs = {key: job for key, job in run.jobs.items() if job.runs_on != "actions"}
        run.progress = None
