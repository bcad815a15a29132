"""What a runner is given and what it gives back. Plain data, so that a runner can be anywhere."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, Protocol

from pydantic import Field

from flowkeeper.definitions.format import Effort, Writes
from flowkeeper.definitions.role import Tool
from flowkeeper.engine.data import Data, Sentence
from flowkeeper.engine.runtimes import MAX_VERSIONS_USED, VersionUsed
from flowkeeper.engine.toolchain import Toolchain

MAX_ARTIFACT_BYTES = 1_000_000
MAX_BUNDLE_BYTES = 50_000_000
MAX_CHECKPOINT_BYTES = 10_000_000
MAX_PLACES = 200
MAX_LEFT_OUT = 1_000
MAX_PATH_CHARACTERS = 500
MAX_REFUSED_IMAGES = 50
MAX_MISSING, MAX_MISSING_CHARACTERS = 10, 1_000
# For one test, while the base's own times are not known.
LONGEST_TEST_SECONDS = 300
# All that a built-in linter prints when there is no file of its kind.
NOTHING_TO_CHECK = "Nothing to check."
# The shell's code for a program that it can't find.
NOT_AVAILABLE = 127


class Usage(Data):
    """Input tokens include cached ones. `cost` leaves out the tokens whose price is unknown."""

    calls: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0
    unpriced: bool = False

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            calls=self.calls + other.calls,
            input_tokens=self.input_tokens + other.input_tokens,
            cached_tokens=self.cached_tokens + other.cached_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cost=self.cost + other.cost,
            unpriced=self.unpriced or other.unpriced,
        )


class PackageAccess(Data):
    """Whose job it is, which decides the private registries that it may use."""

    # "owner/name". Empty for a person's checkout.
    repository: str = ""
    is_public: bool = False
    is_fork: bool = False


class Spec(Data):
    # The trusted commit: only its setup may reach any public address.
    origin: str
    # What the workspace holds when the job starts.
    commit: str
    # Where the change under work begins, so that `git diff $FLOW_BASE` shows it.
    base: str
    toolchain: Toolchain
    seconds: int
    network: Literal["none", "setup"] = "none"
    package_access: PackageAccess = PackageAccess()
    # Earlier artifacts by file name, laid in .workbench/artifacts/.
    artifacts: dict[str, str] = {}


class Route(Data):
    """One way to reach a model. The key never enters a sandbox."""

    # "provider:name"
    model: str
    key: str | None = Field(None, repr=False)
    # Where the operator keeps the key, for messages.
    key_variable: str = ""
    # As the provider's usual base-URL variable would hold it. None: the provider's own address.
    url: str | None = None


class McpServer(Data):
    """A program that runs in the sandbox and speaks MCP on its standard streams."""

    command: str
    env: dict[str, str] = {}
    # Those that the role may use. Empty: all.
    tools: list[str] = []


class AgentConfig(Data):
    """What the operator's settings give one agent job, so that a runner needs no settings of its own."""

    # "builtin", "command", or a preset's name.
    executor: str = "builtin"
    command: str | None = None
    preset: dict[str, Any] | None = None
    # Tried in order.
    routes: list[Route] = []
    mcp: dict[str, McpServer] = {}
    web_search: bool = False


class Checkpoint(Data):
    """The built-in agent's work after a turn's tools have run. Untrusted, as a result is."""

    conversation: bytes
    # The workspace's changes. Empty: there are none. None: as in the checkpoint before.
    bundle: bytes | None = None
    notes_read: int = Field(0, alias="notes_heard")

    @property
    def is_oversized(self) -> bool:
        return len(self.conversation) + len(self.bundle or b"") > MAX_CHECKPOINT_BYTES


class AnswerShape(Data):
    """What programs will read from an agent's answer."""

    # The passing and the failing word.
    verdicts: tuple[str, str] | None = None
    parts: list[str] = []
    # Whether those are read after a failing verdict too.
    always_read: bool = False
    # Questions may then stand in place of all that.
    may_ask: bool = False


class AttachedFile(Data):
    """An image or a text file that someone attached. The runner puts it in the workspace."""

    name: str = Field(pattern=r"^[^/\x00.][^/\x00]*$")
    content: bytes = Field(repr=False)
    trusted: bool


