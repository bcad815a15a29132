"""A role as it is after loading."""

from typing import Annotated, Literal

from flowkeeper.definitions.format import Effort, Format, Tier, Writes, shaped
from flowkeeper.message import Message

Tool = Literal["read", "search", "edit", "run"]
# Two underscores would blur where the server's name ends in `mcp__NAME__TOOL`.
MCP_NAME = r"(?=.{1,32}$)[A-Za-z0-9-]+(?:_[A-Za-z0-9-]+)*"
McpName = Annotated[
    str, shaped(MCP_NAME, Message("a server's name"), Message("up to 32 letters, digits, `-` and single `_`"))
]


class Role(Format):
    name: str
    description: str = ""
    model: Tier = "balanced"
    effort: Effort | None = None
    tools: list[Tool]
    # The tools of each MCP server. Empty: all of that server's.
    mcp: dict[str, list[str]] = {}
    web_search: bool = False
    writes: Writes = "none"
    instructions: str
