"""What a run is given at its trigger. Later edits to the issue or the repository change none of it."""

from datetime import datetime
from typing import Literal

from flowkeeper.definitions.config import RepoConfig
from flowkeeper.definitions.flow import Flow
from flowkeeper.definitions.format import GateMode, Tier
from flowkeeper.definitions.role import Role
from flowkeeper.engine.protocol import Data, Snapshot, Toolchain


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


class Passage(Data):
    """A piece of the task. It is trusted when its author has write access."""

    source: Literal["issue", "comment", "command"]
    author: str
    text: str
    trusted: bool


class Options(Data):
    gates: GateMode | None = None
    speed: Tier | None = None
    size: str | None = None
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


class Charter(Data):
    subject: Subject
    starter: str
    started_at: datetime
    label: str | None = None
    # The run lasts for one Actions job, so nobody can answer its gates.
    single_job: bool = False
    task: list[Passage]
    options: Options = Options()

    flow: Flow
    roles: dict[str, Role]
    config: RepoConfig
    toolchain: Toolchain
    limits: Limits
    model_names: list[str] = []
    warnings: list[str] = []

    # The newest commit that holds no outsider's or agent's unreviewed code: see Spec.origin.
    origin: str
    base: Snapshot
    # For a review: where the change that ends at `base` begins.
    since: Snapshot | None = None
    # The origin's AGENTS.md or CLAUDE.md, and its pull request template.
    conventions: str = ""
    pull_template: str = ""

    @property
    def holds_code(self) -> bool:
        outside = self.subject.kind == "fork" or not all(passage.trusted for passage in self.task)
        return outside and self.config.hold_outside_code
