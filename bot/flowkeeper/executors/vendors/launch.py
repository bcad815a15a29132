"""Turns a preset into the files, variables and command line for one job."""

import shlex
from dataclasses import dataclass

from jinja2 import TemplateError

from flowkeeper.engine.protocol import AgentSpec, JobError, Route
from flowkeeper.executors.gateway.addresses import family, model_name, speaks_responses
from flowkeeper.executors.providers import provider_name
from flowkeeper.executors.step import Stopped
from flowkeeper.executors.vendors.presets import Preset
from flowkeeper.executors.vendors.templates import TemplateValues, render
from flowkeeper.message import Message


@dataclass(frozen=True)
class Invocation:
    command: str
    env: dict[str, str]
    files: dict[str, str]


def launch_for(preset: Preset, route: Route, spec: AgentSpec, folder: str) -> Invocation:
    """`route` leads to the job's gateway."""
    values = _values(route, spec, folder)
    try:
        arguments = filter(None, (render(argument, values) for argument in preset.arguments))
        env = {name: render(value, values) for name, value in preset.env.items()}
        files = {f"{folder}/{path}": render(text, values) for path, text in preset.files.items()}
    except (TemplateError, TypeError) as error:
        message = Message(
            "A template in the preset `{executor}` failed: {detail}. Correct its file.",
            spec.agent_config.executor,
            error,
        )
        raise Stopped(JobError(cause="agent", message=message)) from None
    return Invocation(shlex.join([preset.program, *arguments]), env, files)


def _values(route: Route, spec: AgentSpec, folder: str) -> TemplateValues:
    protocols = {"anthropic": "messages", "google": "gemini", "openai": "chat"}
    servers = spec.agent_config.mcp
    return TemplateValues(
        model=model_name(route),
        provider=provider_name(route.model).removesuffix("-responses"),
        protocol="responses" if speaks_responses(route) else protocols[family(route)],
        url=str(route.url),
        key=str(route.key),
        folder=folder,
        effort=spec.effort or "",
        web_search=spec.agent_config.web_search,
        mcp={
            name: {"command": "bash", "args": ["-c", server.command], "env": server.env}
            for name, server in servers.items()
        },
        mcp_tools={name: list(server.tools) for name, server in servers.items() if server.tools},
    )
