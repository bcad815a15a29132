"""Where a run and its stages stand, in the terms that people see."""

import re
from collections.abc import Sequence
from typing import Literal

from flowkeeper.definitions.flow import Stage
from flowkeeper.engine.answers.titles import MAX_TITLE, titled
from flowkeeper.engine.run import Run
from flowkeeper.engine.waits import Stop
from flowkeeper.text.commit_style import typed
from flowkeeper.text.markdown import defuse_plain
from flowkeeper.text.secrets import redact

StageStatus = Literal["pending", "running", "waiting", "done", "failed", "skipped", "cancelled"]
_QUESTIONS = re.compile(r"^#+ *Questions for the reporter\W*?\n(.*?)(?=^#|\Z)", re.I | re.M | re.S)


def title_of(stage: Stage) -> str:
    return stage.title or stage.id


def stage_status(run: Run, stage: Stage) -> StageStatus:
    state = run.stages[stage.id]
    if ran_nothing(run, stage):
        return "skipped"
    if state.status == "passed":
        return "failed" if state.shortfall and not run.plan.is_audited(stage) else "done"
    if state.status != "running":
        return state.status
    if run.ending == "merged" and run.plan.hands_over(stage):
        return "done"
    if stage.id != run.current:
        return "cancelled" if run.ending else "running"
    if run.status == "failed":
        return "failed"
    return "cancelled" if run.ending else "waiting" if run.needs_person else "running"


def stop_of(run: Run) -> Stop | None:
    """What keeps the run from going on, or kept it from starting."""
    if run.ending in ("cannot-start", "unanswered"):
        return next(each.stop for each in reversed(run.notices) if each.kind == "ended")
    return run.stop


def standing_notice(run: Run) -> int | None:
    """The index of the notice that tells what the run waits for, or how it ended."""
    wait = run.round.kind if run.round else "stop" if run.stop else "external"
    # A posted review stands in for the notice of an ending.
    kinds = ["ended", "review"] if run.ending else [wait]
    return max((index for index, each in enumerate(run.notices) if each.kind in kinds), default=None)


def is_false_fix(run: Run) -> bool:
    """The one verdict on an existing change that fails a check or a step."""
    proof = run.current_proof
    return run.ending == "not-proven" and run.spec.claims_fix and proof is not None and proof.refuted


def ran_nothing(run: Run, stage: Stage) -> bool:
    """The stage is only a project's tools or tests, and passed for want of any."""
    state = run.stages[stage.id]
    if state.status != "passed" or state.shortfall or stage.agent or not stage.steps:
        return False
    checked, surveys = run.checked, run.check_results.surveys
    idle: set[str] = {kind for kind, found in surveys.items() if found.is_idle}
    if checked and not (checked.suite or checked.passed or checked.failing_on_base or checked.linted):
        idle.add("checks")
    return all(isinstance(step, str) and step in idle for step in stage.steps)


def subtask_status(run: Run, name: str) -> Literal["pending", "running", "done"]:
    if any(job.subtask == name for job in run.jobs.values()):
        return "running"
    return "done" if run.state_for(run.stage.id, name).status == "passed" else "pending"


def trees_in_view(run: Run) -> set[str]:
    """The work, alone and with each patch that is on offer."""
    return {run.proposed(stage).tree for stage in run.plan.stages} | {run.trees.work.tree}


def models_in(used: str) -> set[str]:
    """What a job reports may name a program, and each model that it fell back to."""
    return set(used.rpartition(" with ")[2].split(", ")) - {""}


def model_of(run: Run, stage_id: str) -> str:
    """The model that last did the stage, or one of its subtasks."""
    stage = run.plan.stage(stage_id)
    parts = run.breakdown.states.values() if run.breakdown and stage.subtasks else ()
    states = filter(None, (run.stages.get(stage_id), *parts))
    return next((run.spend[state.source].model for state in states if state.source in run.spend), "")


def description(run: Run, secrets: Sequence[str]) -> tuple[str, str]:
    """The change's title and description: the shipper's, or the task's title until there is one."""
    written = [run.stages[stage.id].artifact for stage in run.plan.stages if stage.agent == "shipper"]
    title, rest = titled(redact(written[-1] if written else "", secrets))
    title = title or redact(run.spec.subject.title, secrets)
    return defuse_plain(title[:MAX_TITLE]) or run.spec.flow.name, rest


def title(run: Run, secrets: Sequence[str]) -> str:
    """The description's, in the repository's convention."""
    written, convention = description(run, secrets)[0], run.spec.commit_convention
    if run.branch.verbatim or not convention.typed:
        return written
    return typed(written, _kind_of_change(run), lower_case=convention.lower_case)


def _kind_of_change(run: Run) -> str:
    if run.plan.proves:
        return "feat" if run.plan.allows_new_names else "fix"
    kinds = {"feature": "feat", "perf": "perf", "refactor": "refactor", "tests": "test", "fix-ci": "fix"}
    return "docs" if run.plan.only_documents else kinds.get(run.spec.flow.name, "chore")


def questions(artifact: str) -> str:
    found = _QUESTIONS.search(artifact)
    return found[1].strip() if found else ""


def models(run: Run) -> list[str]:
    return list(dict.fromkeys(spend.model for spend in run.spend.values() if spend.model))


def proof_verdict(run: Run) -> Literal["proven", "not-proven"] | None:
    """None until there is one, and for a flow without a proof."""
    if run.proven:
        return "proven"
    is_final = run.branch.handed_over or run.ending in ("not-proven", "not-reproduced")
    return "not-proven" if run.plan.proves and (run.current_proof or is_final) else None
