"""The flow format."""

from typing import Literal

from pydantic import Field

from flowkeeper.definitions.format import Effort, Format, GateMode, Writes

BuiltinStep = Literal["context", "checks", "fails-before", "proof"]


class RunStep(Format):
    run: str


class Size(Format):
    skip: list[str] = []


class Stage(Format):
    id: str
    title: str = ""
    title_ar: str = ""
    agent: str | None = None
    model: str | None = None
    effort: Effort | None = None
    prompt: str = ""
    pre: list[BuiltinStep | RunStep] = []
    post: list[BuiltinStep | RunStep] = []
    artifact: str | None = None
    done: list[str | RunStep] = []
    gate: GateMode | Literal["default"] | None = None
    gate_question: str = ""
    gate_question_ar: str = ""
    on_fail: str | None = None
    max_loops: int = Field(3, ge=1, le=5)
    next: str | None = None
    run_only_when_jumped_to: bool = False
    parallel: str | None = None
    writes: Writes | None = None
    publish: Literal["comment", "check"] = "check"
    network: Literal["none", "setup"] = "none"
    skippable: bool = False


class Flow(Format):
    name: str
    title: str = ""
    title_ar: str = ""
    description: str = ""
    default_gate: GateMode | None = None
    providers: list[str] = []
    sizes: dict[str, Size] = {}
    stages: list[Stage]
