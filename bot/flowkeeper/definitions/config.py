"""A repository's `.github/flowkeeper.yml`."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter, ValidationError, model_validator

from flowkeeper.definitions.automation import Launch, Name, OnPullRequest, Schedule, Starters
from flowkeeper.definitions.errors import FieldError
from flowkeeper.definitions.format import Command, DefaultGate, Format, Language, Machine, OneOrMore, shaped
from flowkeeper.definitions.images import RootImageName
from flowkeeper.definitions.names import quoted
from flowkeeper.definitions.people import Approvers
from flowkeeper.definitions.services import Services
from flowkeeper.message import Message

DEFAULT_PREFIX = "flow/"

BranchPrefix = Annotated[
    str,
    shaped(
        r"(?=.{1,60}$)(?!refs(/|$)|.*\.lock(/|$))\w[\w-]*([./]\w[\w-]*)*/?",
        Message("a branch prefix"),
        Message("a short name such as `bot/` or `fix-`"),
    ),
    AfterValidator(lambda prefix: prefix if prefix.endswith(("/", "-", "_")) else f"{prefix}/"),
]
CommitPrefix = Annotated[
    str, shaped(r"[^\0\r\n]{1,60}", Message("a commit prefix"), Message("a few words, such as `chore:`"))
]
_IDENTITY = re.compile(r"[^<>\0\r\n]{1,100} <[^<>\s@]+@[^<>\s@]+>")
_SPAN = re.compile(r"([1-9]\d{0,3}) ?(s|seconds?|m|minutes?|h|hours?|d|days?|w|weeks?)|never")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}

Variable = Annotated[
    str, shaped(r"[A-Za-z_][A-Za-z0-9_]*", Message("a variable's name"), Message("letters, digits and `_`"))
]
Value = Annotated[
    str,
    BeforeValidator(lambda value: "" if value is None else value, json_schema_input_type=str | None),
    shaped(r"[^\0]*", Message("a variable's value"), Message("text without a NUL character")),
]
ToolName = Literal["python", "node", "go", "rust"]
Version = Annotated[
    str, shaped(r"[ -~]{1,60}", Message("a version"), Message("one such as `22` or `3.12`, or `system`"))
]
Host = Annotated[
    str,
    shaped(
        r"(\*\.)?[\w.-]+(:\d+)?",
        Message("a host"),
        Message("a name such as `example.com`, with no scheme or path"),
    ),
]
Span = Annotated[
    str, shaped(_SPAN, Message("a length of time"), Message("`30m`, `12h`, `3d`, `2w` or `never`"))
]
Folder = Annotated[
    str,
    BeforeValidator(lambda path: path.removeprefix("./").strip("/") if isinstance(path, str) else path),
    shaped(
        r"(?!\.(?i:git|github|flow|workbench)(/|$))(\.?\w[\w. -]*/)*\.?\w[\w. -]*",
        Message("the folder for plans"),
        Message("a path such as `docs/plans`, outside `.github`"),
    ),
]


def _switch_or_identity(value: object) -> bool | str:
    if isinstance(value, str) and _IDENTITY.fullmatch(value.strip()):
        return value.strip()
    try:
        return TypeAdapter(bool).validate_python(value)
    except ValidationError:
        raise FieldError(Message("A sign-off is `true`, for the App's own, or `NAME <EMAIL>`.")) from None


SignOff = Annotated[bool | str, BeforeValidator(_switch_or_identity)]


def seconds_in(span: str) -> int | None:
    found = _SPAN.fullmatch(span)
    return int(found[1]) * _SECONDS[found[2][0]] if found and found[1] else None


Commands = Annotated[list[Command], OneOrMore]
ProjectPath = Annotated[
    str,
    BeforeValidator(
        lambda path: path.removeprefix("./").strip("/") or "." if isinstance(path, str) else path
    ),
    shaped(
        r"\.|(\.?\w[\w.-]*/)*\.?\w[\w.-]*",
        Message("a project's path"),
        Message("a path such as `services/api`, or `.`"),
    ),
]


class ProjectConfig(Format):
    """Its commands run in its folder."""

    path: ProjectPath
    setup: Commands | None = None
    build: Commands = []
    test: Command | None = None
    format: Commands = []
    checks: Commands = []
    services: Services = []
    # Files and folders elsewhere in the repository whose changes can break it.
    uses: Annotated[list[ProjectPath], OneOrMore] = []


def _listed_once(projects: list[ProjectConfig]) -> list[ProjectConfig]:
    seen = set()
    for project in projects:
        if project.path in seen:
            raise FieldError(
                Message("The project {path} is listed twice. Keep one entry.", quoted(project.path))
            )
        seen.add(project.path)
    return projects


def _from_path(project: object) -> object:
    return {"path": project} if isinstance(project, str) else project


Projects = Annotated[
    list[Annotated[ProjectConfig, BeforeValidator(_from_path, json_schema_input_type=ProjectConfig | str)]],
    OneOrMore,
    AfterValidator(_listed_once),
]


class BudgetConfig(Format):
    """Each is capped by the operator's setting, which also applies when it is absent."""

    run_dollars: float | None = Field(None, gt=0, allow_inf_nan=False)
    stage_tokens: int | None = Field(None, gt=0)
    stage_calls: int | None = Field(None, gt=0)
    stage_seconds: int | None = Field(None, gt=0)


class RepoConfig(Format):
    image: RootImageName | None = None
    setup: Commands | None = None
    test: Command | None = None
    setup_agent: bool = True
    format: Commands = []
    checks: Commands = []
    lint: Commands | None = None
    audit: Commands | None = None
    scan: Commands | None = None
    benchmark: Command | None = None
    test_paths: Annotated[list[str], OneOrMore] | None = None
    test_seconds: int = Field(0, ge=0, le=86_400)
    services: Services = []
    env: dict[Variable, Value] = {}
    versions: dict[ToolName, Version] = {}
    hosts: Annotated[list[Host], OneOrMore] = []
    runs_on: Machine = "host"
    executor: str | None = None
    gate_mode: DefaultGate = None
    approvers: Approvers = Approvers()
    remind_after: Span = "3d"
    expire_after: Span = "30d"
    plans: Folder | None = None
    language: Language = "en"
    hold_outside_code: bool = True
    self_approval: bool = False
    projects: Projects = []
    branch_prefix: BranchPrefix = DEFAULT_PREFIX
    commit_prefix: CommitPrefix | None = None
    sign_off: SignOff = False
    sign_commits: bool = False
    keep_up_to_date: bool = False
    concurrency: int | None = Field(None, ge=1, le=10_000)
    budget: BudgetConfig = BudgetConfig()
    starters: Starters = {}
    labels: dict[str, Launch] = {}
    on_pull_request: OnPullRequest | None = None
    schedules: dict[Name, Schedule] = {}

    @model_validator(mode="after")
    def _tests_in_one_place(self) -> Self:
        if self.projects and self.test:
            raise FieldError(
                Message("With `projects`, each has its own `test`. Give this one the path `.`."), "test"
            )
        return self

    def launch_of_label(self, label: str) -> Launch | None:
        wanted = label.strip().casefold()
        return next((each for name, each in self.labels.items() if name.strip().casefold() == wanted), None)
