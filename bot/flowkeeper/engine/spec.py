"""What a run is given at its trigger. Later edits to the issue or the repository change none of it."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from flowkeeper.definitions.config import RepoConfig
from flowkeeper.definitions.flow import Flow
from flowkeeper.definitions.format import Depth, Gates, Tier
from flowkeeper.definitions.role import Role
from flowkeeper.engine.agent_setup import SetupSearch
from flowkeeper.engine.check_results import FindingTest
from flowkeeper.engine.data import Data, Sentence, Snapshot
from flowkeeper.engine.earlier_reviews import EarlierReview
from flowkeeper.engine.questions import Question
from flowkeeper.engine.toolchain import Toolchain

# What carries a run out. An Actions job ends with its run, so nobody can answer that one's gates.
Mode = Literal["server", "action", "local"]


class Subject(Data):
    kind: Literal["issue", "pull", "fork", "checkout"]
    # "owner/name", or a checkout's folder.
    repository: str
    repository_id: int = 0
    installation: int = 0
    number: int = 0
    title: str
    author: str = ""
    # The branch that the change is meant for.
    target: str = ""
    default_branch: str = ""
    private: bool = False


class Passage(Data):
    """A piece of the task. It is trusted when its author has write access.

    A plan, a note or a finding comes from an earlier run, and is trusted when all that that run read was.
    """

    source: Literal["issue", "comment", "thread", "command", "plan", "note", "finding"]
    author: str
    text: str
    trusted: bool
    # Flowkeeper's own comment, which only the agent that answers a question is given.
    is_own: bool = False


def untrusted(task: list[Passage], *sources: str) -> list[Passage]:
    return [each.model_copy(update={"trusted": False}) if each.source in sources else each for each in task]


class Options(Data):
    gates: Gates | None = None
    speed: Tier | None = None
    size: str | None = None
    depth: Depth | None = None
    rubric: bool = False
    # What an earlier run's agent made of the setup is dropped.
    retry_setup: bool = False
    # From the command line, so that a resumed run keeps its agent.
    agent_command: str | None = None


class Limits(Data):
    run_dollars: float
    max_run_dollars: float
    run_tokens: int
    stage_tokens: int
    stage_calls: int
    stage_seconds: int
    ci_start_seconds: int
    ci_seconds: int


class Pattern(Data):
    """A ruleset's demand on a branch's name, a commit's message or an email address."""

    operator: Literal["starts_with", "ends_with", "contains", "regex"]
    pattern: str
    negate: bool = False


class BranchRules(Data):
    """What the rulesets and the configuration ask of the run's commits."""

    signed: bool = False
    up_to_date: bool = False
    linear: bool = False
    messages: list[Pattern] = []


class Convention(Data):
    """How the repository words its commits' subjects."""

    # As in Conventional Commits.
    typed: bool = False
    lower_case: bool = False


class RunSpec(Data):
    subject: Subject
    # The default is for runs that were stored without it. None of the Action's is kept.
    mode: Mode = Field(default_factory=lambda run: "local" if run["subject"].kind == "checkout" else "server")
    # The head branch of the subject's pull request, when the run works on that.
    pull_branch: str | None = None
    # Earlier runs' pull requests, whose place this run's will take.
    supersedes: list[int] = []
    starter: str
    # Mentioned in place of the starter, when that is the App itself.
    notify: list[str] = []
    started_at: datetime
    label: str | None = None
    task: list[Passage]
    # Set when a personal token first sends the run a note.
    has_token_note: bool = Field(False, alias="heard_token")
    # Set when it stores an attachment that is not known to be a writer's.
    has_outside_file: bool = False
    options: Options = Options()
    question: Question | None = None

    flow: Flow
    roles: dict[str, Role]
    config: RepoConfig
    toolchain: Toolchain
    setup_search: SetupSearch | None = None
    limits: Limits
    # Whether several runs of the tests can go on at once without meeting each other.
    tests_side_by_side: bool = False
    model_names: list[str] = []
    warnings: list[Sentence] = []
    rules: BranchRules = BranchRules()
    commit_convention: Convention = Convention()

    # The newest commit that holds no outsider's or agent's unreviewed code: see Spec.origin.
    origin: str
    base: Snapshot
    # For a review: where the change that ends at `base` begins.
    since: Snapshot | None = None
    earlier_review: EarlierReview | None = None
    # That change closes an issue, or its title calls it a fix.
    claims_fix: bool = False
    # The origin's AGENTS.md or CLAUDE.md, its pull request template, and its contributing guides by path.
    conventions: str = ""
    pull_template: str = ""
    contributing: dict[str, str] = {}
    # The default branch's rules for every agent, by path.
    remembered: dict[str, str] = {}
    # Where the task's plan was read from, when that was a file.
    plan_file: str | None = None
    # Where a stage with `keep: plan` is committed, in a repository that keeps its plans.
    plan_path: str | None = None
    # The failing test of the review's finding that the run is to fix.
    finding_test: FindingTest | None = None

    @property
    def has_server(self) -> bool:
        return self.mode == "server"

    @property
    def audience(self) -> list[str]:
        return self.notify or [self.starter]

    @property
    def follows_push(self) -> bool:
        return self.earlier_review is not None and self.earlier_review.follows_push

    @property
    def given_plan(self) -> str:
        return next((passage.text for passage in self.task if passage.source == "plan"), "")

    @property
    def is_confidential(self) -> bool:
        """The flow's findings must not be shown where its comments go."""
        is_public = not self.subject.private and self.mode != "local"
        return is_public and self.flow.disclosure != "public"

    @property
    def relies_on_privacy(self) -> bool:
        """The run would be confidential if its repository were made public."""
        return self.subject.private and self.flow.disclosure != "public"

    @property
    def has_outside_text(self) -> bool:
        is_trusted = all(passage.trusted for passage in self.task) and not self.has_token_note
        return self.subject.kind == "fork" or self.has_outside_file or not is_trusted

    @property
    def holds_code(self) -> bool:
        return self.has_outside_text and self.config.hold_outside_code
