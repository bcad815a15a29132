"""A repository's `.github/flowkeeper.yml`."""

from pydantic import Field

from flowkeeper.definitions.format import Format, GateMode


class Budget(Format):
    """Each is capped by the operator's setting, which also applies when it is absent."""

    run_dollars: float | None = Field(None, gt=0)
    stage_tokens: int | None = Field(None, gt=0)
    stage_calls: int | None = Field(None, gt=0)
    stage_seconds: int | None = Field(None, gt=0)


class RepoConfig(Format):
    setup: list[str] | None = None
    test: str | None = None
    format: list[str] = []
    checks: list[str] = []
    test_paths: list[str] | None = None
    services: list[str] = []
    env: dict[str, str] = {}
    hosts: list[str] = []
    gate_mode: GateMode | None = None
    hold_outside_code: bool = True
    self_approval: bool = False
    budget: Budget = Budget()
