"""Test commands as an agent would type them: for the whole suite, or for one test."""

import re
import shlex
from posixpath import relpath
from typing import NamedTuple

from flowkeeper.engine.projects import EXIT_CODE
from flowkeeper.engine.protocol import SuiteReport
from flowkeeper.engine.toolchain import Suite, Toolchain, without_comment
from flowkeeper.sandbox.shell import ENTERS_FOLDERS, PROJECT_TOOLS
from flowkeeper.toolchains.commands import fill, folder_of
from flowkeeper.toolchains.reports.results import NAME_CHARACTERS
from flowkeeper.toolchains.test_runners.known import mentions, runner_or_generic
from flowkeeper.toolchains.test_runners.runner import Selection, SuiteRunner, as_path

REPORT = "/tmp/report.xml"
# How the ids end that stand for a whole command or file.
NO_NAME = (EXIT_CODE, "::(top level)")
# Options whose output is only for a program to read.
_FOR_PROGRAMS = re.compile(r" --junit-?xml[= ]\{REPORT\}|(?<=go test) -json\b")
# What is left of one simple command.
_REST = re.compile(r"""(?:'[^']*'|"(?:\\.|[^"\\])*"|(?! \d?>)[^;&|)>\n])*""")


class OneTest(NamedTuple):
    command: str
    # False where the runner can't be aimed at a test, so that its file or the whole suite runs.
    is_alone: bool


def whole_suite(command: str) -> str:
    everything = list(runner_or_generic(command).everything)
    return _filled(_FOR_PROGRAMS.sub("", without_comment(command)), everything)


def one_test(toolchain: Toolchain, report: SuiteReport, test: str) -> OneTest:
    """It runs from the root, in any shell of the sandbox, and builds first where the project has to."""
    main = Suite(name="", test=toolchain.test, build=toolchain.build)
    suite = next((each for each in toolchain.suites if test.startswith(f"{each.name}: ")), main)
    case, configured = (report.cases or {}).get(test), suite.test or ""
    runner = runner_or_generic(configured)
    command = _FOR_PROGRAMS.sub("", without_comment(configured))
    # With no case, it is something that did not load.
    path = case.file if case else test if runner.runnable.fullmatch(test) else ""
    file = path and relpath(f"/{path}", f"/{folder_of(command)}")
    selection = Selection(
        id=_own_id(_outermost(test, report).removeprefix(f"{suite.name}: ")),
        file="" if file.startswith("../") else file,
        takes_files="{TESTS}" in command,
    )
    calls = mentions(runner, command)
    is_aimable = (
        (case or path) and len(calls) == 1 and len(test) <= NAME_CHARACTERS and not test.endswith(NO_NAME)
    )
    arguments = runner.select(selection) if is_aimable and runner.select else []
    # A file that is added to the command's own files would narrow nothing.
    has_only_options = len(calls) == 1 and re.fullmatch(r"( -\S+)*", command[calls[0].end() :])
    if (arguments or has_only_options) and not selection.takes_files:
        command = _with_placeholder(command, calls[0].end(), runner)
    variables = [f"export {shlex.join(map('='.join, suite.env.items()))}"] if suite.env else []
    steps = [*suite.build, _filled(command, arguments or _its_file(runner, selection))]
    script = " &&\n".join([*variables, *(_standing_alone(step, len(steps) > 1) for step in steps)])
    return OneTest(script, bool(arguments))


def _outermost(test: str, report: SuiteReport) -> str:
    """A test that another declares runs only when that one does."""
    parents = (test[: found.start()] for found in re.finditer(" > ", test))
    return next((name for name in parents if name in (report.cases or {})), test)


def _own_id(test: str) -> str:
    """Without the number that we give to tests which share a name."""
    return re.sub(r" #\d+$", "", test)


def _its_file(runner: SuiteRunner, selection: Selection) -> list[str]:
    """A runner that picks tests by name may take no paths."""
    takes_it = selection.file and runner.runnable.fullmatch(selection.file)
    return [as_path(selection.file)] if takes_it and runner.select is None else list(runner.everything)


def _with_placeholder(command: str, call_end: int, runner: SuiteRunner) -> str:
    rest = _REST.match(command, call_end)
    end = call_end if runner.wants_options_first or not rest else call_end + len(rest[0].rstrip())
    return f"{command[:end]} {{TESTS}}{command[end:]}"


def _filled(command: str, arguments: list[str]) -> str:
    return fill(command if arguments else command.replace(" {TESTS}", ""), arguments, REPORT)


def _standing_alone(command: str, has_neighbours: bool) -> str:
    """Only our own shell puts a folder's programs on the PATH, and an agent's may keep its folder."""
    entering = ENTERS_FOLDERS.match(command)
    if entering and "PATH=" not in command:
        tools = "".join(f"$PWD/{folder}:" for folder in PROJECT_TOOLS)
        command = f'{entering[0]}PATH="{tools}$PATH" && {command[entering.end() :]}'
    if entering or re.search(r"\bexit\b", command) or (has_neighbours and re.search(r"[;|#\n]", command)):
        return f"({command}\n)" if "#" in command else f"({command})"
    return command