class AgentSpec(Spec):
    kind: Literal["agent"] = "agent"
    stage: str
    subtask: str | None = None
    role: str
    attempt: int
    instructions: str
    prompt: str
    artifact: str
    attachments: list[AttachedFile] = []
    shape: AnswerShape = AnswerShape()
    effort: Effort | None = None
    tools: list[Tool]
    writes: Writes
    max_tokens: int
    max_calls: int
    max_cost: float
    agent_config: AgentConfig = Field(AgentConfig(), alias="equipment")
    # By earlier claims of the job. It counts toward the limits on tokens and calls.
    spent: Usage = Usage()
    takes_checkpoints: bool = False
    # Where to go on from, and the notes in `prompt` that its conversation lacks.
    checkpoint: Checkpoint | None = None
    unread_notes: list[str] = Field([], alias="unheard")


Until = Literal["failed", "passed"]


class Repeat(Data):
    """Runs the tests again and again. Each has the outcome `until` if it had it in any run."""

    times: int
    seconds: int
    # The runs end early once all of these have had that outcome.
    tests: list[str]
    until: Until


class SuiteSpec(Spec):
    kind: Literal["suite"] = "suite"
    # Changed test files to narrow the run to. Empty: the whole suite.
    files: list[str] = []
    # The names of the only tests that are wanted in those files. A runner may run others too.
    tests: list[str] = []
    # A listing of the suite will do.
    lists: bool = False
    # A test that runs for longer has failed.
    test_seconds: int = LONGEST_TEST_SECONDS
    repeat: Repeat | None = None


class CommandSpec(Spec):
    kind: Literal["command"] = "command"
    commands: list[str]
    # "linters": the commands are names in `toolchain.linters`. "checks": they judge the run's own change.
    judges: Literal["checks", "linters"] | None = None


JobSpec = Annotated[AgentSpec | SuiteSpec | CommandSpec, Field(discriminator="kind")]


class JobError(Data):
    """Why a job could not do its work. The message is plain text that names the cause and the remedy."""

    cause: Literal[
        "sandbox", "toolchain", "setup", "agent", "model", "model-busy", "github", "git", "actions",
        "internal", "disk",
        "cost", "daily-cost", "tokens", "calls", "time", "cancelled",
    ]  # fmt: skip
    message: Sentence
    log: str = ""
    # The seconds to wait, when GitHub is rate-limited, or every route to a model is that or down,
    # or the disk is full through no fault of the job's.
    retry_after: int | None = Field(None, ge=0, le=86_400)
    # The key of the configuration whose command failed, where another command might not.
    failed_key: Literal["setup", "test"] | None = None
    # Setup met an outage, a refused credential or a full disk.
    is_beyond_commands: bool = False
    # It has a root of its own, so the job's image is not the cause.
    is_of_service_image: bool = False


# A model would take several times the memory, and a suite may have 200,000.
@dataclass(frozen=True, slots=True)
class Case:
    # "error": it did not get as far as its own checks (an import, a fixture), so it shows no bug.
    outcome: Literal["passed", "failed", "error", "skipped"]
    file: str = ""
    line: int | None = None
    message: str = ""
    # To a tenth, and at least that. 0 where the runner doesn't say.
    seconds: float = 0
    # It failed by outlasting its limit.
    hung: bool = False
    # It was skipped by its own code or a fixture, and so perhaps for what other tests did.
    skips_itself: bool = False
    # Its failure was raised in the project's own code, not in a test file.
    in_project: bool = False
    # Otherwise: a name that the test used and that does not exist, or those that it may have looked for.
    missing: str = ""
    reads: tuple[str, ...] = ()


