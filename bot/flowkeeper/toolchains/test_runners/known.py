"""The test runners that are known, and which of them a command calls."""

import re

from flowkeeper.engine.toolchain import Toolchain
from flowkeeper.message import Message
from flowkeeper.toolchains.test_runners import cargo, ctest, generic, go, gradle, maven, pytest, unittest
from flowkeeper.toolchains.test_runners.javascript_runners import JAVASCRIPT_RUNNERS
from flowkeeper.toolchains.test_runners.runner import SuiteRunner

# A command that names several is taken to run the first.
RUNNERS = [
    pytest.RUNNER,
    unittest.DJANGO,
    unittest.RUNNER,

    *JAVASCRIPT_RUNNERS,

    go.RUNNER,
    cargo.RUNNER,
    ctest.RUNNER,

    maven.RUNNER,
    gradle.RUNNER,

    generic.RUNNER,
]  # fmt: skip

# What may stand before a runner that is being run, rather than installed or named to another program.
_ENDS_IN_A_CALL = re.compile(
    r"(?!.*\b(?:do|xargs)\s)(?:.*(?:&&|;|\n))? *(?:\w+=\S* +)*(?:(?:uv|poetry|pdm|pipenv|hatch) run +)?"
    r"(?:\S*(?:python[\d.]*|coverage run) +-m +|\S*/)?",
    re.DOTALL,
)
REPORT = "{REPORT}"


def runner_in(command: str) -> SuiteRunner | None:
    return next((runner for runner in RUNNERS if mentions(runner, command)), None)


def runner_or_generic(command: str) -> SuiteRunner:
    return runner_in(command) or generic.RUNNER


def runner_that_printed(output: str) -> SuiteRunner | None:
    return next((runner for runner in RUNNERS if runner.printed and runner.printed(output)), None)


def has_results(command: str) -> bool:
    """Whether a test command is known to give each test's result."""
    return bool(runner_or_generic(command).has_results(with_results(command)))


def with_results(command: str) -> str:
    """Has the runner report each test, where the command plainly runs it once."""
    calls = [(runner, found) for runner in RUNNERS for found in mentions(runner, command)]
    if len(calls) != 1 or re.search(r"\{REPORT\}|junit|-json\b|GOFLAGS|gotestsum", command):
        return command
    runner, found = calls[0]
    before, after = command[: found.end()], command[found.end() :]
    # In a loop, a later run would overwrite the report. A pipe or a file may expect the plain output.
    if not _ENDS_IN_A_CALL.fullmatch(before[: found.start()]) or re.search(r"[|>]", after):
        return command
    return before + runner.report_options + after


def mentions(runner: SuiteRunner, command: str) -> list[re.Match[str]]:
    if not runner.program:
        return []
    return list(re.finditer(rf"(?<![^\s/;&|(@\"'])({runner.program})(?![^\s;&|)\"'])", command))


def result_warnings(toolchain: Toolchain) -> list[str]:
    """One for each test command that is not known to give the result of each test."""
    parts = [toolchain, *(project.toolchain for project in toolchain.projects)]
    commands = [command for part in parts for command in (part.test, *(suite.test for suite in part.suites))]
    return [
        Message(
            "The command `{command}` may give only an exit code, which can't prove a fix. Set `test` in"
            " .github/flowkeeper.yml to a command that calls the test runner itself, or that writes JUnit"
            " XML to `{report}`.",
            command,
            REPORT,
        )
        for command in dict.fromkeys(commands)
        if command and not has_results(command)
    ]
