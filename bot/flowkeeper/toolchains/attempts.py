"""Runs one test command, and again without any test that hangs or kills the runner."""

from uuid import uuid4

from flowkeeper.engine.protocol import Case, SuiteReport
from flowkeeper.sandbox.shell import Completed, Shell
from flowkeeper.toolchains.commands import folder_of
from flowkeeper.toolchains.narrowing import narrow
from flowkeeper.toolchains.progress import SuiteProgress
from flowkeeper.toolchains.reports.results import Results, Unreadable, identifier, readable
from flowkeeper.toolchains.runners import generic
from flowkeeper.toolchains.runners.registry import runner_in, runner_that_printed, with_results
from flowkeeper.toolchains.runners.runner import Attempt, SuiteRunner
from flowkeeper.toolchains.watchdog import Watchdog

LOG_CHARACTERS = 8_000
LAST_OUTPUT_CHARACTERS = 1_500
MAX_ATTEMPTS = 4
WHOLE_COMMAND = "the test command"


def run_command(
    shell: Shell, command: str, env: dict[str, str], files: list[str], test_seconds: int
) -> SuiteReport:
    runner, folder = runner_in(command) or generic.RUNNER, folder_of(command)
    so_far: SuiteReport | None = None
    culprits: list[str] = []
    finished: set[str] = set()
    for number in range(MAX_ATTEMPTS):
        scratch = f"{shell.scratch}/{uuid4().hex}"
        attempt = Attempt(
            shell=shell,
            command=with_results(command),
            folder=folder,
            scratch=scratch,
            report=f"{scratch}/{runner.report_name}",
            test_seconds=test_seconds,
            env=dict(env),
            progress=SuiteProgress(Results(shell.workspace, folder)),
            earlier=(so_far and so_far.cases) or {},
            culprits=culprits,
            number=number,
            finished=finished,
        )
        narrow(attempt, runner, files)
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
    if runner.prepare:
        runner.prepare(attempt)
    watchdog = Watchdog(attempt, runner)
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
        whole=not attempt.files,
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
