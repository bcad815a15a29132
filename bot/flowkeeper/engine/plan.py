"""Questions about a run's flow that its progress doesn't change."""

from dataclasses import dataclass
from typing import Literal, get_args

from flowkeeper.definitions.flow import BuiltinStep, RunStep, Stage
from flowkeeper.definitions.format import GateMode, RunsOn, Tier, Writes
from flowkeeper.engine.charter import Charter
from flowkeeper.engine.jobs import CommandWork, RunnerWork, SuiteWork, Work


@dataclass(frozen=True)
class Step:
    action: BuiltinStep | RunStep | Literal["agent", "criteria", "gate"]
    phase: Literal["pre", "work", "post", "done", "gate"]


@dataclass(frozen=True)
class Plan:
    charter: Charter

    @property
    def stages(self) -> list[Stage]:
        flow, size = self.charter.flow, self.charter.options.size
        left_out = flow.sizes[size].skip if size else []
        return [stage for stage in flow.stages if stage.id not in left_out]

    def stage(self, stage_id: str) -> Stage:
        return next(stage for stage in self.charter.flow.stages if stage.id == stage_id)

    def find(self, stage_id: str | None) -> Stage | None:
        return next((stage for stage in self.stages if stage.id == stage_id), None)

    def later(self, stage: Stage) -> list[Stage]:
        stages = self.stages
        return stages[stages.index(stage) + 1 :]

    def after(self, stage: Stage | None) -> Stage | None:
        """The stage that follows this one when it passes; with None, the first."""
        if stage and (named := self.find(stage.next)):
            return named
        if stage and stage.run_only_when_jumped_to and (judge := self._judge_of(stage)):
            return judge
        rest = self.later(stage) if stage else self.stages
        return next((each for each in rest if not each.run_only_when_jumped_to), None)

    def _judge_of(self, repair: Stage) -> Stage | None:
        """A stage that only failures lead to goes back to the one that failed."""
        if any(stage.next == repair.id for stage in self.stages):
            return None
        return next((stage for stage in self.stages if stage.on_fail == repair.id != stage.id), None)

    def steps(self, stage: Stage) -> list[Step]:
        return [
            *(Step(action, "pre") for action in stage.pre),
            *([Step("agent", "work")] if stage.agent else []),
            *(Step(action, "post") for action in stage.post),
            *(Step(action, "done") for action in stage.done if isinstance(action, RunStep)),
            *([Step("criteria", "done")] if self.criteria(stage) else []),
            Step("gate", "gate"),
        ]

    def criteria(self, stage: Stage) -> list[str]:
        return [criterion for criterion in stage.done if isinstance(criterion, str)]

    def writes(self, stage: Stage) -> Writes:
        if stage.agent is None:
            return "none"
        return stage.writes or self.charter.roles[stage.agent].writes

    def writers(self) -> list[Stage]:
        return [stage for stage in self.stages if self.writes(stage) != "none"]

    def naming(self, action: BuiltinStep) -> Stage | None:
        return next((stage for stage in self.stages if action in (*stage.pre, *stage.post)), None)

    @property
    def changes_code(self) -> bool:
        return bool(self.writers())

    @property
    def reviews(self) -> bool:
        """Such a flow judges a change that is already there."""
        return not self.changes_code and any(stage.agent == "reviewer" for stage in self.stages)

    @property
    def proves(self) -> bool:
        return self.naming("proof") is not None

    @property
    def verifier(self) -> Stage | None:
        return self.naming("proof") or self.naming("checks")

    def reproduces(self, stage: Stage) -> bool:
        """Such a stage works on the base with the new tests, where they must fail."""
        return self.writes(stage) == "tests" and (self.proves or "fails-before" in stage.post)

    def hands_over(self, stage: Stage) -> bool:
        return self.changes_code and self.after(stage) is None

    def gate(self, stage: Stage) -> GateMode:
        fallback = self.charter.config.gate_mode or self.charter.flow.default_gate
        if stage.gate == "default":
            return self.charter.options.gates or fallback or "review"
        own = stage.gate or fallback or "auto"
        return own if own == "auto" else self.charter.options.gates or own

    def runs_on(self, stage: Stage | None, work: Work) -> RunsOn:
        if not isinstance(work, RunnerWork) or not self.uses_actions:
            return "host"
        # Test results are compared with each other, so they all come from the same kind of machine.
        if isinstance(work, SuiteWork) or (isinstance(work, CommandWork) and work.purpose == "checks"):
            stage = self.verifier
        return (stage and stage.runs_on) or self.charter.config.runs_on

    @property
    def uses_actions(self) -> bool:
        """With no server there is nobody to dispatch a workflow, and everything runs where it is."""
        places = {self.charter.config.runs_on, *(stage.runs_on for stage in self.stages)}
        return "actions" in places and self.charter.subject.installation != 0

    def artifact(self, stage: Stage) -> str:
        return stage.artifact or f"{stage.id}.md"

    def knows_model(self, name: str | None) -> bool:
        return name in (*get_args(Tier), *self.charter.model_names)

    def model(self, stage: Stage) -> str:
        named = stage.model if self.knows_model(stage.model) else None
        return self.charter.options.speed or named or self.charter.roles[stage.agent or "critic"].model

    def verdicts(self, stage: Stage) -> tuple[str, str] | None:
        """The passing and the failing word, for a stage whose agent judges."""
        if stage.agent == "critic":
            return "APPROVE", "REVISE"
        asked = self.charter.roles[stage.agent].instructions + stage.prompt if stage.agent else ""
        return ("PASS", "FAIL") if stage.agent == "tester" or "VERDICT: PASS" in asked else None