class SuiteReport(Data):
    exit_code: int
    # False when the run was narrowed to some files.
    whole: bool = True
    # The tests were loaded and named, and few or none were run. Their outcomes say nothing about them.
    is_listing: bool = False
    # A listing that has the outcomes and times of an earlier run of the whole suite on the same tree.
    is_kept: bool = False
    # By an id that is the same on every tree, narrowed or not. None: the runner gave an exit code only.
    cases: dict[str, Case] | None = None
    # Files or packages that failed to load or compile, each with its error.
    unloadable: dict[str, str] = {}
    # What the machine lacks, where that may be why the command failed.
    remedy: Sentence = ""
    # A test hung or killed the runner, and some others never ran.
    cut_short: bool = False
    # Those of `unloadable` whose error was raised in the project's own code.
    unloadable_by_project: list[str] = []
    # The tests could reach a service outside the sandbox, which keeps its data from one run to the next.
    shares_services: bool = False
    log: str = ""
    # With any setup and build that this tree needed.
    seconds: float = Field(0, ge=0, allow_inf_nan=False)

    @property
    def has_hung(self) -> bool:
        return any(case.hung for case in (self.cases or {}).values())

    @property
    def slowest(self) -> float:
        return max((case.seconds for case in (self.cases or {}).values() if not case.hung), default=0)


class CommandReport(Data):
    command: str
    exit_code: int
    log: str = ""
    seconds: float = Field(0, ge=0, allow_inf_nan=False)
    # From the whole output, which the log may not hold: the advisories that it names, and lines at fault.
    advisories: list[str] = []
    places: list[Case] = []
    # There were too many to keep, so the runner has left out those that the base has too.
    only_new: bool = False
    # Of the files among those that the change renamed, the names on the base.
    renamed: dict[str, str] = {}
    # What it finds only when `settings`, the configuration files that the change edits, are as on the base.
    hidden: list[Case] = []
    settings: list[str] = []

    @property
    def is_idle(self) -> bool:
        return not self.exit_code and self.log.strip() == NOTHING_TO_CHECK


# Why something that an agent left in its workspace is not in the bundle.
Omission = Literal[
    "ignored", "litter", "setup", "service", "repository", "submodule", "unstorable", "settings", "read-only"
]
ShortPath = Annotated[str, Field(max_length=MAX_PATH_CHARACTERS)]


class JobResult(Data):
    """Untrusted: repository code or an agent had a hand in all of it."""

    problem: JobError | None = None
    artifact: str = ""
    # A git bundle of one ref, whose tree is the workspace as the agent left it. None: nothing changed.
    bundle: bytes | None = None
    left_out: dict[ShortPath, Omission] = Field({}, max_length=MAX_LEFT_OUT)
    suite: SuiteReport | None = None
    commands: list[CommandReport] = []
    model: str = ""
    usage: Usage = Usage()
    transcript: str = ""
    # How many of the notes in its heartbeats' guidance the agent was given.
    notes_read: int = Field(0, ge=0, alias="notes_heard")
    # By an attached image's name, the model that didn't take it.
    refused_images: dict[ShortPath, ShortPath] = Field({}, max_length=MAX_REFUSED_IMAGES)
    # A sentence for each submodule, or set of LFS files, that the workspace lacked.
    missing: list[Annotated[Sentence, Field(max_length=MAX_MISSING_CHARACTERS)]] = Field(
        [], max_length=MAX_MISSING
    )
    versions: list[VersionUsed] = Field([], max_length=MAX_VERSIONS_USED)


class Progress(Data):
    """An empty activity or an absent usage leaves the last one standing."""

    activity: str = ""
    usage: Usage | None = None
    checkpoint: Checkpoint | None = None
    # Asks whether the agent may make another model call.
    before_call: bool = False
    # Sent between setup and an agent's start, if one is not what the project asks for.
    versions: list[VersionUsed] = Field([], max_length=MAX_VERSIONS_USED)


class Guidance(Data):
    # Every note left since the job was claimed, oldest first.
    notes: list[str] = []
    # What is attached to those that the runner didn't have yet.
    attachments: list[AttachedFile] = []
    cancel: bool = False
    # Why it may not.
    refusal: JobError | None = None

    def after(self, earlier: "Guidance") -> "Guidance":
        """With all that the runner has been sent so far."""
        notes = [*earlier.notes, *self.notes[len(earlier.notes) :]]
        files = {each.name: each for each in (*earlier.attachments, *self.attachments)}
        return self.model_copy(update={"notes": notes, "attachments": list(files.values())})


class Heartbeat(Protocol):
    """Safe to call from any thread."""

    def __call__(self, progress: Progress, /) -> Guidance: ...
