"""Tries an answer on the readers that will take it, while its agent can still correct it."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from flowkeeper.definitions.subtasks import Subtasks
from flowkeeper.engine.answers.parts import data_block, labelled, questions, split_replies
from flowkeeper.engine.answers.titles import MAX_TITLE, titled
from flowkeeper.engine.answers.verdicts import verdict
from flowkeeper.engine.check_failures import CheckFailure, Failed
from flowkeeper.engine.check_results import RUBRIC
from flowkeeper.engine.checks import findings, mutations, rubric, scripts
from flowkeeper.engine.jobs import AgentWork, Job
from flowkeeper.engine.protocol import AnswerShape
from flowkeeper.engine.results import may_ask
from flowkeeper.engine.run import Run


@dataclass(frozen=True)
class Flaw:
    # For a person. It completes "an answer that ...".
    summary: str
    # For the agent.
    detail: str
    # The run can go on with such an answer, so one reminder is enough.
    is_minor: bool = False


def shape_of(run: Run, job: Job, work: AgentWork) -> AnswerShape:
    if work.purpose != "stage":
        return AnswerShape(verdicts=("APPROVE", "REVISE"))
    if job.subtask:
        return AnswerShape()
    stage, plan = run.stage, run.plan
    due: list[str] = [step for step in stage.post if isinstance(step, str) and step in _CHECKS]
    if stage.agent == "shipper":
        due.append("title")
    if "passes-before" in stage.post and plan.naming("benchmark") and not run.spec.config.benchmark:
        due.append("benchmark-command")
    if run.state.earlier:
        # This answer is added to the earlier one, which has these.
        due = [part for part in due if part not in ("can-fail", "benchmark-command")]
    return AnswerShape(
        verdicts=plan.verdicts(stage),
        parts=due,
        always_read=stage.continue_on_fail,
        may_ask=may_ask(run, job),
    )


def flaw_in(answer: str, shape: AnswerShape) -> Flaw | None:
    """All that is wrong with it, so that one reply can mend it."""
    answer = split_replies(answer)[0]
    if shape.may_ask and questions(answer):
        return None
    if shape.verdicts and not shape.always_read and verdict(answer, shape.verdicts) is False:
        return None
    found = [_verdict(answer, shape.verdicts)] if shape.verdicts else []
    for part in shape.parts:
        try:
            found.append(_CHECKS[part](answer))
        except Failed as failed:
            found.append(_explained(failed.fault))
    flaws = [each for each in found if each]
    if not flaws:
        return None
    return Flaw(
        " and ".join(each.summary for each in flaws),
        "\n\n".join(each.detail for each in flaws),
        all(each.is_minor for each in flaws),
    )


def _verdict(answer: str, words: tuple[str, str]) -> Flaw | None:
    if verdict(answer, words) is not None:
        return None
    is_unclear = re.search(rf"(?i:verdict)\W|\b(?:{'|'.join(words)})\b", answer)
    cause = "has no sure verdict: one that is quoted, in a code block, hedged or contradicted doesn't count"
    return Flaw(
        "has no verdict",
        f"Your answer {cause if is_unclear else 'has no verdict'}. Close any code block, and end with"
        f" one line that is exactly `VERDICT: {words[0]}` or `VERDICT: {words[1]}`.",
    )


def _title(answer: str) -> Flaw | None:
    if titled(answer).title:
        return None
    detail = f"Your answer has no title. Begin with `# ` and the title, in under {MAX_TITLE} characters."
    return Flaw("has no title", detail, is_minor=True)


def _findings(answer: str) -> Flaw | None:
    if not (line := findings.unread(findings.listed(answer)[0])):
        return None
    detail = (
        f"This looks like a finding, but won't be read as one: {line[:200]!r}. Begin each finding as in"
        " - **Blocking** `path:12`: with the severity Blocking, Important or Optional."
    )
    return Flaw("has findings in another form", detail, is_minor=True)


def _subtasks(answer: str) -> Flaw | None:
    if data_block(answer, "subtasks", Subtasks) or not re.search(r"(?m)^subtasks:", answer):
        return None
    detail = "Your list of subtasks won't be read, because it isn't in a code block. Put it in one."
    return Flaw("has its subtasks outside a code block", detail, is_minor=True)


def _benchmark(answer: str) -> Flaw | None:
    if labelled(answer, "BENCHMARK"):
        return None
    return Flaw("names no benchmark", "Your answer has no line `BENCHMARK: <command>`.", is_minor=True)


def _explained(fault: CheckFailure) -> Flaw:
    if fault.name == "no-score":
        lines = ", ".join(f"`- {area}: N/{RUBRIC[area]}`" for area in fault.names)
        return Flaw(
            "lacks a score", f"These scores are missing or invalid. Give each on its own line: {lines}."
        )
    if fault.name == "no-script":
        detail = (
            "Give exactly one code block under `## Script`, and one with all it prints under `## Output`."
        )
        return Flaw("has no usable script", fault.log or detail)
    return Flaw(
        f"has no usable list of {fault.names[0]}", f"Your list of {fault.names[0]} was refused. {fault.log}"
    )


def _read_by(reader: Callable[[str], object]) -> Callable[[str], None]:
    def check(answer: str) -> None:
        reader(answer)

    return check


# Each gives a flaw, or raises Failed as its step would.
_CHECKS: dict[str, Callable[[str], Flaw | None]] = {
    "title": _title,
    "benchmark-command": _benchmark,
    "findings": _findings,
    "subtasks": _subtasks,
    "rubric": _read_by(rubric.points_in),
    "can-fail": _read_by(mutations.listed),
    "rerun": _read_by(scripts.script_and_output),
}
