"""Runs a preset's program in the sandbox, with a gateway of its own in place of the provider."""

import secrets
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from flowkeeper.engine.protocol import JobError, Route
from flowkeeper.executors.command import LOG_TAIL, flow_variables, watch_artifact, written_artifact
from flowkeeper.executors.gateway.addresses import through
from flowkeeper.executors.gateway.app import gateway_app
from flowkeeper.executors.step import AgentStep, Stopped
from flowkeeper.executors.vendors.account import Account
from flowkeeper.executors.vendors.hiding import hidden
from flowkeeper.executors.vendors.launch import Invocation, launch_for
from flowkeeper.executors.vendors.output import Printed
from flowkeeper.executors.vendors.presets import Preset
from flowkeeper.message import Message
from flowkeeper.sandbox.process import Spawned
from flowkeeper.sandbox.shell import Shell
from flowkeeper.serving import serving

WORKING_RULES = """\
You work alone, in a sandbox whose working folder is the repository. Nobody answers questions meanwhile.
Your last message becomes the stage's artifact, word for word. Make it the whole report in Markdown, with \
no preamble."""
TAKING_OVER = "Another agent began this task and was cut off. Its changes, if any, are in the working folder."
ANSWER_AGAIN = """\
You have already done the task, and gave the report below. Act on the notes that follow it, then give your \
whole report again."""

POLL_SECONDS = 0.1
# The sandbox ends with the stage's time, and the hidden settings must be back before that.
CLOSING_SECONDS = 10


def run_vendor(written: dict[str, Any], route: Route, step: AgentStep, shell: Shell) -> str:
    """The artifact. Raises Stopped: with "model" or "model-busy" when another route might do better."""
    preset = Preset.model_validate(written)
    _require(preset, step, shell)
    step.check_budget()
    account = Account(route, step)
    folder = f"{shell.scratch}/agent-{secrets.token_hex(4)}"
    task = [step.spec.instructions, WORKING_RULES, step.spec.prompt, *step.all_notes()]
    if step.usage.calls:
        task.append(TAKING_OVER)
    with _gateway(account, shell) as inner, hidden(preset.hide, step, shell, f"{folder}-aside"):
        program = _Program(preset, launch_for(preset, inner, step.spec, folder), folder, account, step, shell)
        artifact = program.ask(task)
        # A program takes one prompt, so notes that were left meanwhile need it to run again.
        while notes := step.take_notes():
            artifact = program.ask([*task, ANSWER_AGAIN, artifact, *notes])
            task += notes
    return artifact


def _require(preset: Preset, step: AgentStep, shell: Shell) -> None:
    if shell.run(f"command -v -- {shlex.quote(preset.program)}").exit_code:
        message = Message(
            "The sandbox has no `{program}` for the executor `{executor}`. Install it with `{install}`."
            " If it is installed, add the folder that holds its bin/ to FLOWKEEPER_SANDBOX_PATHS.",
            preset.program,
            step.spec.agent_config.executor,
            preset.install,
        )
        raise Stopped(JobError(cause="toolchain", message=message))


@contextmanager
def _gateway(account: Account, shell: Shell) -> Iterator[Route]:
    # With the sandbox off, the port is open to the machine's other users.
    token = f"dummy-{secrets.token_hex(16)}"
    app = gateway_app({token: account}.get, account.watch)
    with shell.listen() as listener, serving(app, listener) as url:
        yield through(account.route, url, token)


@dataclass(frozen=True)
class _Program:
    preset: Preset
    launch: Invocation
    folder: str
    account: Account
    step: AgentStep
    shell: Shell

    def ask(self, parts: list[str]) -> str:
        step, shell = self.step, self.shell
        prompt, prompt_file = "\n\n".join(parts), f"{self.folder}/prompt.md"
        for path, text in (self.launch.files | {prompt_file: prompt}).items():
            shell.write(path, text.encode())
        env = self.launch.env | flow_variables(step, shell)
        watch_artifact(shell, env)
        step.record("prompt", text=prompt)
        step.report(f"starting {step.spec.agent_config.executor}")
        printed, exit_code = Printed(self.preset), None
        with shell.spawn(f"exec {self.launch.command} < {shlex.quote(prompt_file)}", env) as process:
            try:
                exit_code = self._follow(process, printed)
            finally:
                printed.end_line()
                step.record("command", exit_code=exit_code, output=printed.text, errors=process.errors)
        step.report()
        if self.account.stop or exit_code or printed.failure:
            raise Stopped(self._failure(exit_code, printed, process.errors))
        written = written_artifact(shell, env)
        return printed.answer if written is None else written

    def _follow(self, process: Spawned, printed: Printed) -> int | None:
        """The exit status, or None when the gateway says to end the program."""
        step, reported = self.step, (self.step.usage, "")
        while not self.account.stop:
            # A server that the agent left running may keep the stream open for good.
            exit_code = process.wait(0)
            chunk = _receive(process)
            printed.add(chunk)
            if not chunk and exit_code is not None:
                return exit_code
            if not chunk:
                process.wait(POLL_SECONDS)
            if step.seconds_left <= min(CLOSING_SECONDS, step.spec.seconds / 2):
                raise Stopped(step.out_of_time)
            if (latest := (step.usage, printed.activity)) != reported:
                step.report(printed.activity)
                reported = latest
            else:
                step.check_in()
        return None

    def _failure(self, exit_code: int | None, printed: Printed, errors: str) -> JobError:
        if problem := self.account.stop or self.account.last_problem:
            return problem
        executor = self.step.spec.agent_config.executor
        log = "\n".join(filter(None, [errors.strip(), (printed.failure or printed.text).strip()]))
        message = Message("The agent `{executor}` reported an error.", executor)
        if exit_code:
            message = Message("The agent `{executor}` exited with status {status}.", executor, exit_code)
        return JobError(cause="agent", message=message, log=log[-LOG_TAIL:])


def _receive(process: Spawned) -> bytes:
    process.stream.settimeout(POLL_SECONDS)
    with suppress(TimeoutError):
        return process.stream.recv(1 << 20)
    return b""
