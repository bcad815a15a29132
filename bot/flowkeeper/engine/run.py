"""A run's whole state: one row."""

from datetime import datetime, timedelta
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from flowkeeper.definitions.config import seconds_in
from flowkeeper.definitions.flow import Stage
from flowkeeper.definitions.format import Writes
from flowkeeper.engine.attachments import Attachment, warnings_about
from flowkeeper.engine.branch.upstream import Upstream
from flowkeeper.engine.check_failures import LEAVES_PROOF, CheckFailure, CheckFailureName
from flowkeeper.engine.check_results import CheckResults
from flowkeeper.engine.data import Data, Sentence, Snapshot
from flowkeeper.engine.events import AccessLoss, JobProgress, Queued, Thread
from flowkeeper.engine.jobs import Job, OwnCommits, StageWork, SweepWork, Work
from flowkeeper.engine.notices import Notice, NoticeKind
from flowkeeper.engine.plan import Plan, Step
from flowkeeper.engine.progress import Breakdown, StageRun, UnmergedChange
from flowkeeper.engine.projects import commands_for
from flowkeeper.engine.proof.evidence import Checked, Ci, Evidence, Proof
from flowkeeper.engine.proof.suite import SuiteRuns
from flowkeeper.engine.protocol import Usage
from flowkeeper.engine.runtimes import VersionUsed
from flowkeeper.engine.setup_progress import SetupProgress
from flowkeeper.engine.spec import RunSpec
from flowkeeper.engine.toolchain import Image, Toolchain
from flowkeeper.engine.trees import Trees
from flowkeeper.engine.versions import Version
from flowkeeper.engine.waits import CiWait, Round, RoundKind, Stop, Wait

Ending = Literal[
    "done", "merged", "cancelled", "closed", "not-reproduced", "not-proven", "cannot-start", "needs-changes",
    "expired", "unanswered",
]  # fmt: skip
RESUMABLE: tuple[Ending, ...] = ("cancelled", "expired")
RunStatus = Literal["running", "waiting", "failed", "cancelled", "done"]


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
    own_commits: OwnCommits | None = None
    # The next hand-over replaces those, for the sake of their messages.
    reword: bool = False
    # CI has refused our idea of the convention, so the shipper's title is used as it is written.
    verbatim: bool = False


class Note(BaseModel):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    author: str
    text: str
    threads: list[Thread] = []
    # An agent's questions that this answers.
    questions: list[str] = []
    # A request for changes that the run has yet to come back to.
    open_request: bool = False
    review: bool = False
    read: bool = Field(False, alias="heard")
    read_by_writer: bool = Field(False, alias="heard_by_writer")
    # The stages that a revision gave it to.
    stages: list[str] = []
    # The work as it stood, for a request for changes.
    about: Snapshot | None = None
    # Written while the run was confidential, so never quoted in public.
    private: bool = False
    # It asks nothing of an agent: an approving review's words, or a person's report of their own stage.
    is_aside: bool = False
    # It has been said that no agent will read it.
    is_told: bool = False

    @property
    def texts(self) -> list[str]:
        return [self.text, *(thread.text for thread in self.threads)]


class Approval(Data):
    kind: RoundKind
    stage: str
    actor: str
    tree: str
    commit: str | None
    waives: CheckFailureName | None = None
    # The other faults that were shown with that one.
    also_waives: list[CheckFailureName] = []
    # The attempt at the stage that it was given for.
    attempt: int | None = None
    round: int | None = None
    # A gate's, which was given to the held diff.
    at_hold: bool = False


class Spend(Data):
    model: str
    usage: Usage


