"""A repository's `.github/flowkeeper.yml`."""

import re
from typing import Annotated

from pydantic import BeforeValidator, Field

from flowkeeper.definitions.format import Command, DefaultGate, Format, Language, OneOrMore, RunsOn, shaped
from flowkeeper.definitions.people import Approvers

_SPAN = re.compile(r"([1-9]\d{0,3}) ?(s|seconds?|m|minutes?|h|hours?|d|days?|w|weeks?)|never")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}

Commands = Annotated[list[Command], OneOrMore]
Variable = Annotated[str, shaped(r"[A-Za-z_][A-Za-z0-9_]*", "a variable's name", "letters, digits and `_`")]
Value = Annotated[
    str,
    BeforeValidator(lambda value: "" if value is None else value),
    shaped(r"[^\0]*", "a variable's value", "text without a NUL character"),
]
Host = Annotated[
    str, shaped(r"(\*\.)?[\w.-]+(:\d+)?", "a host", "a name such as `example.com`, with no scheme or path")
]
Span = Annotated[str, shaped(_SPAN, "a length of time", "`30m`, `12h`, `3d`, `2w` or `never`")]
Folder = Annotated[
    str,
    BeforeValidator(lambda path: path.removeprefix("./").strip("/") if isinstance(path, str) else path),
    shaped(
        r"(?!\.(?i:git|github|flow|workbench)(/|$))(\.?\w[\w. -]*/)*\.?\w[\w. -]*",
        "the folder for plans",
        "a path such as `docs/plans`, outside `.github`",
    ),
]


def seconds_in(span: str) -> int | None:
    found = _SPAN.fullmatch(span)
    return int(found[1]) * _SECONDS[found[2][0]] if found and found[1] else None


class Budget(Format):
    """Each is capped by the operator's setting, which also applies when it is absent."""

    run_dollars: float | None = Field(None, gt=0, allow_inf_nan=False)
    stage_tokens: int | None = Field(None, gt=0)
    stage_calls: int | None = Field(None, gt=0)
    stage_seconds: int | None = Field(None, gt=0)


class RepoConfig(Format):
    setup: Commands | None = None
    test: Command | None = None
    format: Commands = []
    checks: Commands = []
    lint: Commands | None = None
    audit: Commands | None = None
    scan: Commands | None = None
    benchmark: Command | None = None
    test_paths: Annotated[list[str], OneOrMore] | None = None
    services: Commands = []
    env: dict[Variable, Value] = {}
    hosts: Annotated[list[Host], OneOrMore] = []
    runs_on: RunsOn = "host"
    executor: str | None = None
    gate_mode: DefaultGate = None
    approvers: Approvers = Approvers()
    remind_after: Span = "3d"
    expire_after: Span = "30d"
    plans: Folder | None = None
    language: Language = "en"
    hold_outside_code: bool = True
    self_approval: bool = False
    budget: Budget = Budget()
