"""How far each stage and each subtask has come."""

from typing import Literal

from pydantic import BaseModel

from flowkeeper.definitions.subtasks import Subtask, Subtasks
from flowkeeper.engine.check_failures import CheckFailure
from flowkeeper.engine.data import Data, Sentence, Snapshot
from flowkeeper.engine.protocol import CommandReport

# As `stands_on`: whatever becomes of the work.
ANY_TREE = "*"
_BETWEEN_REPORTS = "\n\n---\n\n"


class Withheld(Data):
    """Changes to protected paths. They are offered once they have been linted."""

    patch: str
    source: str
    # The work without them, and with them.
    on: Snapshot
    proposed: Snapshot


class StageRun(BaseModel):
    status: Literal["pending", "running", "passed", "skipped"] = "pending"
    attempts: int = 0
    # An index into the plan's steps.
    step: int = 0
    loops: int = 0
    missed: bool = False
    # Whether an attempt that leaves the work as it is counts as a failure.
    change_due: bool = True
    critic_rounds: int = 0
    critic_approved: bool = False
    # Why this attempt is being made, and why the last one failed.
    feedback: CheckFailure | None = None
    failure: CheckFailure | None = None
    # The feedback for its next attempt, while an earlier stage is at work.
    next_feedback: CheckFailure | None = None
    findings: list[CommandReport] = []
    dropped: dict[str, Sentence] = {}
    # New files that git ignores. Only the agent is told of them.
    ignored: list[str] = []
    artifact: str = ""
    # The job that wrote the artifact.
    source: str = ""
    # The workflow run that last worked on the stage.
    url: str | None = None
    # What the agent is waiting to be told, and how often it has asked.
    questions: list[str] = []
    asked: int = 0
    # The failure that a stage with `continueOnFail` went on from.
    shortfall: CheckFailure | None = None
    withheld: Withheld | None = None
    # The tree with which a person's push did the stage, while that push is being verified.
    pushed_tree: str | None = None
    # The files that its agents have changed, and those of them that were new.
    changed: list[str] = []
    added: list[str] = []
    # What it has been sent back with since a person last asked for more work: see `attempt_key`.
    given: list[str] = []
    # The tree on which its answer still holds when the run comes by again. Only its programs then run.
    stands_on: str | None = None
    keeps_answer: bool = False
    # Its report from before a revision or a retry, which `artifact` starts with.
    earlier: str = ""

    @property
    def last_answer(self) -> str:
        return self.artifact.removeprefix(self.earlier + _BETWEEN_REPORTS) if self.earlier else self.artifact

    def take_answer(self, answer: str, source: str) -> None:
        if self.earlier.strip() in answer:
            # The agent gave the whole report again.
            self.earlier = ""
        self.artifact = self.earlier + _BETWEEN_REPORTS + answer if self.earlier else answer
        self.source = source


class Breakdown(BaseModel):
    """A plan's subtasks, and how far each has come."""

    plan: Subtasks
    states: dict[str, StageRun]
    joined: bool = False

    def subtask(self, name: str) -> Subtask:
        return next(each for each in self.plan.subtasks if each.id == name)


class UnmergedChange(Data):
    """A change that was made on `base` while the work moved on, and has yet to be merged."""

    stage: str
    subtask: str | None
    base: Snapshot
    change: Snapshot