class Run(BaseModel):
    # An alias is the key that stored runs and exports have.
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    id: str
    spec: RunSpec = Field(alias="charter")
    # The time of the event being decided.
    now: datetime
    ending: Ending | None = None
    ended_by: str | None = None
    # In whole seconds, as GitHub gives a comment's time.
    cancelled_at: datetime | None = None

    # The stage that is being decided about. Others of its `parallel` group may be running too.
    current: str | None = None
    stages: dict[str, StageRun]
    breakdown: Breakdown | None = None
    setup: SetupProgress | None = None
    jobs: dict[str, Job] = {}
    waits: list[Wait] = []
    jobs_made: int = 0
    rounds_made: int = 0

    trees: Trees
    unmerged: list[UnmergedChange] = Field([], alias="landings")
    branch: Branch
    upstream: Upstream = Upstream()
    # A sentence for each submodule, or set of LFS files, that the latest workspace lacked.
    missing: list[Sentence] = []
    # Of Python, Node, Go and Rust: the latest for each tool and folder.
    versions_used: list[VersionUsed] = []
    # While it stands, no job is made and nothing is published.
    access_loss: AccessLoss | None = Field(None, alias="barrier")
    evidence: Evidence = Evidence()
    proof: Proof | None = None
    # The test files that the tester added, and why the debugger holds that one of them is wrong.
    doubts: list[str] = []
    dispute: str = ""
    # Each path that was left out of a change and has not been taken since: at which stage, and why.
    left_out: dict[str, tuple[str, Sentence]] = {}
    # A person chose to go on unproven, and nobody has asked for more work since.
    no_more_attempts: bool = False
    # The stages that write code, which the revision under way did not seem to concern.
    passed_over: list[str] = []
    checked: Checked | None = None
    check_results: CheckResults = Field(CheckResults(), alias="shown")
    ci: Ci | None = None
    progress: JobProgress | None = None
    queued: Queued | None = None

    # What people were last shown of each stage.
    versions: dict[str, Version] = {}
    approvals: list[Approval] = []
    # The commit that each review named when it was made. GitHub may later point it at another.
    reviews: dict[int, str | None] = {}
    # When to try again after a sweep that failed.
    sweep_at: datetime | None = None
    # The cause of the stop that the run is trying to get past by itself, which has been said once.
    retrying: str | None = None
    retries: int = 0
    notes: list[Note] = []
    # Of the task and the notes.
    attachments: list[Attachment] = []
    replies: dict[int, str] = {}
    notices: list[Notice] = []
    seen: list[str] = []
    spend: dict[str, Spend] = {}
    budgets: int = 1
    # Writers whose own agents have answered a stage.
    contributors: list[str] = []
    # Why it does without the dev container's image that it began in.
    left_devcontainer: list[Sentence] = []
    left_image: Image | None = None

    @property
    def warnings(self) -> list[str]:
        return [*self.not_provided, *self.spec.warnings]

    @property
    def not_provided(self) -> list[str]:
        """What its agents have had to work without."""
        versions = dict.fromkeys(each.problem for each in self.versions_used if each.problem)
        return [*self.left_devcontainer, *warnings_about(self.attachments), *self.missing, *versions]

    def attached_to(self, note: Note) -> list[Attachment]:
        return [each for each in self.attachments if any(each.key in text for text in note.texts)]

    @property
    def plan(self) -> Plan:
        return Plan(self.spec)

    @property
    def toolchain(self) -> Toolchain:
        """In a monorepo, with the commands of the projects that the change concerns."""
        choice = self.evidence.choice
        return commands_for(self.spec.toolchain, choice.projects if choice else [])

    @property
    def has_tests(self) -> bool:
        return bool(self.evidence.choice.tested if self.evidence.choice else self.spec.toolchain.test)

    @property
    def seeks_setup(self) -> bool:
        """An agent is working out the project's commands, or programs are checking them."""
        return self.setup is not None and not self.setup.is_over

    @property
    def suite(self) -> SuiteRuns:
        # Tests may keep data on the hosts that they can reach.
        together = self.spec.tests_side_by_side and not (self.plan.uses_actions or self.spec.toolchain.hosts)
        return SuiteRuns(
            self.evidence, self.trees.base, self.plan.narrows, self.spec.config.test_seconds, together
        )

    @property
    def stage(self) -> Stage:
        assert self.current is not None
        return self.plan.stage(self.current)

    @property
    def state(self) -> StageRun:
        return self.stages[self.stage.id]

    @property
    def running(self) -> list[Stage]:
        return [stage for stage in self.plan.stages if self.stages[stage.id].status == "running"]

    def state_for(self, stage: str, subtask: str | None) -> StageRun:
        return self.breakdown.states[subtask] if subtask and self.breakdown else self.stages[stage]

    def state_of(self, job: Job) -> StageRun:
        return self.state_for(job.stage or self.stage.id, job.subtask)

    def scope_of(self, job: Job) -> list[str]:
        return (
            self.breakdown.subtask(job.subtask).files if job.subtask and self.breakdown else self.stage.scope
        )

    def writes_of(self, job: Job) -> Writes:
        # A person's waiver is for one tree, which the tester's files would replace.
        waiver = (self.proof and self.proof.waived_by) or self.waiver_of(CheckFailure(name="checks-fail"))
        if self.plan.adds_doubts(self.stage) and not waiver:
            return "tests"
        return "none" if job.subtask and not self.scope_of(job) else self.plan.writes(self.stage)

    def lints_proposal(self, job: Job) -> bool:
        """Whether the job's changes to protected paths are linted before they are offered."""
        return "lint" in self.stage.post and not job.subtask

    def seen_by(self, job: Job) -> "Run":
        """With the job's own stage as the current one."""
        return self.model_copy(update={"current": job.stage}) if isinstance(job.work, StageWork) else self

    def proposed(self, stage: Stage) -> Snapshot:
        """The work, with the stage's changes to protected paths."""
        withheld = self.stages[stage.id].withheld
        return withheld.proposed if withheld and withheld.on.tree == self.trees.work.tree else self.trees.work

    @property
    def is_embargoed(self) -> bool:
        return self.spec.is_confidential and not any(each.kind == "disclose" for each in self.approvals)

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
    def external_jobs(self) -> list[Job]:
        return [job for job in self.jobs.values() if job.runs_on == "external"]

    @property
    def unclaimed(self) -> list[Job]:
        return [job for job in self.external_jobs if not job.holder]

    @property
    def needs_person(self) -> bool:
        return bool(self.round or self.stop or self.unclaimed)

    @property
    def wakes_at(self) -> datetime | None:
        timed = self.stop or self.ci_wait
        times = timed.until if timed else None, self.sweep_at, self.reminds_at, self.expires_at
        return min(filter(None, times), default=None)

    @property
    def reminds_at(self) -> datetime | None:
        asked = [self.round] if self.round else [job.offer for job in self.unclaimed]
        is_reminded = any(each and each.reminded for each in asked)
        return None if is_reminded else self._after(self.spec.config.remind_after)

    @property
    def expires_at(self) -> datetime | None:
        return self._after(self.spec.config.expire_after)

    def _after(self, span: str) -> datetime | None:
        """With no server, nothing keeps time."""
        if self._asked_at and self.spec.has_server and (seconds := seconds_in(span)):
            return self._asked_at + timedelta(seconds=seconds)
        return None

    @property
    def _asked_at(self) -> datetime | None:
        """When the open round was posted, or since when nobody has had any of the external work."""
        if self.round:
            return self.round.posted.at if self.round.posted else None
        if self.stop or self.unclaimed != self.external_jobs:
            return None
        return max((job.offer.since for job in self.unclaimed if job.offer), default=None)

    @property
    def is_resumable(self) -> bool:
        return self.ending in RESUMABLE

    @property
    def can_follow_up(self) -> bool:
        """It is done, and a request for changes would take it up again."""
        return self.ending == "done" and bool(self.branch.pull) and self.plan.changes_code

    @property
    def attempt(self) -> str:
        if self.current:
            return f"{self.current}.{self.state.attempts}"
        return f"start.{self.setup.attempt if self.setup else 1}"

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
        if self.ending in ("cancelled", "closed", "expired"):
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
    def has_nothing_to_prove(self) -> bool:
        """The change that it judged holds no source file."""
        return self.plan.judges_change and self.ending == "done" and self.proof is None

    @property
    def thread(self) -> int:
        """Where the conversation is."""
        return self.branch.pull or self.spec.subject.number

    @property
    def current_approvals(self) -> list[Approval]:
        """Without those for a version of a stage that has been, or will be, replaced."""
        begun = {(name, each.attempts) for name, each in self.stages.items() if each.status != "pending"}
        return [
            each
            for each in self.approvals
            if each.kind != "gate" or each.attempt is None or (each.stage, each.attempt) in begun
        ]

    def approver(self, kind: str, tree: str, stage: str | None = None) -> str | None:
        matching = (each for each in self.approvals if (each.kind, each.tree) == (kind, tree))
        return next((each.actor for each in matching if stage in (None, each.stage)), None)

    def waiver_of(self, fault: CheckFailure) -> str | None:
        """A waiver is for the faults that its giver was shown, on the tree that they were found in."""
        given = (each for each in self.approvals if each.tree == self.trees.work.tree)
        return next((each.actor for each in given if fault.name in (each.waives, *each.also_waives)), None)

    @property
    def is_waived(self) -> bool:
        """A person has chosen to go on unproven with the work as it is."""
        return any(
            each.tree == self.trees.work.tree and self.ends_attempts(each.stage, each.waives)
            for each in self.approvals
        )

    @property
    def tests_waived_by(self) -> str | None:
        stage = self.plan.naming("fails-before")
        return self.approver("unproven", self.trees.tests.tree, stage.id) if stage else None

    def ends_attempts(self, stage: str, waived: CheckFailureName | None) -> bool:
        """After a waiver of the tests the fix is yet to be made."""
        return waived not in (None, *LEAVES_PROOF) and "fails-before" not in self.plan.stage(stage).post

    def add_job(self, work: Work, subtask: str | None = None) -> None:
        self.jobs_made += 1
        part = f".{subtask}.{self.state_for(self.stage.id, subtask).attempts}" if subtask else ""
        key = f"{self.attempt}{part}.{self.jobs_made}"
        runs_on = self.plan.runs_on(self.stage if self.current else None, work)
        self.jobs[key] = Job(
            key=key,
            stage=self.current,
            subtask=subtask,
            created_at=self.now,
            work=work,
            runs_on=runs_on,
            notes=len(self.notes),
        )

    def add_note(self, author: str, text: str, **details: Any) -> None:
        self.notes.append(Note(author=author, text=text, private=self.is_embargoed, **details))

    def say(self, kind: NoticeKind, where: int | None = None, **details: Any) -> None:
        self.notices.append(
            Notice(kind=kind, where=where or self.thread, private=self.is_embargoed, **details)
        )
