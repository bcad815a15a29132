"""One tiny call with a tool to each configured model and key, by the built-in agent's own client."""

import asyncio
from collections.abc import Iterator
from contextlib import AsyncExitStack

from pydantic_ai.tools import ToolDefinition

from flowkeeper.cli.checks.context import Diagnosis
from flowkeeper.engine.protocol import AgentConfig, AgentSpec, Guidance, Route, Usage
from flowkeeper.engine.toolchain import Toolchain
from flowkeeper.executors.builtin.client import ModelClient
from flowkeeper.executors.builtin.history import History
from flowkeeper.executors.fallbacks import Fallbacks
from flowkeeper.executors.models import configured, import_provider, why_unusable
from flowkeeper.executors.step import AgentStep, Stopped
from flowkeeper.sandbox.errors import OutOfTime
from flowkeeper.settings import Settings

SECONDS = 45
TOOL = ToolDefinition(
    name="confirm",
    description="Confirms that you can call tools.",
    parameters_json_schema={
        "type": "object",
        "properties": {"word": {"type": "string"}},
        "required": ["word"],
    },
)
INSTRUCTIONS, PROMPT = "This is a connection test.", "Call the tool `confirm` once, with the word ok."


def calls(settings: Settings) -> Iterator[Diagnosis]:
    # The check of the models' settings has said why there is none to call.
    configs = [] if why_unusable(settings) else configured(settings)
    routes = list(dict.fromkeys(route for config in configs for route in config.routes))
    if not routes:
        yield Diagnosis("note", "call", "No model was called, so this cost nothing.")
        return
    for route in routes:
        # Or one call's time would go on another's imports.
        import_provider(route.model)
    steps = [_step(route) for route in routes]

    async def call_all() -> list[Diagnosis]:
        return await asyncio.gather(*map(_call, steps))

    yield from asyncio.run(call_all())
    yield Diagnosis("ok", "cost", f"{_cost(sum((step.usage for step in steps), Usage()))} in all")


def call_once(route: Route) -> tuple[Diagnosis, Usage]:
    import_provider(route.model)
    step = _step(route)
    return asyncio.run(_call(step)), step.usage


def _step(route: Route) -> AgentStep:
    """With the one route, so that no fallback hides its failure."""
    spec = AgentSpec(
        origin="", commit="", base="", toolchain=Toolchain(), stage="doctor", role="doctor", attempt=1,
        instructions=INSTRUCTIONS, prompt=PROMPT, artifact="", tools=[], writes="none",
        seconds=SECONDS, max_calls=1, max_tokens=10_000, max_cost=1, agent_config=AgentConfig(routes=[route]),
    )  # fmt: skip
    return AgentStep(spec, lambda _progress: Guidance())


async def _call(step: AgentStep) -> Diagnosis:
    fallbacks = Fallbacks(step)
    route = fallbacks.route
    name = f"{route.model} ({route.key_variable})" if route.key_variable else route.model
    try:
        async with AsyncExitStack() as connections:
            client = ModelClient(step, fallbacks, [TOOL], connections)
            await client.connect()
            response = await client.ask(History.begin(INSTRUCTIONS, PROMPT).messages)
    except Stopped as stopped:
        return Diagnosis("FAIL", "call", stopped.problem.message)
    except OutOfTime:
        remedy = "Check its address and its provider's status. If your own server was loading it, try again."
        return Diagnosis("FAIL", "call", f"{name} gave no answer within {SECONDS} seconds.\n{remedy}")
    if not any(call.tool_name == TOOL.name for call in response.tool_calls):
        remedy = "Turn tool calling on in its server, or choose a model that has it."
        return Diagnosis("FAIL", "call", f"{name} answered without calling the tool.\n{remedy}")
    return Diagnosis("ok", "call", f"{name} called the tool, for {_cost(step.usage)}")


def _cost(usage: Usage) -> str:
    known = f"${usage.cost:.5f}"
    if usage.unpriced:
        known = f"{known} plus an unknown price" if usage.cost else "an unknown price"
    return f"{known} ({usage.tokens:,} tokens)"
