"""Reading a role: Markdown with front matter."""

import json
import re
from pathlib import PurePath
from typing import Annotated, get_args

from pydantic import BeforeValidator, Field

from flowkeeper.definitions.document import Document, decode, parse_document
from flowkeeper.definitions.errors import DefinitionError
from flowkeeper.definitions.format import Effort, Format, Tier, Writes
from flowkeeper.definitions.names import quoted, suggestion
from flowkeeper.definitions.role import MCP_NAME, Role, Tool
from flowkeeper.message import Message

_FRONT_MATTER = re.compile(r"(\s*+---[ \t]*\n.*?)^---[ \t]*$(.*)", re.DOTALL | re.MULTILINE)
_TOOL_ENTRY = re.compile(r"[^\s,(]+(?:\([^()]*\))?")
# Ours first, then what FlowForge and Claude Code call the same thing.
_TOOL_NAMES: dict[Tool, tuple[str, ...]] = {
    "read": ("read", "notebookread"),
    "search": ("search", "grep", "glob", "ls"),
    "edit": ("edit", "write", "multiedit", "notebookedit"),
    "run": ("run", "exec", "bash", "shell"),
}
_TOOLS = {name: tool for tool, names in _TOOL_NAMES.items() for name in names}
_WEB_SEARCH = ("web-search", "websearch", "web_search", "web")
# FlowForge's and Claude Code's roles name a family of models, alone or as in `claude-opus-5-high`.
_FAMILIES: dict[str, Tier] = {"opus": "quality", "sonnet": "balanced", "haiku": "fast", "swe": "fast"}
# FlowForge reads the rest of the line as text, and writes it with no quotes. YAML would refuse its colon.
BARE_DESCRIPTION = re.compile(r"^(description:[ \t]++)(?![>|'\"])(?=.*:\s)(.*)", re.MULTILINE)


def tool_entries(value: object) -> object:
    return _TOOL_ENTRY.findall(value) if isinstance(value, str) else value


_Tools = Annotated[list[str], BeforeValidator(tool_entries, json_schema_input_type=list[str] | str)]


class FrontMatter(Format):
    name: str | None = None
    description: str = ""
    model: str | None = None
    effort: Effort | None = None
    allowed_tools: _Tools | None = Field(None, alias="allowed-tools")
    writes: Writes | None = None


def split_role(file: str, text: str) -> tuple[str, str]:
    """What comes before the second `---`, and what comes after it."""
    parts = _FRONT_MATTER.match(text)
    if not parts:
        raise DefinitionError(
            file, 1, Message("A role starts with front matter. Put its keys between two `---` lines.")
        )
    return parts[1], parts[2]


def read_front_matter(file: str, front: str) -> Document:
    keys = BARE_DESCRIPTION.sub(lambda line: line[1] + json.dumps(line[2].strip(), ensure_ascii=False), front)
    return parse_document(file, keys)


def tool_named(entry: str) -> str | None:
    """Our own name for an entry of `allowed-tools`."""
    return (
        "web-search" if entry.lower() in _WEB_SEARCH else _TOOLS.get(entry.partition("(")[0].strip().lower())
    )


def read_role(file: str, content: bytes, builtin: Role | None = None) -> tuple[Role, list[str]]:
    """The role and its warnings. What the file leaves out comes from the built-in role that it replaces."""
    front, instructions = split_role(file, decode(file, content))
    document = read_front_matter(file, front)
    written = document.validate(FrontMatter)
    name = PurePath(file).stem
    document.check_name(written.name or name)
    if not instructions.strip():
        line = front.count("\n") + 1
        raise DefinitionError(
            file, line, Message("The role has no instructions. Write them below this line.")
        )

    base = builtin or Role(name=name, tools=list(get_args(Tool)), instructions="")
    tier, tier_warnings = _tier(document, written.model, base.model)
    tools, tool_warnings = _tools(document, written.allowed_tools, base.tools)
    entries = written.allowed_tools or []
    role = Role(
        name=name,
        description=written.description,
        model=tier,
        effort=written.effort or base.effort,
        tools=tools,
        mcp=_servers(entries),
        webSearch=any(entry.lower() in _WEB_SEARCH for entry in entries),
        writes=written.writes or base.writes,
        instructions=instructions.strip(),
    )
    return role, tier_warnings + tool_warnings


def _mcp_entry(entry: str) -> tuple[str, str] | None:
    """The server and the tool, which is `*` for all."""
    prefix, _, rest = entry.partition("__")
    server, _, tool = rest.partition("__")
    if prefix.lower() == "mcp" and re.fullmatch(MCP_NAME, server) and re.fullmatch(r"[\w.-]*|\*", tool):
        return server, tool or "*"
    return None


def _servers(entries: list[str]) -> dict[str, list[str]]:
    servers: dict[str, list[str]] = {}
    for server, tool in filter(None, map(_mcp_entry, entries)):
        servers.setdefault(server, []).append(tool)
    return {server: [] if "*" in tools else tools for server, tools in servers.items()}


def _tier(document: Document, model: str | None, default: Tier) -> tuple[Tier, list[str]]:
    for tier in get_args(Tier):
        if tier == (model or default):
            return tier, []
    if family := next((word for word in str(model).lower().split("-") if word in _FAMILIES), None):
        return _FAMILIES[family], []
    hint = suggestion(str(model), get_args(Tier))
    message = Message(
        "{model} is not a tier, so the role uses `{default}`. {hint}", quoted(model), default, hint
    )
    return default, [document.warning(("model",), message)]


def _tools(
    document: Document, entries: list[str] | None, default: list[Tool]
) -> tuple[list[Tool], list[str]]:
    if entries is None:
        return default, []
    allowed = set()
    warnings = []
    for index, entry in enumerate(entries):
        if _mcp_entry(entry) or (tool := tool_named(entry)) == "web-search":
            continue
        name, limited, _ = entry.partition("(")
        allowed.add(tool)
        if tool is None:
            hint = suggestion(name, [*_TOOL_NAMES, "web-search", "mcp__NAME"])
            message = Message("There is no tool {entry}, so it is ignored. {hint}", quoted(entry), hint)
        elif limited:
            message = Message(
                "{entry} allows all of `{tool}`: the limit in brackets has no effect.", quoted(entry), tool
            )
        else:
            continue
        warnings.append(document.warning(("allowed-tools", index), message))
    return [tool for tool in _TOOL_NAMES if tool in allowed], warnings
