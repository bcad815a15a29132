"""Chooses who does an agent job, and with which models and tools."""

from collections.abc import Collection

from flowkeeper.definitions.names import quoted, suggestion
from flowkeeper.definitions.role import Role
from flowkeeper.engine.protocol import AgentConfig, McpServer
from flowkeeper.executors.providers import PROVIDERS, provider_name, provider_of
from flowkeeper.executors.routes import UnusableModel, entries, routes_for
from flowkeeper.executors.vendors import presets
from flowkeeper.message import Message, joined
from flowkeeper.settings import Settings


def agent_config_for(
    settings: Settings, model: str, executor: str | None = None, allowed: Collection[str] = ()
) -> AgentConfig:
    """`executor` is the stage's or the repository's, and `allowed` the flow's. Raises UnusableModel."""
    if settings.agent_command:
        return AgentConfig(executor="command", command=settings.agent_command)
    name = (executor or settings.executor).lower()
    if name == "command":
        raise UnusableModel("The executor `command` has no command. Set FLOWKEEPER_AGENT_COMMAND.")
    if name == "builtin":
        return AgentConfig(routes=routes_for(model, settings))
    return _vendor(settings, model, name, allowed)


def with_tools(agent_config: AgentConfig, settings: Settings, role: Role) -> AgentConfig:
    """Adds what the role lists and the operator provides."""
    servers = {
        name: McpServer(command=program.command, env=program.env, tools=role.mcp[name])
        for name, program in settings.mcp_servers.items()
        if name in role.mcp
    }
    return agent_config.model_copy(
        update={"mcp": servers, "web_search": role.web_search and settings.web_search}
    )


def missing_tools(settings: Settings, role: Role) -> list[str]:
    warnings: list[str] = [
        Message(
            "The role {role} lists the MCP server {server}, which the operator has not named.",
            role.name,
            name,
        )
        for name in role.mcp
        if name not in settings.mcp_servers
    ]
    if role.web_search and not settings.web_search:
        warnings.append(
            Message("The role {role} lists web search, which the operator has not allowed.", role.name)
        )
    return warnings


def unknown_providers(settings: Settings, providers: Collection[str]) -> list[Message]:
    """A warning, if a flow's `providers` has names that mean nothing here."""
    names = [name for name in providers if name.lower() not in presets.RESERVED]
    try:
        known = presets.load(settings) if names else {}
    except UnusableModel as error:
        return [joined(str(error))]
    if unknown := [name for name in names if name.lower() not in known]:
        return [Message("Unknown providers are ignored: {names}.", ", ".join(map(quoted, unknown)))]
    return []


def _vendor(settings: Settings, model: str, name: str, allowed: Collection[str]) -> AgentConfig:
    known = presets.load(settings)
    if name not in known:
        raise UnusableModel(
            Message(
                "There is no executor {name}. {hint}", quoted(name), suggestion(name, ["builtin", *known])
            )
        )
    if allowed and name not in map(str.lower, allowed):
        raise UnusableModel(
            Message(
                "This flow's `providers` doesn't allow the executor `{name}`."
                " Add it there, or set `executor: builtin`.",
                name,
            )
        )
    preset = known[name]
    listed = [entry.model for entry in entries(settings.models.get(model) or settings.model or "")]
    in_a_cloud = [each for each in listed if provider_of(each).is_cloud]
    if in_a_cloud and not any(provider_name(each) in preset.providers for each in listed):
        # Code that is meant to stay in a cloud must not go to a maker whose key happens to be set.
        raise UnusableModel(
            Message(
                "The executor `{name}` can't use `{model}`. Set `executor: builtin`,"
                " or list a model of {providers} in `models`.",
                name,
                in_a_cloud[0],
                ", ".join(preset.providers),
            )
        )
    routes = routes_for(model, settings, preset.providers)
    if not routes:
        keys = dict.fromkeys(key for each in preset.providers for key in PROVIDERS[each].key_variables)
        raise UnusableModel(
            f"The executor `{name}` needs a model of {' or '.join(preset.providers)}, and `{model}` has none."
            f" Set {' or '.join(keys)}, or list such a model in `models`."
        )
    return AgentConfig(executor=name, preset=preset.model_dump(mode="json"), routes=routes)
