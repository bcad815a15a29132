"""The work that the engine asks for, and the outcomes that it gets back."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from flowkeeper.definitions.format import RunsOn
from flowkeeper.engine.protocol import CommandReport, Data, Problem, Snapshot, SuiteReport, Usage
from flowkeeper.engine.trees import Accepted, Adoption, Comparison, Trees


class AgentWork(Data):
    kind: Literal["agent"] = "agent"
    # The stage's own work, or the critic on its `done` criteria or at its gate.
    purpose: Literal["stage", "criteria", "gate"]
    on: Snapshot


class SuiteWork(Data):
    kind: Literal["suite"] = "suite"
    on: Snapshot
    files: list[str] = []


class CommandWork(Data):
    kind: Literal["command"] = "command"
    purpose: Literal["checks", "context", "step"]
    on: Snapshot
    commands: list[str]


class CompareWork(Data):
    kind: Literal["compare"] = "compare"
    trees: Trees


class DiffWork(Data):
    kind: Literal["diff"] = "diff"
    since: str
    to: Snapshot


class PushWork(Data):
    """Dismiss, push, open the pull request, dismiss again and, at hand-over, mark it ready."""

    kind: Literal["push"] = "push"
    work: Snapshot
    documents: dict[str, str]
    expected: str | None
    hand_over: bool = False


class AdoptWork(Data):
    kind: Literal["adopt"] = "adopt"


class SweepWork(Data):
    """Dismiss the approvals that must not count toward merging."""

    kind: Literal["sweep"] = "sweep"


class CiWork(Data):
    kind: Literal["ci"] = "ci"
    commit: str
    # Whether a check that fails on the base too is let off.
    excuse_base: bool
    # Workflow runs that have had their one re-run.
    rerun: list[int]


RunnerWork = AgentWork | SuiteWork | CommandWork
Work = RunnerWork | CompareWork | DiffWork | PushWork | AdoptWork | SweepWork | CiWork


class Job(Data):
    key: str
    stage: str | None
    created_at: datetime
    runs_on: RunsOn
    # How many of the run's notes there were then.
    notes: int
    work: Annotated[Work, Field(discriminator="kind")]


class Need(Exception):
    """Raised by a step that can't be decided yet. It is tried again once this work is done."""

    def __init__(self, work: Work) -> None:
        self.work = work


class Answered(Data):
    artifact: str = ""
    model: str = ""
    usage: Usage = Usage()
    problem: Problem | None = None
    # How many notes reached the agent while it worked.
    notes_heard: int = 0
    change: Accepted | None = None
    # For a change to the new tests: the work with that change merged in.
    merged: Snapshot | None = None
    # Why policy refused the whole change.
    refusal: str = ""


class Ran(Data):
    reports: list[CommandReport]


class Diffed(Data):
    patch: str


class Swept(Data):
    # Reviewers whose approval could not be dismissed.
    standing: list[str] = []


class Pushed(Swept):
    branch: str
    head: str
    pull: int | None = None
    # The push landed, but what follows it did not finish.
    problem: Problem | None = None


class Blocked(Swept):
    """Nothing was pushed: an approval stands, or the branch refused."""

    refusal: str = ""


class CiSeen(Data):
    """Checks and statuses by name, ours left out."""

    passed: list[str] = []
    pending: list[str] = []
    failed: list[str] = []
    failing_on_base: list[str] = []
    log: str = ""
    rerun: list[int] = []
    # Whether the repository shows any sign of having CI.
    expected: bool = False


class Moved(Data):
    """Nothing was pushed: the branch is not where the run left it."""


class Unmoved(Data):
    """There was no push to adopt after all."""


Outcome = (
    Problem | Answered | SuiteReport | Ran | Comparison | Diffed | Swept | Moved | Unmoved | Adoption
    | CiSeen
)  # fmt: skip
