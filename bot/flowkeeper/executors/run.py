"""Runs one agent step."""

from typing import Any

from flowkeeper.engine.answers.parts import unwrapped
from flowkeeper.engine.protocol import MAX_ARTIFACT_BYTES, AgentSpec, Heartbeat, JobError, JobResult
from flowkeeper.executors.command import LOG_TAIL, run_command
from flowkeeper.executors.fallbacks import Fallbacks
from flowkeeper.executors.models import import_provider
from flowkeeper.executors.step import ARTIFACT_TOO_LARGE, CANCELLED, AgentStep, Stopped, WorkspaceFiles
from flowkeeper.executors.text_calls import is_call_as_text
from flowkeeper.message import Message
from flowkeeper.sandbox.errors import Cancelled, OutOfTime
from flowkeeper.sandbox.shell import Shell

CALL_AS_TEXT = Message(
    "The agent's answer is a tool call written as text, not a report."
    " Check that its model's server has tool calling turned on, then resume."
)


def run_agent(
    spec: AgentSpec, shell: Shell, heartbeat: Heartbeat, files: WorkspaceFiles | None = None
) -> JobResult:
    """Blocks until the step ends. An expected failure is a `problem`, with the usage and transcript kept."""
    step = AgentStep(spec, heartbeat)
    try:
        artifact = _execute(step, shell, files)
    except Stopped as stop:
        return step.result(problem=stop.problem)
    except Cancelled:
        return step.result(problem=CANCELLED)
    except OutOfTime:
        return step.result(problem=step.out_of_time)
    if len(artifact.encode()) > MAX_ARTIFACT_BYTES:
        return step.result(problem=ARTIFACT_TOO_LARGE)
    if is_call_as_text(artifact := unwrapped(artifact)):
        return step.result(problem=JobError(cause="agent", message=CALL_AS_TEXT, log=artifact[-LOG_TAIL:]))
    return step.result(artifact=artifact)


def _execute(step: AgentStep, shell: Shell, files: WorkspaceFiles | None) -> str:
    agent_config = step.spec.agent_config
    step.lay_attachments(shell)
    if agent_config.command:
        return run_command(agent_config.command, step, shell)
    fallbacks = Fallbacks(step)
    try:
        if agent_config.preset:
            return _by_vendor(agent_config.preset, step, shell, fallbacks)
        # pydantic-ai takes seconds to import, and most commands never need it.
        import_provider(fallbacks.route.model)
        from flowkeeper.executors.builtin.loop import run_builtin

        return run_builtin(step, shell, fallbacks, files)
    finally:
        step.model = (
            f"{agent_config.executor} with {fallbacks.used}" if agent_config.preset else fallbacks.used
        )


def _by_vendor(preset: dict[str, Any], step: AgentStep, shell: Shell, fallbacks: Fallbacks) -> str:
    # Only these executors need the gateway's web server.
    from flowkeeper.executors.vendors.run import run_vendor

    while True:
        try:
            return run_vendor(preset, fallbacks.route, step, shell)
        except Stopped as stop:
            if stop.problem.cause not in ("model", "model-busy"):
                raise
            fallbacks.move_on(stop.problem)
