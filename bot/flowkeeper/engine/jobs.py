"""The work that the engine asks for, and the outcomes that it gets back."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from flowkeeper.definitions.flow import SurveyStep
from flowkeeper.definitions.format import Format, RunsOn
from flowkeeper.engine.agent_setup import Candidate
from flowkeeper.engine.branch.upstream import CaughtUp, LeftBehind, Markers
from flowkeeper.engine.check_results import FindingTest
from flowkeeper.engine.data import Data, Sentence, Snapshot
from flowkeeper.engine.protocol import (
    LONGEST_TEST_SECONDS,
    CommandReport,
    JobError,
    Repeat,
    SuiteReport,
    Usage,
)
from flowkeeper.engine.trees import Accepted, Adoption, Comparison, OldForms, Trees


class AgentWork(Data):
    kind: Literal["agent"] = "agent"
    # The stage's own work, or the critic on its `done` criteria or at its gate. Or, before any stage,
    # the search for the project's commands.
    purpose: Literal["stage", "criteria", "gate", "setup"]
    on: Snapshot
    # What the change is measured from, when `on` also holds the stage's earlier edits to protected paths.
    parent: Snapshot | None = None


class SuiteWork(Data):
    kind: Literal["suite"] = "suite"
    on: Snapshot
    files: list[str] = []
    tests: list[str] = []
    lists: bool = False
    # In a monorepo.
    project: str = ""
    test_seconds: int = LONGEST_TEST_SECONDS
    repeat: Repeat | None = None
    # The limit was set before the base's times were known.
    is_guess: bool = False
    # It runs beside others. With `must_pass`, it then counts only if nothing fails.
    is_beside: bool = False
    must_pass: bool = False


# Their reports are evidence about a tree, and no step's own result.
Measure = SurveyStep | Literal["benchmark", "script", "linters"]


class CommandWork(Data):
    kind: Literal["command"] = "command"
    purpose: Literal["checks", "context", "step", "setup"] | Measure
    on: Snapshot
    commands: list[str]


class CompareWork(Data):
    kind: Literal["compare"] = "compare"
    trees: Trees


class SplitWork(Data):
    """Take the change apart into its tests and the rest."""

    kind: Literal["split"] = "split"
    trees: Trees
    # The tester's files, which are left out.
    doubts: list[str] = []
    # Changed source files in which the runner finds tests, so that their examples count as tests.
    tested: list[str] = []


class PruneWork(Data):
    """Take out of these test files what the errors say keeps them from loading."""

    kind: Literal["prune"] = "prune"
    on: Snapshot
    files: list[str]
    errors: str
    # It is given the same tests. None before there is a fix.
    change: Snapshot | None


class RevertWork(Data):
    """Make one commit without each part of the change to source code."""

    kind: Literal["revert"] = "revert"
    before: Snapshot
    change: Snapshot


class Mutation(Format):
    path: str
    find: str = Field(min_length=1)
    replace: str = ""


class MutateWork(Data):
    """Make one commit for each mutation."""

    kind: Literal["mutate"] = "mutate"
    on: Snapshot
    mutations: list[Mutation]


class LocateWork(Data):
    """Find the lines of these files that a finding may cite: the diff's hunks, or with no `since`, all."""

    kind: Literal["locate"] = "locate"
    on: Snapshot
    since: Snapshot | None
    paths: list[str]


class AddTestWork(Data):
    """Add a finding's test to each of these trees."""

    kind: Literal["add-test"] = "add-test"
    on: list[Snapshot]
    test: FindingTest


class DifferenceWork(Data):
    """Compare the work, and the stage's document, with what people last saw."""

    kind: Literal["difference"] = "difference"
    since: Snapshot
    to: Snapshot
    document: str
    old: str
    new: str


class MergeWork(Data):
    kind: Literal["merge"] = "merge"
    on: Snapshot
    base: Snapshot
    theirs: Snapshot


class DiffWork(Data):
    kind: Literal["diff"] = "diff"
    since: str
    to: Snapshot


class OwnCommits(Data):
    """The commits that end a branch, with nobody else's among them."""

    parent: str
    # The latest commit of the base branch that they merged.
    merges: str | None = None


class PushWork(Data):
    """Dismiss, push, open the pull request, dismiss again and, at hand-over, mark it ready."""

    kind: Literal["push"] = "push"
    work: Snapshot
    documents: dict[str, str]
    expected: str | None
    hand_over: bool = False
    # A commit of the base branch that the work has taken in, and the run's branch has not.
    merges: str | None = None
    # One commit takes their place, so that their messages are gone.
    replaces: OwnCommits | None = None

    @property
    def second_parent(self) -> str | None:
        return self.merges or (self.replaces.merges if self.replaces else None)


class BaseWork(Data):
    """Merge the base branch into the trees if it conflicts with them, or with `always`, if it has moved."""

    kind: Literal["base"] = "base"
    trees: Trees
    always: bool


