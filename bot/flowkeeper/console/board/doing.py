"""One line on what a run is doing or waits for, or how it ended."""

from collections.abc import Sequence

from flowkeeper.console.rendering import Look
from flowkeeper.definitions.flow import Stage
from flowkeeper.engine.jobs import Job
from flowkeeper.engine.run import Run
from flowkeeper.engine.waits import Round, Stop
from flowkeeper.publish.filters import Worded
from flowkeeper.publish.i18n import phrases
from flowkeeper.store.claims import StoredClaim


def stage_title(look: Look, stage: Stage) -> str:
    return Worded(phrases(look.language)).title_of(stage)


def doing(look: Look, run: Run, place: int | None, claimed: Sequence[StoredClaim]) -> str:
    if run.ending:
        return _ending(look, run)
    if run.round:
        return _round(look, run, run.round)
    if run.stop:
        return _stop(look, run, run.stop)
    if run.access_loss:
        return look.t("Paused until the App can reach the repository")
    if run.ci_wait:
        return look.t("Waiting for the repository's CI")
    if place:
        return look.t("Number {place} in the queue", place=place)
    if run.external_jobs:
        return _external(look, run, (run.unclaimed or run.external_jobs)[0])
    if not claimed and any(job.runs_on == "actions" for job in run.jobs.values()):
        return look.t("Waiting for a runner in GitHub Actions")
    if run.running:
        return look.t(
            "Working on {stages}", stages=" + ".join(stage_title(look, each) for each in run.running)
        )
    return look.t("Setting up")


def detail(look: Look, run: Run, claimed: Sequence[StoredClaim]) -> str:
    """Agents' and programs' own words, which could give away a finding that is not yet disclosed."""
    if run.ending or run.is_embargoed:
        return ""
    if run.stop:
        return look.translated(run.stop.problem.message) if run.stop.problem else ""
    if run.ci_wait:
        return ", ".join(run.ci_wait.pending)
    latest_first = sorted(claimed, key=lambda each: -each.updated_at)
    reports = *(job.offer for job in run.external_jobs), *(each.assignment for each in latest_first)
    return next((each.activity for each in reports if each and each.activity), "")


def _round(look: Look, run: Run, current: Round) -> str:
    stage = stage_title(look, run.plan.stage(current.stage))
    asked = {
        "gate": look.t("Needs approval of {stage}", stage=stage),
        "hold": look.t("Needs approval of the diff before it is pushed"),
        "disclose": look.t("Needs approval to make the work public"),
        "unproven": look.t("Needs a decision on the linters' findings")
        if current.fault and current.fault.in_checks
        else look.t("Needs a decision on going on without proof"),
        "question": look.t("Needs answers to questions from {stage}", stage=stage),
        "human": look.t("Needs a person to do {stage}", stage=stage),
    }[current.kind]
    if current.approvers.count == 1:
        return asked
    return look.t(
        "{asked} ({given} of {needed})",
        asked=asked,
        given=len(current.approved),
        needed=current.approvers.count,
    )


def _external(look: Look, run: Run, job: Job) -> str:
    stage = stage_title(look, run.seen_by(job).stage)
    if job.holder:
        return look.t("{person} is doing {stage} in an editor", person=job.holder, stage=stage)
    return look.t("Waiting for an editor to take {stage}", stage=stage)


def _stop(look: Look, run: Run, stop: Stop) -> str:
    if stop.target:
        return look.t("Stopped: the pull request's base was changed")
    if stop.until:
        return look.t("Paused, and will go on by itself")
    if stop.at_limit:
        return look.t("Stopped at a limit, and can be resumed")
    if stage := run.plan.find(stop.stage):
        return look.t("Stopped in {stage}, and can be resumed", stage=stage_title(look, stage))
    return look.t("Stopped while setting up, and can be resumed")


def _ending(look: Look, run: Run) -> str:
    match run.ending:
        case "done" | "merged":
            if run.branch.handed_over:
                return look.t("The change was handed over")
            return look.t("Ended with nothing to merge")
        case "cancelled" if run.ended_by:
            return look.t("Cancelled by {person}", person=run.ended_by)
        case "cancelled":
            return look.t("Cancelled")
        case "closed":
            return look.t("Its issue or pull request was closed")
        case "expired":
            return look.t("Nobody answered in time")
        case "not-reproduced":
            return look.t("Could not reproduce the bug")
        case "not-proven":
            return look.t("Ended without a proven fix")
        case "needs-changes":
            return look.t("Changes are needed")
    return look.t("Could not start")
