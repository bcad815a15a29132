"""A run's whole state: one row."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel

from flowkeeper.definitions.flow import Stage
from flowkeeper.engine.charter import Charter
from flowkeeper.engine.events import JobProgress, Thread
from flowkeeper.engine.evidence import Checked, Ci, Evidence, Proof
from flowkeeper.engine.faults import Fault, FaultName
from flowkeeper.engine.jobs import Job, SweepWork, Work
from flowkeeper.engine.notices import Notice, NoticeKind
from flowkeeper.engine.plan import Plan, Step
from flowkeeper.engine.protocol import CommandReport, Data, Usage
from flowkeeper.engine.trees import Trees
from flowkeeper.engine.waits import CiWait, Round, Stop, Wait

Ending = Literal[
    "done", "merged", "cancelled", "closed", "not-reproduced", "not-proven", "cannot-start", "needs-changes"
]
RunStatus = Literal["running", "waiting", "failed", "cancelled", "done"]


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
    feedback: Fault | None = None
    failure: Fault | None = None
    findings: list[CommandReport] = []
    dropped: dict[str, str] = {}
    artifact: str = ""
    # The job that wrote the artifact.
    source: str = ""
    # The workflow run that last worked on the stage.
    url: str | None = None


class Branch(BaseModel):
    name: str
    # None until the branch exists; its first commit then goes on `parent`.
    head: str | None = None
    parent: str
    earlier: list[str] = []
    # The work that the head holds, and our documents beside it, by path.
    tree: str
    documents: dict[str, str] = {}
    pull: int | None = None
    # Whether the pull request is ours to open, describe, mark ready and close.
    own: bool
    handed_over: str | None = None
    # Someone may have pushed: look before going on.
    suspect: bool = False
    retargeted: str | None = None
    # Our earlier pull request, given up because an approval on it could not be dismissed.
    replaces: int | None = None
    # Reviewers whose undismissable approval keeps the pull request a draft.
    standing: list[str] = []


class Note(BaseModel):
    author: str
    text: str
    threads: list[Thread] = []
    # A request for changes that the run has yet to come back to.
    open_request: bool = False
    review: bool = False
    heard: bool = False
    heard_by_writer: bool = False


class Approval(Data):
    kind: Literal["gate", "hold", "unproven"]
    stage: str
    actor: str
    tree: str
    commit: str | None
    waives: FaultName | None = None


class Spend(Data):
    model: str
    usage: Usage


class Run(BaseModel):
    id: str
    charter: Charter
    # The time of the event being decided.
    now: datetime
    ending: Ending | None = None
    ended_by: str | None = None

    current: str | None = None
    stages: dict[str, StageRun]
    jobs: dict[str, Job] = {}
    waits: list[Wait] = []
    jobs_made: int = 0
    rounds_made: int = 0

    trees: Trees
    branch: Branch
    evidence: Evidence = Evidence()
    proof: Proof | None = None
    checked: Checked | None = None
    ci: Ci | None = None
    progress: JobProgress | None = None

    approvals: list[Approval] = []
    # The commit that each review named when it was made. GitHub may later point it at another.
    reviews: dict[int, str | None] = {}
    # When to try again after a sweep that failed.
    sweep_at: datetime | None = None
    # The cause of the stop that the run is trying to get past by itself, which has been said once.
    retrying: str | None = None
    retries: int = 0
    notes: list[Note] = []
    replies: dict[int, str] = {}
    notices: list[Notice] = []
    seen: list[str] = []
    spend: dict[str, Spend] = {}
    budgets: int = 1

    @property
    def plan(self) -> Plan:
        return Plan(self.charter)

    @property
    def stage(self) -> Stage:
        assert self.current is not None
        return self.plan.stage(self.current)

    @property
    def state(self) -> StageRun:
        return self.stages[self.stage.id]

    @property
    def step(self) -> Step:
        return self.plan.steps(self.stage)[self.state.step]

    @property
    def round(self) -> Round | None:
        return next((wait for wait in self.waits if isinstance(wait, Round)), None)

    @property
    def stop(self) -> Stop | None:
        return next((wait for wait in self.waits if isinstance(wait, Stop)), None)

    @property
    def ci_wait(self) -> CiWait | None:
        return next((wait for wait in self.waits if isinstance(wait, CiWait)), None)

    @property
    def needs_person(self) -> bool:
        return bool(self.round or self.stop)

    @property
    def wakes_at(self) -> datetime | None:
        timed = self.stop or self.ci_wait
        return min(filter(None, (timed.until if timed else None, self.sweep_at)), default=None)

    @property
    def attempt(self) -> str:
        return f"{self.current}.{self.state.attempts}" if self.current else "start.1"

    @property
    def busy(self) -> bool:
        return any(not isinstance(job.work, SweepWork) for job in self.jobs.values())

    @property
    def usage(self) -> Usage:
        return sum((spend.usage for spend in self.spend.values()), Usage())

    @property
    def status(self) -> RunStatus:
        if self.ending in ("done", "merged"):
            return "done"
        if self.ending in ("cancelled", "closed"):
            return "cancelled"
        if self.ending or (self.stop and self.stop.is_failure):
            return "failed"
        return "waiting" if self.needs_person else "running"

    @property
    def current_proof(self) -> Proof | None:
        return self.proof if self.proof and self.proof.trees == self.trees else None

    @property
    def proven(self) -> bool:
        return self.current_proof is not None and self.current_proof.fault is None

    @property
    def thread(self) -> int:
        """Where the conversation is."""
        return self.branch.pull or self.charter.subject.number

    def approver(self, kind: str, tree: str, stage: str | None = None) -> str | None:
        matching = (each for each in self.approvals if (each.kind, each.tree) == (kind, tree))
        return next((each.actor for each in matching if stage in (None, each.stage)), None)

    def add_job(self, work: Work) -> None:
        self.jobs_made += 1
        key = f"{self.attempt}.{self.jobs_made}"
        runs_on = self.plan.runs_on(self.stage if self.current else None, work)
        self.jobs[key] = Job(
            key=key,
            stage=self.current,
            created_at=self.now,
            work=work,
            runs_on=runs_on,
            notes=len(self.notes),
        )

    def say(self, kind: NoticeKind, where: int | None = None, **details: Any) -> None:
        self.notices.append(Notice(kind=kind, where=where or self.thread, **details))
