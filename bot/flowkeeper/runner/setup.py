"""Runs a project's setup commands."""

import time
from collections.abc import Sequence
from pathlib import Path

import yaml
from pathspec import GitIgnoreSpec

from flowkeeper.engine.runtimes import VersionUsed
from flowkeeper.engine.toolchain import Suite, Toolchain
from flowkeeper.git.repository import Repository
from flowkeeper.message import Message, joined
from flowkeeper.runner.context import JobContext
from flowkeeper.runner.failure import JobFailed
from flowkeeper.runner.installer_hosts import limit_to_registries
from flowkeeper.sandbox.network import Allowance
from flowkeeper.sandbox.shell import Shell
from flowkeeper.toolchains.commands import as_typed, shown
from flowkeeper.toolchains.errors import first_error, remedy_beyond_commands
from flowkeeper.toolchains.linters.running import install
from flowkeeper.toolchains.readiness import lacking_in_image, missing_among, missing_programs, record_setup
from flowkeeper.toolchains.reports.results import readable
from flowkeeper.toolchains.versions.provide import NoSuchVersion, as_set_up, provide

REFUSALS_NAMED = 5
MAX_OUTPUT_BYTES = 2_000_000
LAST_CHARACTERS = 2_000
# Of the job's time, for one command that sets up a suite beside the main one.
OTHER_SUITE_SHARE = 0.25
CORRECT_SETUP = Message(
    "Correct the cause, or give the right commands under `setup` in .github/flowkeeper.yml."
)
LET_IT_REACH = Message("Check the address, and let the sandbox reach it.")

Setup = Toolchain | Suite


def first_setup(job: JobContext, shell: Shell, allowance: Allowance) -> list[VersionUsed]:
    """All of it, with the versions that the project asks for."""
    toolchain = job.spec.toolchain
    try:
        versions = provide(shell, toolchain.runtimes, allowance, job.heartbeat.announce)
    except NoSuchVersion as error:
        # Node and Go may come through a private registry.
        job.packages.check(has_failed=True)
        raise JobFailed("toolchain", error.message) from None
    lacking = [each.problem for each in versions if each.problem and not each.name]
    if lacking and missing_among(shell, toolchain.needs):
        job.packages.check(has_failed=True)
        raise JobFailed("toolchain", lacking[0])
    check_programs(shell, toolchain.needs)
    limit_to_registries(job, shell, allowance)
    run_setup(job, shell, allowance, setups(toolchain), versions)
    return list(as_set_up(shell, versions))


def check_programs(shell: Shell, programs: list[str]) -> None:
    if missing := missing_among(shell, programs):
        if shell.image:
            raise JobFailed("toolchain", lacking_in_image(shell.image.name, missing))
        message = Message(
            "This project needs {programs}, which the sandbox doesn't have. Install what is missing on the"
            " machine that runs Flowkeeper. If it is there already, add the folder that holds its bin/ to"
            " FLOWKEEPER_SANDBOX_PATHS.",
            missing,
        )
        raise JobFailed("toolchain", message)


def setups(toolchain: Toolchain) -> list[Setup]:
    """The main one first. Suites of one project share theirs."""
    every: list[Setup] = [toolchain, *toolchain.suites]
    distinct: dict[tuple[str, ...], Setup] = {}
    for each in every:
        distinct.setdefault(tuple(each.setup), each)
    return [each for each in distinct.values() if each.setup]


def differing_setups(repository: Path, one: str, other: str, toolchain: Toolchain) -> list[Setup]:
    """Those that read something in which the two commits differ."""
    every = setups(toolchain)
    if not every or one == other:
        return []
    changed = [change.path for change in Repository(repository).changes(one, other)]

    def is_stale(inputs: list[str] | None) -> bool:
        return bool(changed) if inputs is None else any(GitIgnoreSpec.from_lines(inputs).match_files(changed))

    return [each for each in every if is_stale(each.setup_inputs)]


def run_setup(
    job: JobContext,
    shell: Shell,
    allowance: Allowance,
    chosen: list[Setup],
    versions: Sequence[VersionUsed] = (),
) -> None:
    """Only the main project's failure stops the job. Another's is kept for its tests to report."""
    job.packages.forget_reads()
    for each in chosen:
        if isinstance(each, Suite):
            failure = missing_programs(shell, each) or _set_up_other(job, shell, allowance, each)
            record_setup(shell, each, failure)
        else:
            _set_up_main(job, shell, allowance, versions)
    job.packages.check(has_failed=False)