class MarkersWork(Data):
    """Find the files that still hold the conflict markers of such a merge."""

    kind: Literal["markers"] = "markers"
    trees: Trees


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
# The host answers these from git alone.
Question = MutateWork | LocateWork | AddTestWork | SplitWork | PruneWork | RevertWork | DifferenceWork
# These belong to one attempt at one stage, and are dropped with it.
StageWork = RunnerWork | CompareWork | Question
Work = StageWork | MergeWork | DiffWork | PushWork | AdoptWork | SweepWork | CiWork | BaseWork | MarkersWork


class Offer(Data):
    """Where a job for a writer's own agent stands."""

    # Those who are told of it. Any writer may claim it.
    who: list[str]
    # When it was last opened or claimed.
    since: datetime
    holder: str | None = None
    activity: str = ""
    reminded: bool = False


class Job(Data):
    key: str
    stage: str | None
    subtask: str | None = None
    created_at: datetime
    runs_on: RunsOn
    # How many of the run's notes there were then.
    notes: int
    work: Annotated[Work, Field(discriminator="kind")]
    # An agent's share of the budget, where others spend beside it.
    dollars: float | None = None
    offer: Offer | None = None

    @property
    def holder(self) -> str | None:
        return self.offer.holder if self.offer else None

    @property
    def attempt(self) -> str:
        """Shared by the jobs of one attempt at one stage or subtask."""
        return self.key.rpartition(".")[0]


class Need(Exception):
    """Raised by a step that can't be decided yet. It is tried again once this work is done."""

    def __init__(self, work: Work) -> None:
        self.work = work


class NeedAll(Exception):
    """The same, for runs of the tests that go on side by side."""

    def __init__(self, works: list[SuiteWork]) -> None:
        self.works = works


class Answered(Data):
    artifact: str = ""
    model: str = ""
    usage: Usage = Usage()
    problem: JobError | None = None
    # How many notes reached the agent while it worked.
    notes_read: int = 0
    change: Accepted | None = None
    # For a change to the new tests: the work with that change merged in.
    merged: Snapshot | None = None
    # The files in which that merge lost what a later stage had done to the tests.
    conflicts: list[str] = []
    # Why policy refused the whole change.
    refusal: str = ""
    # What the runner left out of the change, each with the reason, and the new files that git ignores.
    left_out: dict[str, Sentence] = {}
    ignored: list[str] = []
    candidate: Candidate | None = None


class Ran(Data):
    reports: list[CommandReport]


class Split(Data):
    # The work without the tester's files.
    change: Snapshot
    # The base with the change's tests, and with its manifests too, in case those tests need a new package.
    before: Snapshot
    with_manifests: Snapshot
    # The change with the tests, and the runner's configuration, as they stood on the base. Then that with
    # its own manifests.
    old: Snapshot
    old_with_manifests: Snapshot
    # None: any old test may fare differently there.
    old_forms: OldForms | None = None
    # The work with the tests as their own stages left them.
    as_written: Snapshot
    # The files in which the change has new or changed tests, and those in which it changes source.
    tests: list[str]
    sources: list[str]
    # The names of the new and changed tests. Empty: any test in their files may differ.
    touched: list[str] = []
    # It changes only comments or layout there.
    same_program: bool = False
    added_names: list[str] = []


class Pruned(Data):
    tests: Snapshot
    change: Snapshot | None


class Reverted(Data):
    # By `path:line`: the change without that part and, in case that doesn't compile, without its imports too.
    parts: dict[str, list[Snapshot]]
    beyond_limit: int = 0


class Mutated(Data):
    mutants: list[Snapshot]
    # Why some could not be made. There are then no mutants.
    objections: list[str] = []


class Located(Data):
    # First and last lines, by path.
    ranges: dict[str, list[tuple[int, int]]]


class TestAdded(Data):
    trees: list[Snapshot] = []
    # Why it may not be added. There are then no trees.
    objection: Sentence = ""


class Differed(Data):
    files: list[str] = []
    # Empty when it is long. The whole of it is stored under `source`.
    patch: str = ""
    source: str = ""


class Merged(Data):
    snapshot: Snapshot
    conflicts: list[str]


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
    problem: JobError | None = None


class Blocked(Swept):
    """Nothing was pushed: an approval stands, the branch refused, or the push would disclose the work."""

    refusal: str = ""
    made_public: bool = False
    # Those in which a new branch that was refused differs from the default branch.
    workflows: list[str] = []


class CiSeen(Data):
    """Checks and statuses by name, ours left out."""

    passed: list[str] = []
    pending: list[str] = []
    failed: list[str] = []
    # Those of them that judge only the commits' messages or the pull request's title.
    about_wording: list[str] = []
    # And those that ask only for a `Signed-off-by` line.
    about_sign_off: list[str] = []
    failing_on_base: list[str] = []
    log: str = ""
    rerun: list[int] = []
    # Whether the repository shows any sign of having CI.
    expected: bool = False


class Moved(Data):
    """Nothing was pushed: the branch is not where the run left it."""


class Unmoved(Data):
    """There was no push to adopt, or no need to merge the base, after all."""


QuestionResult = Mutated | Located | TestAdded | Split | Pruned | Reverted | Differed
Outcome = (
    JobError | Answered | SuiteReport | Ran | Comparison | Diffed | Swept | Moved | Unmoved | Adoption
    | CiSeen | Merged | CaughtUp | LeftBehind | Markers | QuestionResult
)  # fmt: skip
