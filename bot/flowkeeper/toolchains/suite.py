"""Runs a project's tests in the sandbox and reads the result of each."""

import re
import shlex
from importlib.resources import files as package_files
from uuid import uuid4

from flowkeeper.engine.protocol import SuiteReport, Toolchain
from flowkeeper.sandbox.shell import Completed, Shell, TooLarge
from flowkeeper.toolchains.narrowing import narrow
from flowkeeper.toolchains.reports import cargo, go, javascript, junit
from flowkeeper.toolchains.reports.results import Results, Unreadable, readable
from flowkeeper.toolchains.runners import NODE_TEST_FLAG, Runner, folder_of, runner_in, with_results

MAX_REPORT_BYTES = 30_000_000
LOG_CHARACTERS = 8_000
WHOLE_COMMAND = "the test command"
PLACEHOLDER = re.compile(r"""(["']?)\{(TESTS|REPORT)\}\1""")
# File and line for each test, ids that don't depend on the files given, and no stop at the first fault.
PYTEST_OPTIONS = "-o junit_family=xunit1 --rootdir=. --continue-on-collection-errors --maxfail=0"


def run_suite(shell: Shell, toolchain: Toolchain, files: list[str]) -> SuiteReport:
    """Narrows the run to the changed test `files` where that is sound."""
    if toolchain.test is None:
        reason = "No test command was found. Set `test` in .github/flowkeeper.yml."
        return SuiteReport(exit_code=127, cases={}, unloadable={WHOLE_COMMAND: reason})
    for step in toolchain.build:
        built = shell.run(step, limit=4 * LOG_CHARACTERS)
        if built.exit_code:
            output = readable(built.output, LOG_CHARACTERS)
            reason = f"`{step}` exited with {built.exit_code}."
            return SuiteReport(
                exit_code=built.exit_code, cases={}, unloadable={"the build": reason}, log=output
            )
    command, runner = with_results(toolchain.test), runner_in(toolchain.test)
    results = Results(shell.workspace, folder_of(command))
    # Node's own JUnit names no files, so its ids are only comparable between whole runs.
    can_narrow = "{TESTS}" in command and not (runner == "node --test" and "{REPORT}" in command)
    arguments = narrow(shell, runner, files, results.folder) if can_narrow else []
    if runner == "node --test" and not re.search(r"--test-reporter|\{REPORT\}", command):
        command = _with_node_reporter(shell, command)

    report = f"{shell.scratch}/report-{uuid4().hex}.{'json' if runner in ('jest', 'vitest') else 'xml'}"
    filled = _fill(command, arguments or (["./..."] if runner == "go test" else []), report)
    env, limit = {}, MAX_REPORT_BYTES
    if "{REPORT}" in command:
        # Set whatever the runner, since a script or a Makefile may call pytest.
        env["PYTEST_ADDOPTS"] = f"{toolchain.env.get('PYTEST_ADDOPTS', '')} {PYTEST_OPTIONS}"
        limit = 4 * LOG_CHARACTERS
    done = shell.run(filled, env=env, limit=limit)

    log, per_test = done.output, True
    try:
        if "{REPORT}" in command:
            _read_report(shell, report, runner, results)
        elif (rendered := _read_output(shell, command, runner, done, results)) is not None:
            log = rendered
        else:
            per_test = False
    except Unreadable as reason:
        results.cases.clear()
        message = f"The test command exited with {done.exit_code}, and {reason}.\n\n{log}"
        results.cannot_load(WHOLE_COMMAND, message)
    return SuiteReport(
        exit_code=done.exit_code,
        whole=not arguments,
        cases=results.cases if per_test else None,
        unloadable=results.unloadable,
        log=readable(log, LOG_CHARACTERS),
    )


def _fill(command: str, arguments: list[str], report: str) -> str:
    values = {"TESTS": shlex.join(arguments), "REPORT": shlex.quote(report)}
    return PLACEHOLDER.sub(lambda placeholder: values[placeholder[2]], command)


def _with_node_reporter(shell: Shell, command: str) -> str:
    reporter = f"{shell.scratch}/node-reporter.mjs"
    shell.write(
        reporter, package_files("flowkeeper.toolchains.reports").joinpath("node-reporter.mjs").read_bytes()
    )
    options = (
        "--test --test-reporter=spec --test-reporter-destination=stdout"
        f" --test-reporter={shlex.quote(reporter)} --test-reporter-destination={{REPORT}}"
    )
    return NODE_TEST_FLAG.sub(lambda _: options, command, count=1)


def _read_report(shell: Shell, path: str, runner: Runner | None, results: Results) -> None:
    try:
        report = shell.read(path, MAX_REPORT_BYTES).removeprefix(b"\xef\xbb\xbf").lstrip()
    except OSError as error:
        raise Unreadable("it left no report") from error
    except TooLarge as error:
        raise Unreadable(f"its report is over the limit of {MAX_REPORT_BYTES:,} bytes") from error
    if runner == "node --test" and not report.startswith(b"<"):
        javascript.read_node(report, results)
    elif report.startswith(b"{"):
        javascript.read_jest(report, results)
    else:
        junit.read(report, results, from_pytest=runner == "pytest")


def _read_output(
    shell: Shell, command: str, runner: Runner | None, done: Completed, results: Results
) -> str | None:
    """Reads results that the runner printed, and returns the log. None: there is only an exit code."""
    log = done.output
    if (runner == "go test" or "GOFLAGS=" in command) and re.search(r"[ '=]--?json\b", command):
        log = go.read(log, shell.run(go.FIND_TESTS, limit=MAX_REPORT_BYTES).output, results)
    elif runner in ("jest", "vitest") and re.search(r"--json\b|--reporter[= ]json\b", command):
        if "--outputFile" in command:
            return None
        printed = re.search(r'(?m)^\{"num\w+":.*', log)
        if not printed:
            raise Unreadable("it printed no report")
        javascript.read_jest(printed[0], results)
        return log.replace(printed[0], "")
    elif runner in ("cargo test", None) and (cargo.TARGET.search(log) or cargo.NOT_BUILT.search(log)):
        cargo.read(log, shell.run(cargo.FIND_TESTS, limit=MAX_REPORT_BYTES).output, results)
    elif runner != "cargo test" or re.search(r" (-q|--quiet)\b", command):
        return None
    if len(done.output.encode()) >= MAX_REPORT_BYTES:
        raise Unreadable(f"its output is over the limit of {MAX_REPORT_BYTES:,} bytes")
    if done.exit_code and not results.cases and not results.unloadable:
        raise Unreadable("it reported no tests")
    return log
