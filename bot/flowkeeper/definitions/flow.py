"""The flow format."""

from itertools import groupby
from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator, Field

from flowkeeper.definitions.errors import FieldError
from flowkeeper.definitions.format import (
    Command,
    DefaultGate,
    Effort,
    Format,
    OneOrMore,
    RunsOn,
    StageGate,
    Writes,
    shaped,
)
from flowkeeper.definitions.names import NAME, NAME_RULE, quoted, suggestion
from flowkeeper.definitions.people import Approvers
from flowkeeper.definitions.scopes import Scope
from flowkeeper.message import Message

MAX_STAGES = 50

SurveyStep = Literal["lint", "audit", "scan"]
BuiltinStep = Literal[
    "context", "checks", "fails-before", "proof", "ci", "lint", "audit", "scan", "passes-before", "pinned",
    "can-fail", "benchmark", "subtasks", "findings", "rubric", "rerun", "answer",
]  # fmt: skip
SURVEY_STEPS: tuple[SurveyStep, ...] = get_args(SurveyStep)
# Steps that say something about a change. They hold again at hand-over, and can't be skipped.
VERIFYING_STEPS = ("checks", "fails-before", "proof", "passes-before", "pinned", "can-fail", "benchmark")

_SCRIPTS = {"scripts/collect-context.mjs": "context", "scripts/run-checks.mjs": "checks"}


class RunStep(Format):
    run: Command


def _step(value: object) -> object:
    if not isinstance(value, str):
        return RunStep.model_validate(value)
    step = _SCRIPTS.get(value, value)
    if step not in get_args(BuiltinStep):
        raise FieldError(
            Message(
                "{value} is not a built-in step. {hint} For a command of your own, write `run: COMMAND`.",
                quoted(value),
                suggestion(value, get_args(BuiltinStep)),
            )
        )
    return step


def _criterion(value: object) -> object:
    if isinstance(value, str):
        return value
    if isinstance(value, RunStep) or (isinstance(value, dict) and "run" in value):
        return RunStep.model_validate(value)
    raise FieldError(
        Message("A criterion is a sentence or `run: COMMAND`. Put a sentence that has a colon in quotes.")
    )


_Step = BeforeValidator(_step, json_schema_input_type=BuiltinStep | Literal[*_SCRIPTS] | RunStep)
Steps = Annotated[list[Annotated[BuiltinStep | RunStep, _Step]], OneOrMore]
Criteria = Annotated[list[Annotated[str | RunStep, BeforeValidator(_criterion)]], OneOrMore]
StageId = Annotated[
    str,
    shaped(
        r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}",
        Message("a stage's id"),
        Message("up to 64 letters, digits, `-` and `_`"),
    ),
]
Artifact = Annotated[
    str,
    shaped(
        r"\w[\w. -]{0,63}",
        Message("an artifact"),
        Message("a short file name with no folder, such as `plan.md`"),
    ),
]


class Size(Format):
    skip: Annotated[list[str], OneOrMore] = []


class Stage(Format):
    id: StageId
    uses: str | None = None
    title: str = ""
    title_ar: str = ""
    agent: str | None = None
    model: str | None = None
    effort: Effort | None = None
    prompt: str = ""
    pre: Steps = []
    post: Steps = []
    artifact: Artifact | None = None
    done: Criteria = []
    gate: StageGate = None
    gate_question: str = ""
    gate_question_ar: str = ""
    on_fail: str | None = None
    max_loops: int = Field(3, ge=1, le=5)
    next: str | None = None
    run_only_when_jumped_to: bool = False
    parallel: str | None = None
    writes: Writes | None = None
    publish: Literal["comment", "check", "review"] = "check"
    network: Literal["none", "setup"] = "none"
    skippable: bool = False
    new_names: bool = False
    runs_on: RunsOn | None = None
    executor: str | None = None
    actor: Literal["agent", "human"] = "agent"
    approvers: Approvers = Approvers()
    scope: Scope = []
    subtasks: bool = False
    second_opinion: str | None = None
    continue_on_fail: bool = False
    restate: bool = False
    keep: Literal["plan", "note"] | None = None

    @property
    def steps(self) -> list[BuiltinStep | RunStep]:
        return [*self.pre, *self.post]


def _stage_count(stages: object) -> object:
    if stages is None or stages == []:
        raise FieldError(Message("`stages` is empty. Add a stage with an `id` and an `agent`."))
    if isinstance(stages, list) and len(stages) > MAX_STAGES:
        raise FieldError(
            Message(
                "A flow has at most {limit} stages, and this has {number}. Split it.", MAX_STAGES, len(stages)
            )
        )
    return stages


# The built-in flow that only proves.
PROVE = "prove"
# The flow that a mention starts.
ASK = "ask"
SizeName = Annotated[str, shaped(NAME, Message("a size's name"), NAME_RULE)]
# FlowForge takes these for any flow. One that the flow doesn't list leaves nothing out.
COMMON_SIZES = ("tiny", "small", "full", "auto")
_MayBeEmpty = BeforeValidator(lambda size: {} if size is None else size, json_schema_input_type=Size | None)


class Flow(Format):
    name: Annotated[str, shaped(NAME, Message("a flow's name"), NAME_RULE)]
    extends: str | None = None
    title: str = ""
    title_ar: str = ""
    description: str = ""
    default_task: str = ""
    default_gate: DefaultGate = None
    model: str | None = None
    effort: Effort | None = None
    reads: Literal["plan", "approved-plan"] | None = None
    disclosure: Literal["public", "confirm", "private"] = "public"
    providers: Annotated[list[str], OneOrMore] = []
    sizes: dict[SizeName, Annotated[Size, _MayBeEmpty]] = {}
    stages: Annotated[list[Stage], BeforeValidator(_stage_count)]
    # Where FlowForge's canvas drew each stage.
    ui: Annotated[None, BeforeValidator(lambda _: None, json_schema_input_type=dict)] = None

    def group_of(self, stage: Stage) -> list[Stage]:
        """The stage, and its neighbours of the same `parallel` group."""
        if not stage.parallel or stage.run_only_when_jumped_to:
            return [stage]
        in_order = (each for each in self.stages if not each.run_only_when_jumped_to)
        groups = (list(group) for _, group in groupby(in_order, lambda each: each.parallel))
        return next(group for group in groups if any(each.id == stage.id for each in group))

    @property
    def only_proves(self) -> bool:
        """`proof` is its one step, so the change to prove is one that is already there."""
        [stage, *others] = self.stages
        return stage.steps == ["proof"] and not (others or stage.agent or stage.actor == "human")

    @property
    def answers(self) -> bool:
        """Its run replies to a question, beside whatever else runs there."""
        return any("answer" in stage.post for stage in self.stages)

    @property
    def takes_depth(self) -> bool:
        return any("{DEPTH}" in stage.prompt for stage in self.stages)