def install_linters(job: JobContext, shell: Shell) -> list[str]:
    """The names of those that failed. They share part of the job's time, and none can stop it."""
    deadline = time.monotonic() + job.spec.seconds * OTHER_SUITE_SHARE
    job.watch.allow(job.spec.seconds)
    failed = []
    for linter in job.spec.toolchain.linters:
        job.heartbeat.announce(f"setup: {linter.name}")
        if not install(shell, linter, deadline - time.monotonic()) and not linter.is_guess:
            failed.append(linter.name)
    return failed


def _set_up_main(
    job: JobContext, shell: Shell, allowance: Allowance, versions: Sequence[VersionUsed]
) -> None:
    for command in job.spec.toolchain.setup:
        job.heartbeat.announce(f"setup: {shown(command)}")
        done = shell.run(command, limit=MAX_OUTPUT_BYTES)
        if done.exit_code != 0:
            job.packages.check(has_failed=True)
            raise _failure(job, allowance, versions, command, done.exit_code, done.output)


def _failure(
    job: JobContext,
    allowance: Allowance,
    versions: Sequence[VersionUsed],
    command: str,
    status: int,
    output: str,
) -> JobFailed:
    """Other commands are advised only where no cause with a remedy of its own is known."""
    log = _excerpt(output)
    refusals = [
        Message("The sandbox kept it from reaching {host}: {reason}.", host, reason)
        for host, reason in list(allowance.refused.items())[:REFUSALS_NAMED]
    ]
    lacks = [
        *job.packages.hints(allowance),
        *job.missing[:REFUSALS_NAMED],
        *[each.problem for each in versions if each.problem and not each.is_harmless][:REFUSALS_NAMED],
    ]
    # Our own proxy's refusal looks like an outage.
    beyond = "" if refusals else remedy_beyond_commands(log)
    remedies = lacks or [beyond or (LET_IT_REACH if refusals else CORRECT_SETUP)]
    is_commands = remedies == [CORRECT_SETUP]
    message = joined(
        Message("The setup command `{command}` exited with status {status}.", shown(command), status),
        _cause(output),
        *refusals,
        *remedies,
        *[each.problem for each in versions if each.is_harmless][:REFUSALS_NAMED],
    )
    if is_commands and not job.spec.toolchain.chosen_by:
        log += f"\n\n{_to_try(job.spec.toolchain, command)}"
    return JobFailed(
        "setup", message, log, failed_key="setup" if is_commands else None, is_beyond_commands=bool(beyond)
    )


def _set_up_other(job: JobContext, shell: Shell, allowance: Allowance, suite: Suite) -> str:
    """Why it failed, or nothing."""
    for command in suite.setup:
        name = shown(command)
        job.heartbeat.announce(f"setup: {name}")
        seconds = job.spec.seconds * OTHER_SUITE_SHARE
        done = shell.run(command, env=suite.env, limit=MAX_OUTPUT_BYTES, timeout=seconds)
        if done.exit_code != 0:
            ending = (
                f"was stopped after {seconds:,.0f} seconds"
                if done.timed_out
                else f"exited with status {done.exit_code}"
            )
            cause = joined(_cause(done.output), *job.packages.hints(allowance))
            return (
                f"The setup command `{name}` {ending}.{cause and ' '}{cause} Correct the cause, or give "
                f"this project's own `setup` under `projects` in .github/flowkeeper.yml."
                f"\n\n{_excerpt(done.output)}"
            )
    return ""


def _cause(output: str) -> str:
    error = first_error(output).partition("\n")[0].strip()
    return error and Message('Its first error was "{detail}".', error)


def _excerpt(output: str) -> str:
    """The first error and the end."""
    whole = readable(output, MAX_OUTPUT_BYTES)
    if len(whole) <= LAST_CHARACTERS:
        return whole
    start = first_error(whole)[:LAST_CHARACTERS]
    opening = f"The first error:\n{start}" if start else whole[: LAST_CHARACTERS // 2]
    return f"{opening}\n\nThe end of the output:\n{whole[-LAST_CHARACTERS:]}"


def _to_try(toolchain: Toolchain, failed: str) -> str:
    def dump(value: object) -> str:
        return yaml.safe_dump(value, sort_keys=False, width=10_000, allow_unicode=True)

    lines = ["# Put this in .github/flowkeeper.yml, and correct the marked line:\n", "setup:\n"]
    for command in toolchain.setup:
        lines += ["# This one failed:\n"] * (command == failed) + [dump([as_typed(command)])]
    env = {name: value for name, value in toolchain.env.items() if f"${name}" in "".join(toolchain.setup)}
    rest = {key: value for key, value in {"test": toolchain.test, "env": env}.items() if value}
    return "".join([*lines, dump(rest) if rest else ""]).strip()
