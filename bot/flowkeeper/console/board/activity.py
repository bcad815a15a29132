"""One line on what a run is doing or waits for, or how it ended."""

from collections.abc import Sequence

from flowkeeper.console.rendering import Renderer
from flowkeeper.engine.jobs import Job
from flowkeeper.engine.run import Run
from flowkeeper.engine.stages.budget import is_at_cap
from flowkeeper.engine.waits import Round, Stop
from flowkeeper.store.claims import StoredClaim


def headline(
    renderer: Renderer, run: Run, place: int | None, claimed: Sequence[StoredClaim], *, merged: bool
) -> str:
    if merged:
        return renderer.t("The change was merged")
    if run.ending:
        return _ending(renderer, run)
    if run.round:
        return _round(renderer, run, run.round)
    if run.stop:
        return _stop(renderer, run, run.stop)
    if run.access_loss:
        return renderer.t("Paused until the App can reach the repository")
    if run.ci_wait:
        return renderer.t("Waiting for the repository's CI")
    if place:
        return renderer.t("Number {place} in the queue", place=place)
    if run.external_jobs:
        return _external(renderer, run, (run.unclaimed or run.external_jobs)[0])
    if not claimed and any(job.runs_on == "actions" for job in run.jobs.values()):
        return renderer.t("Waiting for a runner in GitHub Actions")
    if run.running:
        return renderer.t(
            "Working on {stages}", stages=" + ".join(renderer.title_of(each) for each in run.running)
        )
    return renderer.t("Setting up")


def detail(renderer: Renderer, run: Run, claimed: Sequence[StoredClaim]) -> str:
    """Agents' and programs' own words, which could give away a finding that is not yet disclosed."""
    if run.ending or run.is_embargoed:
        return ""
    if run.stop:
        return renderer.translated(run.stop.problem.message) if run.stop.problem else ""
    if run.ci_wait:
        return ", ".join(run.ci_wait.pending)
    latest_first = sorted(claimed, key=lambda each: -each.updated_at)
    reports = *(job.offer for job in run.external_jobs), *(each.assignment for each in latest_first)
    return next((each.activity for each in reports if each and each.activity), "")


def _round(renderer: Renderer, run: Run, current: Round) -> str:
    stage = renderer.title_of(run.plan.stage(current.stage))
    asked = {
        "gate": renderer.t("Needs approval of {stage}", stage=stage),
        "hold": renderer.t("Needs approval of the diff before it is pushed"),
        "disclose": renderer.t("Needs approval to make the work public"),
        "unproven": renderer.t("Needs a decision on the linters' findings")
        if current.fault and current.fault.in_checks
        else renderer.t("Needs a decision, because the fix is not proven"),
        "question": renderer.t("Needs answers to questions from {stage}", stage=stage),
        "human": renderer.t("Needs a person to do {stage}", stage=stage),
    }[current.kind]
    if current.approvers.count == 1:
        return asked
    return renderer.t(
        "{asked} ({given} of {needed})",
        asked=asked,
        given=len(current.approved),
        needed=current.approvers.count,
    )


def _external(renderer: Renderer, run: Run, job: Job) -> str:
    stage = renderer.title_of(run.seen_by(job).stage)
    if job.holder:
        return renderer.t("{person} is doing {stage} in an editor", person=job.holder, stage=stage)
    return renderer.t("Waiting for an editor to take {stage}", stage=stage)


def _stop(renderer: Renderer, run: Run, stop: Stop) -> str:
    if stop.target:
        return renderer.t("Stopped: the pull request's base was changed")
    if stop.until:
        return renderer.t("Paused, and will go on by itself")
    if is_at_cap(run):
        return renderer.t("Stopped at the highest budget that is allowed")
    if stop.at_limit:
        return renderer.t("Stopped at a limit, and can be resumed")
    if stage := run.plan.find(stop.stage):
        return renderer.t("Stopped in {stage}, and can be resumed", stage=renderer.title_of(stage))
    return renderer.t("Stopped while setting up, and can be resumed")


def _ending(renderer: Renderer, run: Run) -> str:
    match run.ending:
        case "done" | "merged":
            if run.branch.handed_over:
                return renderer.t("The change was handed over")
            return renderer.t("Answered") if run.plan.answers else renderer.t("Ended with nothing to merge")
        case "cancelled" if run.ended_by:
            return renderer.t("Cancelled by {person}", person=run.ended_by)
        case "cancelled":
            return renderer.t("Cancelled")
        case "closed":
            return renderer.t("Its issue or pull request was closed")
        case "expired":
            return renderer.t("Nobody answered in time")
        case "not-reproduced":
            return renderer.t("Could not reproduce the bug")
        case "not-proven":
            return renderer.t("Ended without a proven fix")
        case "unanswered":
            return renderer.t("Could not answer")
        case "needs-changes":
            return renderer.t("Changes are needed")
    return renderer.t("Could not start")
