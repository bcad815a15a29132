"""Which function carries out each step that checks a promise."""

from flowkeeper.definitions.flow import SURVEY_STEPS, BuiltinStep, Stage
from flowkeeper.engine.checks import findings, mutations, pins, rubric, scripts, surveys, timing
from flowkeeper.engine.run import Run

_ALWAYS_DUE: tuple[BuiltinStep, ...] = ("pinned", "can-fail", "benchmark")


def check(run: Run, stage: Stage, step: BuiltinStep, *, informs: bool = False) -> None:
    """With `informs`, an agent is about to be given what the tools found, so nothing fails yet."""
    match step:
        case "lint" | "audit" | "scan":
            (surveys.look if informs else surveys.judge)(run, stage, step)
        case "passes-before":
            pins.passes_before(run)
            if run.plan.naming("benchmark"):
                timing.baseline(run)
        case "pinned":
            pins.pinned(run)
        case "benchmark":
            timing.benchmark(run)
        case "can-fail":
            mutations.can_fail(run, stage)
        case "rerun":
            scripts.rerun(run, stage)
        case "findings":
            findings.locate(run, stage)
        case "rubric":
            rubric.score(run, stage)


def hold_at_hand_over(run: Run) -> None:
    """A later stage, or a person's push, may have changed the tree since each was checked."""
    for stage in run.plan.stages:
        is_judged = run.stages[stage.id].status in ("passed", "running") and not stage.continue_on_fail
        due: list[BuiltinStep] = [step for step in _ALWAYS_DUE if step in stage.steps]
        if is_judged:
            due += [step for step in SURVEY_STEPS if step in (stage.post if stage.agent else stage.steps)]
        for step in due:
            check(run, stage, step)
