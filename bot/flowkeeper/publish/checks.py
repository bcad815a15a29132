"""A stage as a check run."""

from typing import Literal

from pydantic import BaseModel

from flowkeeper.definitions.flow import Stage
from flowkeeper.engine.faults import MAX_CASES_SHOWN
from flowkeeper.engine.run import Run
from flowkeeper.github.models import OWN_CHECKS
from flowkeeper.publish import wording
from flowkeeper.publish.phrases import phrases
from flowkeeper.publish.standing import StageStatus, ran_nothing, stage_status
from flowkeeper.publish.view import View
from flowkeeper.text.secrets import redact

CONCLUSIONS = {
    "waiting": "action_required",
    "done": "success",
    "proven": "success",
    "not-proven": "neutral",
    "failed": "failure",
    "fell-short": "failure",
    "skipped": "skipped",
    "cancelled": "cancelled",
    "superseded": "neutral",
    "nothing-ran": "neutral",
}


class Button(BaseModel):
    label: str
    description: str
    identifier: str


class Annotation(BaseModel):
    path: str
    start_line: int
    end_line: int
    annotation_level: Literal["failure"] = "failure"
    message: str


class Output(BaseModel):
    title: str
    summary: str
    text: str | None = None
    annotations: list[Annotation] | None = None


class Check(BaseModel):
    status: Literal["queued", "in_progress", "completed"]
    conclusion: str | None
    output: Output
    actions: list[Button] = []
    details_url: str | None = None


def check_name(stage: Stage) -> str:
    return OWN_CHECKS + stage.id


def commit_for_checks(run: Run) -> str | None:
    if run.is_embargoed:
        return None
    if run.branch.pull:
        return run.branch.head
    # An issue's commit is its branch's head. Only programs' results belong there, not an agent's opinions.
    is_about_commit = run.charter.subject.kind == "fork" or not any(each.agent for each in run.plan.stages)
    return run.charter.base.commit if is_about_commit and not run.plan.changes_code else None


def check_for(view: View, stage: Stage) -> Check:
    run = view.run
    status = stage_status(run, stage)
    key = _key(run, stage, status)
    title = view.render("checks", "title", key)
    summary = view.render("checks", "summary", stage, status) or title
    if (job_url := run.stages[stage.id].url) and job_url not in summary:
        # First, where no cut can take it.
        summary = wording.body(f"{view.render('status', 'job_at', job_url)}\n\n{summary}", view.secrets)
    output = Output(
        title=title,
        summary=summary,
        text=view.render("checks", "text", stage) or None,
        annotations=_annotations(view, stage) if status in ("waiting", "failed") else None,
    )
    return Check(
        status="completed" if key in CONCLUSIONS else "queued" if key == "pending" else "in_progress",
        conclusion=CONCLUSIONS.get(key),
        output=output,
        actions=_buttons(run) if stage.id == run.current else [],
        details_url=view.links.stage(stage.id) or job_url,
    )


def superseded(view: View) -> Check:
    title = view.render("checks", "title", "superseded")
    return Check(
        status="completed", conclusion=CONCLUSIONS["superseded"], output=Output(title=title, summary=title)
    )


def _key(run: Run, stage: Stage, status: StageStatus) -> str:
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


def _annotations(view: View, stage: Stage) -> list[Annotation] | None:
    state = view.run.stages[stage.id]
    failure = state.shortfall or state.failure
    cases = [*failure.cases, *(failure.also.cases if failure.also else [])] if failure else []
    return [
        Annotation(
            path=case.file,
            start_line=case.line or 1,
            end_line=case.line or 1,
            message=redact(case.message, view.secrets)[:4000] or case.outcome,
        )
        for case in cases[:MAX_CASES_SHOWN]
        if case.file and case.outcome != "passed"
    ] or None


def _buttons(run: Run) -> list[Button]:
    if not run.needs_person:
        return []
    # A button names the round that it was made for, so an old one can't answer a new question.
    this, t = run.rounds_made, phrases(run.charter.config.language).t

    def button(command: str, label: str, description: str) -> Button:
        return Button(label=label, description=description, identifier=f"{command}:{this}")

    cancel = button("cancel", t("Cancel"), t("End this run"))
    retry = button("retry", t("Retry"), t("Run this stage again"))
    resume = button("resume", t("Resume"), t("Go on from where it stopped"))
    if run.round is None:
        return [resume, retry, cancel] if run.stop else [cancel]
    if run.round.kind == "gate":
        return [button("approve", t("Approve"), t("Approve this version")), retry, cancel]
    if run.round.kind == "human":
        return [button("approve", t("Done"), t("This stage is done")), cancel]
    if run.round.kind == "unproven":
        return [button("approve", t("Go on unproven"), t("Go on without proof")), resume, cancel]
    return [cancel]
