"""Questions about a run's flow that its progress doesn't change."""

from dataclasses import dataclass
from typing import Literal, get_args

from flowkeeper.definitions.flow import BuiltinStep, RunStep, Stage
from flowkeeper.definitions.format import GateMode, RunsOn, Tier, Writes
from flowkeeper.definitions.people import Approvers
from flowkeeper.engine.jobs import AgentWork, CommandWork, RunnerWork, SuiteWork, Work
from flowkeeper.engine.spec import RunSpec


@dataclass(frozen=True)
class Step:
    action: BuiltinStep | RunStep | Literal["agent", "human", "criteria", "gate"]
    phase: Literal["pre", "work", "post", "done", "gate"]


@dataclass(frozen=True)
class Plan:
    spec: RunSpec

    @property
    def stages(self) -> list[Stage]:
        flow, size = self.spec.flow, self.spec.options.size
        left_out = flow.sizes[size].skip if size in flow.sizes else []
        return [stage for stage in flow.stages if stage.id not in left_out]

    def stage(self, stage_id: str) -> Stage:
        return next(stage for stage in self.spec.flow.stages if stage.id == stage_id)

    def find(self, stage_id: str | None) -> Stage | None:
        return next((stage for stage in self.stages if stage.id == stage_id), None)

    def later(self, stage: Stage) -> list[Stage]:
        stages = self.stages
        return stages[stages.index(stage) + 1 :]

    def group(self, stage: Stage) -> list[Stage]:
        """The stages that run side by side with this one, itself among them. Hand-over runs alone."""
        if not stage.parallel or self.hands_over(stage):
            return [stage]
        neighbours = self.spec.flow.group_of(stage)
        return [each for each in neighbours if self.find(each.id) and not self.hands_over(each)]

    def after(self, stage: Stage | None) -> Stage | None:
        """The stage that follows this one when it passes; with None, the first."""
        if stage and (named := self.find(stage.next)):
            return named
        if stage and stage.run_only_when_jumped_to and (judge := self._judge_of(stage)):
            return judge
        rest = self.later(stage) if stage else self.stages
        return next((each for each in rest if not each.run_only_when_jumped_to), None)

    def way_from(self, stage: Stage) -> list[Stage]:
        """The stages that follow this one if each passes."""
        way = [stage]
        while (following := self.after(way[-1])) and following not in way:
            way.append(following)
        return way[1:]

    def _judge_of(self, repair: Stage) -> Stage | None:
        """A stage that only failures lead to goes back to the one that failed."""
        if any(stage.next == repair.id for stage in self.stages):
            return None
        return next((stage for stage in self.stages if stage.on_fail == repair.id != stage.id), None)

    def steps(self, stage: Stage) -> list[Step]:
        return [
            *(Step(action, "pre") for action in stage.pre),
            *([Step("agent", "work")] if stage.agent else []),
            *([Step("human", "work")] if stage.actor == "human" else []),
            *(Step(action, "post") for action in stage.post),
            *(Step(action, "done") for action in stage.done if isinstance(action, RunStep)),
            *([Step("criteria", "done")] if self.criteria(stage) else []),
            Step("gate", "gate"),
        ]

    def criteria(self, stage: Stage) -> list[str]:
        """Where built-in steps are a stage's whole work, they have judged it already."""
        has_work = stage.agent or stage.actor == "human" or any(isinstance(s, RunStep) for s in stage.steps)
        return [criterion for criterion in stage.done if isinstance(criterion, str) and has_work]

    def owes_change(self, stage: Stage) -> bool:
        """A stage may only prepare, if its role takes up the same document again later."""
        later = (each for each in self.later(stage) if each.artifact and not each.run_only_when_jumped_to)
        prepares = any((each.agent, each.artifact) == (stage.agent, stage.artifact) for each in later)
        return self.writes(stage) != "none" and not prepares

    @property
    def needs_task(self) -> bool:
        return not self.reviews and any(stage.agent for stage in self.stages)

    def writes(self, stage: Stage) -> Writes:
        if stage.agent is None:
            return stage.writes or "none" if stage.actor == "human" else "none"
        return stage.writes or self.spec.roles[stage.agent].writes

    def saves(self, stage: Stage) -> str | None:
        """The path at which the stage's artifact is committed."""
        return self.spec.plan_path if stage.keep == "plan" else None

    def writers(self) -> list[Stage]:
        return [stage for stage in self.stages if self.writes(stage) != "none" or self.saves(stage)]

    @property
    def only_plans(self) -> bool:
        return self.changes_code and all(map(self.saves, self.writers()))

    @property
    def only_documents(self) -> bool:
        """Nothing that a test could be about can be changed, so none is run."""
        scopes = (stage.scope or ["*"] for stage in self.writers() if not self.saves(stage))
        is_prose = all(
            path.endswith(".md") or path.startswith(".github/") for scope in scopes for path in scope
        )
        return self.changes_code and is_prose and self.verifier is None

    @property
    def writes_code(self) -> bool:
        return self.changes_code and not self.only_documents

    def naming(self, action: BuiltinStep) -> Stage | None:
        return next((stage for stage in self.stages if action in stage.steps), None)

    @property
    def changes_code(self) -> bool:
        return bool(self.writers())

    @property
    def reviews(self) -> bool:
        """Such a flow judges a change that is already there."""
        judges = any(stage.agent == "reviewer" or stage.publish == "review" for stage in self.stages)
        return not self.changes_code and (judges or self.spec.flow.name == "review")

    @property
    def follows_pull(self) -> bool:
        """Such a run posts findings on a pull request's change, and the next one builds on them."""
        spec = self.spec
        posts = any(stage.publish == "review" and "findings" in stage.post for stage in self.stages)
        is_on_pull = spec.subject.kind in ("pull", "fork") and spec.since is not None
        return posts and is_on_pull and not self.changes_code and spec.flow.disclosure == "public"

    @property
    def narrows(self) -> bool:
        """Whether the test command can run some files alone."""
        toolchain = self.spec.toolchain
        return "{TESTS}" in (toolchain.test or "") or bool(toolchain.projects or toolchain.suites)

    @property
    def proves(self) -> bool:
        return self.naming("proof") is not None

    @property
    def judges_change(self) -> bool:
        """Such a flow proves a change that is already there."""
        return self.proves and not self.changes_code

    @property
    def answers(self) -> bool:
        return self.spec.flow.answers

    @property
    def allows_new_names(self) -> bool:
        """The tests for a feature can only fail for want of it."""
        return any(stage.new_names for stage in self.stages)

    def adds_doubts(self, stage: Stage) -> bool:
        """The tester of a proof may add test files, unless its stage says what it writes."""
        proof = self.naming("proof")
        follows = proof is not None and self.changes_code and stage in (proof, *self.later(proof))
        return follows and stage.agent == "tester" and not stage.writes and self.writes(stage) == "none"

    @property
    def verifier(self) -> Stage | None:
        return self.naming("proof") or self.naming("checks")

    @property
    def shipper(self) -> Stage | None:
        return next((stage for stage in reversed(self.stages) if stage.agent == "shipper"), None)

    def reproduces(self, stage: Stage) -> bool:
        """Such a stage works on the base with the new tests, and later stages may not edit those."""
        runs_before = "fails-before" in stage.post or "passes-before" in stage.post
        return self.writes(stage) == "tests" and (self.proves or runs_before)

    def hands_over(self, stage: Stage) -> bool:
        return self.changes_code and self.after(stage) is None

    def approvers(self, stage: Stage) -> Approvers:
        """In a checkout there is one person, and no login."""
        if self.spec.mode == "local":
            return Approvers()
        return stage.approvers if stage.approvers.limits else self.spec.config.approvers

    def leaves_note(self, stage: Stage) -> bool:
        """Later runs are given it for as long as its comment stands."""
        return stage.keep == "note" and self.spec.has_server

    def gate(self, stage: Stage) -> GateMode:
        if self.answers:
            return "auto"
        if stage.approvers.limits and stage.actor == "agent":
            return "review"
        fallback, asked = (
            self.spec.config.gate_mode or self.spec.flow.default_gate,
            self.spec.options.gates,
        )
        if self.approvers(stage).limits and (fallback == "strict" or asked not in ("review", "strict")):
            asked = None
        if (asked or fallback) == "strict" and stage.agent:
            return "review"
        if stage.gate == "default":
            mode = asked or fallback or "review"
        else:
            own = stage.gate or (fallback if stage.actor == "agent" else None) or "auto"
            mode = own if own == "auto" else asked or own
        if mode == "balanced":
            return "ai" if self.after(stage) else "review"
        return "review" if mode == "strict" else mode

    def runs_on(self, stage: Stage | None, work: Work) -> RunsOn:
        if stage and self.is_external(stage) and isinstance(work, AgentWork) and work.purpose == "stage":
            return "external"
        if not isinstance(work, RunnerWork) or not self.uses_actions:
            return "host"
        if isinstance(work, CommandWork) and work.purpose == "context":
            return "host"
        # Test results are compared with each other, so they all come from the same kind of machine.
        if isinstance(work, SuiteWork) or work.purpose in ("checks", "linters", "setup"):
            stage = self.verifier
        own = stage.runs_on if stage else None
        return own if own and own != "external" else self.spec.config.runs_on

    def is_external(self, stage: Stage) -> bool:
        """With no server there is nowhere to claim a stage, and the usual agent does it."""
        return stage.runs_on == "external" and self.spec.has_server

    @property
    def uses_actions(self) -> bool:
        """With no server there is nobody to dispatch a workflow, and everything runs where it is."""
        places = {self.spec.config.runs_on, *(stage.runs_on for stage in self.stages)}
        # A public repository's workflow logs are public too.
        is_allowed = self.spec.has_server and not self.spec.is_confidential
        return "actions" in places and is_allowed

    def artifact(self, stage: Stage) -> str:
        return stage.artifact or f"{stage.id}.md"

    def knows_model(self, name: str | None) -> bool:
        return name in (*get_args(Tier), *self.spec.model_names)

    def model(self, stage: Stage) -> str:
        named = next(filter(self.knows_model, (stage.model, self.spec.flow.model)), None)
        return self.spec.options.speed or named or self.spec.roles[stage.agent or "critic"].model

    def is_audited(self, stage: Stage) -> bool:
        return any(each.second_opinion == stage.id for each in self.stages)

    def verdicts(self, stage: Stage) -> tuple[str, str] | None:
        """The passing and the failing word, for a stage whose agent judges."""
        if stage.agent == "critic":
            return "APPROVE", "REVISE"
        asked = self.spec.roles[stage.agent].instructions + stage.prompt if stage.agent else ""
        return ("PASS", "FAIL") if stage.agent == "tester" or "VERDICT: PASS" in asked else None
