"""What a run can wait for. While it waits it holds no thread and no workspace."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from flowkeeper.definitions.people import Approvers
from flowkeeper.engine.check_failures import CheckFailure
from flowkeeper.engine.data import Data
from flowkeeper.engine.events import Approve, RoundPosted
from flowkeeper.engine.protocol import JobError

BUDGET_CAUSES = ("cost", "daily-cost", "tokens", "calls", "time")
RoundKind = Literal["gate", "hold", "unproven", "question", "human", "disclose"]
# Why the last gate asks although the hold was approved: what has changed, or that CI has not passed.
AskedAgain = Literal["code", "revised", "ci"]


class Round(BaseModel):
    """One question to a writer about one stage, one tree and one artifact."""

    kind: RoundKind
    number: int
    stage: str
    tree: str
    # The pull request's head, where a review can answer.
    commit: str | None = None
    # False where a review would also approve merging code that the round isn't about.
    invites_review: bool = False
    fault: CheckFailure | None = None
    # The pull request's, where a hold shows it and says that its approval answers the last gate too.
    description: str | None = None
    asked_again: AskedAgain | None = None
    who: list[str]
    posted: RoundPosted | None = None
    # Approvals that can't be judged until the round's time and the branch's head are known.
    undecided: list[Approve] = []
    approvers: Approvers = Approvers()
    # Valid approvals, while more are needed.
    approved: list[Approve] = []
    reminded: bool = False


class Stop(Data):
    """Work has stopped and is kept. One of `problem`, `fault` and `target` says why."""

    kind: Literal["stop"] = "stop"
    stage: str | None
    problem: JobError | None = None
    fault: CheckFailure | None = None
    # The branch that someone pointed the pull request at.
    target: str | None = None
    who: list[str]
    # When the run goes on by itself.
    until: datetime | None = None

    @property
    def at_limit(self) -> bool:
        return self.problem is not None and self.problem.cause in BUDGET_CAUSES

    @property
    def is_failure(self) -> bool:
        return not (self.at_limit or self.target or self.until)


class CiWait(Data):
    kind: Literal["ci"] = "ci"
    # Empty while no check has appeared.
    pending: list[str]
    # When to look again, if no webhook comes first.
    until: datetime


Wait = Annotated[Round | Stop | CiWait, Field(discriminator="kind")]
