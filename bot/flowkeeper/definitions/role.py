"""A role as it is after loading."""

from typing import Literal

from flowkeeper.definitions.format import Format, Tier, Writes

Tool = Literal["read", "search", "edit", "run"]


class Role(Format):
    name: str
    description: str = ""
    model: Tier = "balanced"
    tools: list[Tool]
    writes: Writes = "none"
    instructions: str
