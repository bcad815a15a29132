"""Runs a repository's tests in the sandbox and reads the result of each."""

from collections import defaultdict
from collections.abc import Sequence
from posixpath import normpath

from flowkeeper.engine.projects import cases_of, holds
from flowkeeper.engine.protocol import LONGEST_TEST_SECONDS, SuiteReport
from flowkeeper.engine.toolchain import Suite, Toolchain
from flowkeeper.sandbox.shell import Completed, Shell
from flowkeeper.toolchains.attempts import LOG_CHARACTERS, WHOLE_COMMAND, run_command
from flowkeeper.toolchains.commands import folder_of
from flowkeeper.toolchains.errors import first_error
from flowkeeper.toolchains.readiness import why_not_ready
from flowkeeper.toolchains.reports.results import readable
from flowkeeper.toolchains.test_runners.known import runner_or_generic
from flowkeeper.toolchains.test_runners.runner import SuiteRunner

BUILD = "the build"
CANNOT_RUN = 127


def run_suite(
    shell: Shell,
    toolchain: Toolchain,
    files: list[str],
    test_seconds: int = LONGEST_TEST_SECONDS,
    tests: Sequence[str] = (),
    lists: bool = False,
) -> SuiteReport:
    """Narrows the run to the changed test `files` where that is sound. See SuiteSpec for the rest."""
    if toolchain.test is None:
        reason = "No test command was found. Set `test` in .github/flowkeeper.yml."
        return SuiteReport(exit_code=CANNOT_RUN, cases={}, unloadable={WHOLE_COMMAND: reason})
    suites = [Suite(name="", test=toolchain.test, build=toolchain.build), *toolchain.suites]
    built: dict[str, Completed] = {}
    reports: dict[str, SuiteReport] = {}
    for suite, own_files in _concerned(suites, files):
        env = toolchain.env | suite.env
        if reason := why_not_ready(shell, suite):
            report = SuiteReport(
                exit_code=CANNOT_RUN, cases={}, unloadable={WHOLE_COMMAND: reason}, log=reason
            )
        else:
            failed = _build(shell, suite.build, env, built)
            report = failed or run_command(
                shell, suite.test or "", env, own_files, test_seconds, tests, lists
            )
        reports[suite.name] = report
    return _merged(reports, len(suites)) if toolchain.suites else reports[""]


def _build(
    shell: Shell, steps: list[str], env: dict[str, str], built: dict[str, Completed]
) -> SuiteReport | None:
    """The report of a step that fails. Suites may share their steps, and `built` has those already run."""
    for step in steps:
        if step not in built:
            built[step] = shell.run(step, env=env, limit=1_000_000)
        done = built[step]
        if done.exit_code:
            reason = f"`{step}` exited with {done.exit_code}.\n\n{first_error(done.output)}".strip()
            return SuiteReport(
                exit_code=done.exit_code,
                cases={},
                unloadable={BUILD: reason.replace(f"{shell.workspace}/", "")},
                log=readable(done.output, LOG_CHARACTERS),
            )
    return None


def _concerned(suites: list[Suite], files: list[str]) -> list[tuple[Suite, list[str]]]:
    """Each suite that has to run, with its share of the files. None of them: all of it runs."""
    shares: dict[str, list[str]] = defaultdict(list)
    for file in files:
        holding = [suite for suite in suites if holds(_folder(suite), file)]
        # A file that no runner can be given, such as a fixture, may matter to any suite around it.
        for suite in _running(holding, file) or holding or suites:
            shares[suite.name].append(file)
    return [(suite, shares[suite.name]) for suite in suites if shares[suite.name] or not files]


def _running(holding: list[Suite], file: str) -> list[Suite]:
    """Of those with one runner, only the innermost run the file."""
    able = [suite for suite in holding if _runner(suite).runnable.fullmatch(file)]
    return [
        suite
        for suite in able
        if not any(_runner(other) is _runner(suite) and _depth(other) > _depth(suite) for other in able)
    ]


def _folder(suite: Suite) -> str:
    return normpath(folder_of(suite.test or ""))


def _depth(suite: Suite) -> int:
    return 0 if _folder(suite) == "." else len(_folder(suite))


def _runner(suite: Suite) -> SuiteRunner:
    return runner_or_generic(suite.test or "")


def _merged(reports: dict[str, SuiteReport], suites: int) -> SuiteReport:
    """The main suite's ids stay as they are, and the others' begin with their suite's name."""

    def named(suite: str, name: str) -> str:
        return f"{suite}: {name}" if suite else name

    # Only the end of a long log is shown, so failures go last.
    in_order = sorted(reports.items(), key=lambda each: bool(each[1].exit_code))
    share = max(500, LOG_CHARACTERS // len(reports))
    logs = [
        f"{named(suite, 'exit code')} {each.exit_code}\n{readable(each.log, share)}"
        for suite, each in in_order
    ]
    cases = {
        named(suite, name): case for suite, each in reports.items() for name, case in cases_of(each).items()
    }
    has_exit_codes_only = len(reports) == suites and all(each.cases is None for each in reports.values())
    return SuiteReport(
        exit_code=in_order[-1][1].exit_code,
        whole=len(reports) == suites and all(each.whole for each in reports.values()),
        is_listing=any(each.is_listing for each in reports.values()),
        cases=None if has_exit_codes_only else cases,
        unloadable={
            named(suite, name) if name in (WHOLE_COMMAND, BUILD) else name: error
            for suite, each in reports.items()
            for name, error in each.unloadable.items()
        },
        cut_short=any(each.cut_short for each in reports.values()),
        log="\n\n".join(logs),
    )
