"""Runs one test command, and again without any test that hangs or kills the runner."""

import re
from collections.abc import Sequence
from posixpath import relpath
from uuid import uuid4

from flowkeeper.engine.protocol import Case, SuiteReport
from flowkeeper.sandbox.shell import Completed, Shell
from flowkeeper.toolchains.commands import folder_of
from flowkeeper.toolchains.progress import SuiteProgress
from flowkeeper.toolchains.reports.results import Results, Unreadable, identifier, readable
from flowkeeper.toolchains.test_runners import generic
from flowkeeper.toolchains.test_runners.known import runner_or_generic, runner_that_printed, with_results
from flowkeeper.toolchains.test_runners.runner import Attempt, SuiteRunner
from flowkeeper.toolchains.watchdog import Watchdog

LOG_CHARACTERS = 8_000
LAST_OUTPUT_CHARACTERS = 1_500
MAX_ATTEMPTS = 4
WHOLE_COMMAND = "the test command"
MAX_FILES = 200
# Runners read these as a pattern, a line number or a test's name, however the shell quotes them.
SPECIAL = re.compile(r"[][(){}*?+^$|\\:!\n]|\.\.\.")


def run_command(
    shell: Shell,
    command: str,
    env: dict[str, str],
    files: list[str],
    test_seconds: int,
    tests: Sequence[str],
    lists: bool,
) -> SuiteReport:
    runner, folder = runner_or_generic(command), folder_of(command)
    so_far: SuiteReport | None = None
    culprits: list[str] = []
    finished: set[str] = set()
    for number in range(MAX_ATTEMPTS):
        attempt = Attempt(
            shell=shell,
            command=with_results(command),
            folder=folder,
            scratch=f"{shell.scratch}/{uuid4().hex}",
            test_seconds=test_seconds,
            env=dict(env),
            progress=SuiteProgress(Results(shell.workspace, folder)),
            culprits=culprits,
            number=number,
            finished=finished,
            may_list=lists,
        )
        _narrow(attempt, runner, files)
        attempt.tests = tests if attempt.files else ()
        report, at_fault = _attempt(attempt, runner)
        so_far = _continued(so_far, report) if so_far else report
        resumes = runner.resumes and not set(at_fault) <= set(culprits)
        if not (resumes if attempt.again is None else attempt.again):
            break
        culprits = [*culprits, *at_fault]
    assert so_far
    return so_far


def _attempt(attempt: Attempt, runner: SuiteRunner) -> tuple[SuiteReport, list[str]]:
    """Its report, and the tests that hung or killed the runner."""
    per_test = bool(runner.has_results(attempt.command))
    runner.prepare(attempt)
    watchdog = Watchdog(attempt)
    done = watchdog.run()
    if not per_test and runner is generic.RUNNER and (hidden := runner_that_printed(done.output)):
        runner, per_test = hidden, True
    results, log = Results(attempt.shell.workspace, attempt.folder), done.output
    at_fault: list[str] = []
    if per_test:
        results, log = _read(attempt, runner, done)
        at_fault = watchdog.hung if done.timed_out else attempt.progress.unfinished()
        _blame(attempt, at_fault, done, results)
    if watchdog.stalled:
        reason = f"The test command was stopped, because {watchdog.stalled}."
        results.cannot_load(WHOLE_COMMAND, f"{reason}\n\n{log}")
        log += f"\n{reason}"
    report = SuiteReport(
        exit_code=done.exit_code or int(bool(at_fault or results.unloadable)),
        whole=not (attempt.files or attempt.is_listing),
        is_listing=attempt.is_listing,
        cases=results.cases if per_test else None,
        unloadable=results.unloadable if per_test else {},
        cut_short=bool(at_fault or attempt.again) or done.timed_out or results.cut_short,
        log=readable(log, LOG_CHARACTERS),
    )
    return report, at_fault


def _read(attempt: Attempt, runner: SuiteRunner, done: Completed) -> tuple[Results, str]:
    results = Results(attempt.shell.workspace, attempt.folder)
    try:
        return results, runner.read(attempt, done, results)
    except Unreadable as reason:
        results = attempt.progress.results
        if not attempt.progress.running:
            message = f"The test command exited with {done.exit_code}, and {reason}.\n\n{done.output}"
            results.cannot_load(WHOLE_COMMAND, message)
        return results, done.output


def _blame(attempt: Attempt, at_fault: list[str], done: Completed, results: Results) -> None:
    if done.timed_out:
        reason = f"The test was stopped after {attempt.test_seconds} seconds."
    else:
        reason = f"The test runner ended in the middle of this test, with status {done.exit_code}."
    for name, test in attempt.progress.running.items():
        # The others were only interrupted, so they have no result.
        known = results.cases.pop(identifier(name), Case("failed"))
        if name in at_fault:
            details = known.message or done.output[-LAST_OUTPUT_CHARACTERS:]
            file, line = (known.file, known.line) if known.file else (test.file, test.line)
            results.add(name, "failed", file, line, f"{reason}\n\n{details}", hung=done.timed_out)


def _continued(earlier: SuiteReport, later: SuiteReport) -> SuiteReport:
    """A test's first result stands."""
    return earlier.model_copy(
        update={
            "exit_code": earlier.exit_code or later.exit_code,
            "whole": later.whole,
            "cases": {**(earlier.cases or {}), **(later.cases or {}), **(earlier.cases or {})},
            "unloadable": later.unloadable | earlier.unloadable,
            "cut_short": later.cut_short or WHOLE_COMMAND in later.unloadable,
            "log": readable(f"{earlier.log}\n\n{later.log}", LOG_CHARACTERS),
        }
    )


def _narrow(attempt: Attempt, runner: SuiteRunner, files: list[str]) -> None:
    """Sets the attempt's `arguments`, and its `files` unless only the whole suite will do."""
    paths = _runnable(attempt, runner, files) if "{TESTS}" in attempt.command else []
    arguments = runner.narrow(attempt, paths) if paths else []
    attempt.arguments, attempt.files = (arguments, paths) if arguments else (list(runner.everything), [])


def _runnable(attempt: Attempt, runner: SuiteRunner, files: list[str]) -> list[str]:
    if not 0 < len(files) <= MAX_FILES:
        return []
    if not all(runner.runnable.fullmatch(file) and not SPECIAL.search(file) for file in files):
        return []
    paths = [relpath(f"/{file}", f"/{attempt.folder}") for file in _existing(attempt.shell, files)]
    return [] if any(path.startswith("../") for path in paths) else paths


def _existing(shell: Shell, files: list[str]) -> list[str]:
    script = 'while IFS= read -r file; do if [ -f "$file" ]; then printf "%s\\n" "$file"; fi; done'
    listed = "".join(f"{file}\n" for file in files).encode(errors="surrogateescape")
    found = set(shell.run(script, stdin=listed, limit=1_000_000).output.split("\n"))
    return [file for file in files if file in found]
