"""A stage as a check run."""

from typing import Literal

from pydantic import BaseModel

from flowkeeper.definitions.flow import Stage
from flowkeeper.engine.run import Run
from flowkeeper.github.models import OWN_CHECKS
from flowkeeper.publish import wording
from flowkeeper.publish.annotations import Annotation, annotations_for
from flowkeeper.publish.i18n import phrases
from flowkeeper.publish.status import StageStatus, is_false_fix, ran_nothing, stage_status, stop_of
from flowkeeper.publish.view import View

CONCLUSIONS = {
    "waiting": "action_required",
    "done": "success",
    "proven": "success",
    "not-proven": "neutral",
    "false-fix": "failure",
    "not-judged": "neutral",
    "nothing-to-prove": "neutral",
    "failed": "failure",
    "fell-short": "failure",
    "skipped": "skipped",
    "cancelled": "cancelled",
    "superseded": "neutral",
    "nothing-ran": "neutral",
}


class CheckButton(BaseModel):
    label: str
    description: str
    identifier: str


class CheckText(BaseModel):
    title: str
    summary: str
    text: str | None = None
    annotations: list[Annotation] | None = None


class Check(BaseModel):
    status: Literal["queued", "in_progress", "completed"]
    conclusion: str | None
    output: CheckText
    actions: list[CheckButton] = []
    details_url: str | None = None


def check_name(stage: Stage) -> str:
    return OWN_CHECKS + stage.id


def commit_for_checks(run: Run) -> str | None:
    if run.is_embargoed:
        return None
    if run.branch.pull:
        return run.branch.head
    # An issue's commit is its branch's head. Only programs' results belong there, not an agent's opinions.
    is_about_commit = run.spec.subject.kind == "fork" or not any(each.agent for each in run.plan.stages)
    return run.spec.base.commit if is_about_commit and not run.plan.changes_code else None


def check_for(view: View, stage: Stage) -> Check:
    run = view.run
    status = stage_status(run, stage)
    key = _key(run, stage, status)
    title = view.render("checks", "title", key)
    summary = view.render("checks", "summary", stage, status) or title
    if (job_url := run.stages[stage.id].url) and job_url not in summary:
        # First, where no cut can take it.
        summary = wording.body(f"{view.render('status', 'job_at', job_url)}\n\n{summary}", view.secrets)
    output = CheckText(
        title=title,
        summary=summary,
        text=view.render("checks", "text", stage) or None,
        annotations=annotations_for(view, stage) or None,
    )
    return Check(
        status="completed" if key in CONCLUSIONS else "queued" if key == "pending" else "in_progress",
        conclusion=CONCLUSIONS.get(key),
        output=output,
        actions=_buttons(run) if stage.id == run.current or run.plan.judges_change else [],
        details_url=view.links.stage(stage.id) or job_url,
    )


def superseded(view: View) -> Check:
    title = view.render("checks", "title", "superseded")
    return Check(
        status="completed", conclusion=CONCLUSIONS["superseded"], output=CheckText(title=title, summary=title)
    )


def _key(run: Run, stage: Stage, status: StageStatus) -> str:
    if run.plan.judges_change:
        return _verdict_key(run)
    if ran_nothing(run, stage):
        return "nothing-ran"
    if status == "failed" and run.stages[stage.id].shortfall:
        return "fell-short"
    if status == "done" and stage == run.plan.verifier:
        # This check may be required for merging, so it passes only on the tree that passed.
        if run.branch.tree != run.trees.work.tree:
            return "cancelled" if run.ending else "unpushed"
        if run.plan.proves:
            return "proven" if run.proven else "not-proven"
    return "cancelled" if status == "pending" and run.ending else status


def _verdict_key(run: Run) -> str:
    if stop := stop_of(run):
        return "running" if stop.until else "not-judged"
    if run.ending == "done":
        return "proven" if run.proven else "nothing-to-prove"
    if run.ending == "not-proven":
        return "false-fix" if is_false_fix(run) else "not-proven"
    if run.ending:
        # Of all who can end a run, only the App is a bot.
        return "superseded" if (run.ended_by or "").endswith("[bot]") else "cancelled"
    return "running"


def _buttons(run: Run) -> list[CheckButton]:
    if not run.needs_person:
        return []
    # A button names the round that it was made for, so an old one can't answer a new question.
    this, t = run.rounds_made, phrases(run.spec.config.language).t

    def button(command: str, label: str, description: str) -> CheckButton:
        return CheckButton(label=label, description=description, identifier=f"{command}:{this}")

    cancel = button("cancel", t("Cancel"), t("End this run"))
    retry = button("retry", t("Retry"), t("Run this stage again"))
    resume = button("resume", t("Resume"), t("Go on from where it stopped"))
    if run.round is None:
        return [resume, retry, cancel] if run.stop else [cancel]
    if run.round.kind == "gate":
        return [button("approve", t("Approve"), t("Approve this version")), retry, cancel]
    if run.round.kind == "human":
        return [button("approve", t("Done"), t("This stage is done")), cancel]
    if run.round.fault and run.round.fault.name == "doubt-disputed":
        return [button("approve", t("Drop the tests"), t("Side with the debugger")), resume, cancel]
    if run.round.fault and run.round.fault.in_checks:
        return [button("approve", t("Go on"), t("Go on with these findings")), resume, cancel]
    if run.round.kind == "unproven":
        return [button("approve", t("Go on unproven"), t("Go on without proof")), resume, cancel]
    return [cancel]
