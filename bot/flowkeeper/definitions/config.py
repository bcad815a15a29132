"""A repository's `.github/flowkeeper.yml`."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from flowkeeper.definitions.format import Command, DefaultGate, Format, OneOrMore, RunsOn, shaped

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
    test_paths: Annotated[list[str], OneOrMore] | None = None
    services: Commands = []
    env: dict[Variable, Value] = {}
    hosts: Annotated[list[Host], OneOrMore] = []
    runs_on: RunsOn = "host"
    executor: str | None = None
    gate_mode: DefaultGate = None
    hold_outside_code: bool = True
    self_approval: bool = False
    budget: Budget = Budget()
