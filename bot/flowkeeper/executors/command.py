"""The operator's own program as the agent, inside the sandbox."""

from flowkeeper.engine.protocol import MAX_ARTIFACT_BYTES, JobError, Usage
from flowkeeper.executors.step import ARTIFACT_TOO_LARGE, AgentStep, Stopped
from flowkeeper.message import Message, joined
from flowkeeper.sandbox.errors import TooLarge
from flowkeeper.sandbox.shell import Completed, Shell

LOG_TAIL = 4000
NOT_FOUND = 127
NOT_FOUND_REMEDY = Message(
    "That means that a program wasn't found in the sandbox."
    " Add its folder to FLOWKEEPER_SANDBOX_PATHS, and name it by its full path."
)

# An earlier attempt's artifact stays readable. Backdating it shows whether this attempt writes it again,
# even with the same text.
BACKDATE = """
[ -d "${FLOW_ARTIFACT%/*}" ] || mkdir -p "${FLOW_ARTIFACT%/*}"
[ ! -e "$FLOW_ARTIFACT" ] || touch -c -t 200001010000 "$FLOW_ARTIFACT"
"""
WAS_WRITTEN = """
[[ -e $FLOW_ARTIFACT || -L $FLOW_ARTIFACT ]] && [ -n "$(find "$FLOW_ARTIFACT" -prune -newermt 2000-01-02)" ]
"""


def run_command(command: str, step: AgentStep, shell: Shell) -> str:
    spec, env = step.spec, flow_variables(step, shell)
    step.model, step.usage = "agent command", Usage(unpriced=True)
    prompt = "\n\n".join([spec.instructions, spec.prompt, *step.take_notes()])
    step.record("prompt", text=prompt)
    step.report("running the agent command")

    watch_artifact(shell, env)
    # The room above the limit lets an oversized answer be seen as one, and not be cut to fit.
    done = shell.run(command, stdin=prompt.encode(), env=env, limit=2 * MAX_ARTIFACT_BYTES, split_errors=True)
    step.record("command", exit_code=done.exit_code, output=done.output, errors=done.errors)
    if done.exit_code != 0:
        raise Stopped(_failure(done))
    written = written_artifact(shell, env)
    return done.output if written is None else written


def flow_variables(step: AgentStep, shell: Shell) -> dict[str, str]:
    spec = step.spec
    return {
        "FLOW_STAGE": spec.stage,
        "FLOW_SUBTASK": spec.subtask or "",
        "FLOW_ROLE": spec.role,
        "FLOW_ATTEMPT": str(spec.attempt),
        "FLOW_ARTIFACT": f"{shell.workspace}/.workbench/artifacts/{spec.artifact}",
    }


def watch_artifact(shell: Shell, env: dict[str, str]) -> None:
    shell.run(BACKDATE, env=env)


def written_artifact(shell: Shell, env: dict[str, str]) -> str | None:
    """The file at FLOW_ARTIFACT, if it has been written since `watch_artifact`."""
    return (
        None
        if shell.own_tools.run(WAS_WRITTEN, env=env).exit_code
        else _read_artifact(shell, env["FLOW_ARTIFACT"])
    )


def _failure(done: Completed) -> JobError:
    message = Message("The agent command exited with status {status}.", done.exit_code)
    if done.exit_code == NOT_FOUND:
        message = joined(message, NOT_FOUND_REMEDY)
    log = "\n".join(filter(None, [done.output.rstrip(), done.errors.rstrip()]))
    return JobError(cause="agent", message=message, log=log[-LOG_TAIL:])


def _read_artifact(shell: Shell, path: str) -> str:
    try:
        return shell.read(path, MAX_ARTIFACT_BYTES).decode("utf-8-sig", "replace")
    except TooLarge:
        raise Stopped(ARTIFACT_TOO_LARGE) from None
    except OSError:
        message = Message("The agent command left something at FLOW_ARTIFACT that isn't a readable file.")
        raise Stopped(JobError(cause="agent", message=message)) from None
