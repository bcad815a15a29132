"""Starts a role's MCP servers, and presents their tools to the model."""

import base64
import json
import re
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Any
from zlib import crc32

from mcp import types
from pydantic_ai.tools import ToolDefinition

from flowkeeper.definitions.names import quoted, suggestion
from flowkeeper.engine.protocol import JobError, McpServer
from flowkeeper.executors.builtin.mcp_link import Link, link_to
from flowkeeper.executors.builtin.tools import MAX_OUTPUT, ToolError, WithImages
from flowkeeper.executors.command import LOG_TAIL, NOT_FOUND, NOT_FOUND_REMEDY
from flowkeeper.executors.images import Image, as_image
from flowkeeper.executors.step import AgentStep, Stopped
from flowkeeper.message import Message
from flowkeeper.sandbox.process import Spawned
from flowkeeper.sandbox.shell import Shell

# With the agent's own, this stays within the 128 that OpenAI takes.
MAX_TOOLS = 120
MAX_DESCRIPTION = 4000
LONGEST_NAME = 64
EXIT_SECONDS = 1
MAX_IMAGES = 8


@dataclass(frozen=True)
class McpTool:
    definition: ToolDefinition
    link: Link
    own_name: str

    def call(self, arguments: dict[str, Any]) -> WithImages:
        """Raises ToolError."""
        try:
            result = self.link.call(self.own_name, arguments)
        except ToolError as error:
            raise ToolError(_bounded(str(error))) from None
        images: list[Image] = []
        text = "\n".join(_text(block, self.own_name, images) for block in result.content)
        if not text and result.structured_content is not None:
            text = json.dumps(result.structured_content)
        if result.is_error:
            raise ToolError(_bounded(text) or "The tool failed.")
        return WithImages(_bounded(text) or "Done.", images)


def start_servers(step: AgentStep, shell: Shell, running: ExitStack) -> list[McpTool]:
    """They stop when `running` closes. Raises Stopped."""
    servers = step.spec.agent_config.mcp
    # All are launched before any is waited for.
    processes = {
        name: running.enter_context(shell.spawn(server.command, server.env))
        for name, server in servers.items()
    }
    tools = []
    for name, process in processes.items():
        step.report(f"starting the MCP server {name}")
        link = running.enter_context(link_to(process, step))
        try:
            offered = link.start()
        except ToolError as error:
            raise Stopped(_not_started(name, process, str(error)[:300])) from None
        chosen = _chosen(name, servers[name], offered)
        tools += [McpTool(_definition(name, tool), link, tool.name) for tool in chosen]
    if len(tools) > MAX_TOOLS:
        message = Message(
            "The role's MCP servers offer {number} tools, and the limit is {limit}."
            " List those that it needs, each as `mcp__NAME__TOOL`.",
            len(tools),
            MAX_TOOLS,
        )
        raise Stopped(JobError(cause="agent", message=message))
    return tools


def _chosen(name: str, server: McpServer, offered: list[types.Tool]) -> list[types.Tool]:
    by_name = {tool.name: tool for tool in offered}
    for wanted in server.tools:
        if wanted not in by_name:
            hint = suggestion(wanted, list(by_name)[:MAX_TOOLS])
            message = Message(
                "The role lists {tool}, which the MCP server `{server}` doesn't have. {hint}",
                quoted(wanted),
                name,
                hint,
            )
            raise Stopped(JobError(cause="agent", message=message))
    return [by_name[wanted] for wanted in dict.fromkeys(server.tools or by_name)]


def _definition(server: str, tool: types.Tool) -> ToolDefinition:
    name = f"mcp__{server}__{tool.name}"
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    # MCP allows names that providers refuse. The checksum keeps the changed ones apart.
    if plain != name or len(name) > LONGEST_NAME:
        plain = f"{plain[: LONGEST_NAME - 9]}_{crc32(name.encode()):08x}"
    return ToolDefinition(
        name=plain,
        description=(tool.description or "")[:MAX_DESCRIPTION],
        parameters_json_schema={"properties": {}, **tool.input_schema},
        strict=False,
    )


def _not_started(name: str, process: Spawned, reason: str) -> JobError:
    status = process.wait(EXIT_SECONDS)
    if status is not None:
        reason = Message("It exited with status {status}.", status)
    remedy = NOT_FOUND_REMEDY if status == NOT_FOUND else Message("Check its command in `mcp_servers`.")
    message = Message("The MCP server `{name}` didn't start. {reason} {remedy}", name, reason, remedy)
    return JobError(cause="agent", message=message, log=process.errors[-LOG_TAIL:])


def _text(block: types.ContentBlock, tool: str, images: list[Image]) -> str:
    """An image is described, and added to `images`."""
    match block:
        case types.TextContent():
            return block.text
        case types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ResourceLink():
            return f"{block.name}: {block.uri}"
        case (
            types.ImageContent(data=data)
            | types.EmbeddedResource(resource=types.BlobResourceContents(blob=data))
        ):
            if image := _decoded(tool, data):
                if image.flaw:
                    return f"[An image was left out: {image.flaw}.]"
                if len(images) == MAX_IMAGES:
                    return f"[An image was left out: a result shows at most {MAX_IMAGES}.]"
                images.append(image)
                return f"[{image.description}]"
    return (
        f"[Content of the type {block.type} was left out: only text and PNG, JPEG, GIF and WebP are shown.]"
    )


def _decoded(tool: str, data: str) -> Image | None:
    with suppress(ValueError):
        return as_image(tool, base64.b64decode(data))
    return None


def _bounded(text: str) -> str:
    over = len(text) - MAX_OUTPUT
    return f"{text[:MAX_OUTPUT]}\n[{over:,} more characters were cut. Ask for less.]" if over > 0 else text
