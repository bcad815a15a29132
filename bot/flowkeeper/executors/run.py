"""Runs one agent step."""

from flowkeeper.engine.protocol import MAX_ARTIFACT_BYTES, AgentSpec, Heartbeat, JobResult, Problem
from flowkeeper.executors.command import run_command
from flowkeeper.executors.models import UnusableModel, check_access, import_provider, resolve
from flowkeeper.executors.step import ARTIFACT_TOO_LARGE, CANCELLED, Step, Stopped
from flowkeeper.sandbox.shell import Cancelled, OutOfTime, Shell
from flowkeeper.settings import Settings


def run_agent(spec: AgentSpec, shell: Shell, heartbeat: Heartbeat, settings: Settings) -> JobResult:
    """Blocks until the step ends. An expected failure is a `problem`, with the usage and transcript kept."""
    step = Step(spec, heartbeat)
    try:
        artifact = _execute(step, shell, settings)
    except Stopped as stop:
        return step.result(problem=stop.problem)
    except Cancelled:
        return step.result(problem=CANCELLED)
    except OutOfTime:
        return step.result(problem=step.out_of_time)
    if len(artifact.encode()) > MAX_ARTIFACT_BYTES:
        return step.result(problem=ARTIFACT_TOO_LARGE)
    return step.result(artifact=artifact)


def _execute(step: Step, shell: Shell, settings: Settings) -> str:
    if settings.agent_command:
        return run_command(settings.agent_command, step, shell)
    try:
        step.model = resolve(step.spec.model, settings)
        check_access(step.model)
    except UnusableModel as error:
        raise Stopped(Problem(cause="model", message=str(error))) from None

    # pydantic-ai takes seconds to import, and most commands never need it.
    import_provider(step.model)
    from flowkeeper.executors.builtin.loop import run_builtin

    return run_builtin(step, shell)
