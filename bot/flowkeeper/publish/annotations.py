"""The lines that a stage's check run marks."""

from typing import Literal

from pydantic import BaseModel

from flowkeeper.definitions.flow import Stage
from flowkeeper.engine.check_failures import CheckFailure
from flowkeeper.engine.proof.evidence import Proof
from flowkeeper.publish.i18n import phrases
from flowkeeper.publish.status import is_false_fix, stage_status
from flowkeeper.publish.view import View
from flowkeeper.text.secrets import redact

Level = Literal["warning", "failure"]
# GitHub takes this many in one request.
MAX_ANNOTATIONS = 50


class Annotation(BaseModel):
    path: str
    start_line: int
    end_line: int
    annotation_level: Level = "failure"
    message: str


def annotations_for(view: View, stage: Stage) -> list[Annotation]:
    run, found = view.run, []
    state, status, proof = run.stages[stage.id], stage_status(run, stage), run.current_proof
    if run.plan.judges_change:
        if proof and run.ending:
            level: Level = "failure" if is_false_fix(run) else "warning"
            found = _at_fault(view, proof.fault, level) + _unneeded(view, proof)
    elif status in ("waiting", "failed"):
        found = _at_fault(view, state.shortfall or state.failure, "failure")
    # The lines are those of the work, so the commit that is checked must hold it.
    elif proof and status == "done" and stage == run.plan.verifier and run.branch.tree == run.trees.work.tree:
        found = _unneeded(view, proof)
    return found[:MAX_ANNOTATIONS]


def _at_fault(view: View, fault: CheckFailure | None, level: Level) -> list[Annotation]:
    cases = [*fault.cases, *(fault.also.cases if fault.also else [])] if fault else []
    return [
        _at(case.file, case.line or 1, level, redact(case.message, view.secrets)[:4000] or case.outcome)
        for case in cases
        if case.file and case.outcome != "passed"
    ]


def _unneeded(view: View, proof: Proof) -> list[Annotation]:
    said = phrases(view.language).t("The tests that prove the change also pass without this part of it.")
    places = (place.rpartition(":") for place in proof.unneeded)
    return [_at(path, int(line), "warning", said) for path, _, line in places]


def _at(path: str, line: int, level: Level, message: str) -> Annotation:
    return Annotation(path=path, start_line=line, end_line=line, annotation_level=level, message=message)
