"""What to say about a toolchain before anything is spent."""

from flowkeeper.engine.toolchain import Toolchain
from flowkeeper.message import Message
from flowkeeper.toolchains.runners.registry import has_results

REPORT = "{REPORT}"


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
