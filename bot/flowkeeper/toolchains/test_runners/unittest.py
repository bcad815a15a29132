"""unittest's own runner, and Django's, which is built on it."""

import json
from dataclasses import replace

from flowkeeper.sandbox.shell import Completed
from flowkeeper.toolchains.reports.results import Results
from flowkeeper.toolchains.test_runners import generic, pytest, python_reporter
from flowkeeper.toolchains.test_runners.runner import (
    Attempt,
    Selection,
    SuiteRunner,
    names_report,
    read_events,
)

# From Python 3.12. It is no fault where the only test was left out for crashing.
NO_TESTS = 5


def _prepare(attempt: Attempt) -> None:
    if names_report(attempt.command):
        return
    python_reporter.install(attempt, hooks_unittest=True)
    # Scripts take labels of their own, or none, so the reporter picks the files' tests from all the others.
    files = list(map(attempt.full_path, attempt.files))
    attempt.env["FLOWKEEPER_FILES"], attempt.arguments = json.dumps(files), []


def _read(attempt: Attempt, done: Completed, results: Results) -> str:
    """A command that asks for a report has a runner of its own that writes one."""
    if done.exit_code == NO_TESTS and "NO TESTS RAN" in done.output and not attempt.progress.steps:
        return done.output
    return (generic.read if names_report(attempt.command) else read_events)(attempt, done, results)


def _select(test: Selection) -> list[str]:
    """Unlike a label, a pattern also works after `discover`."""
    return ["-k", f"*.{test.name.replace('::', '.')}"] if "::" in test.name else []


RUNNER = SuiteRunner(
    name="unittest",
    program=r"-m +unittest|# unittest",
    prepare=_prepare,
    runnable=pytest.TEST_MODULE,
    select=_select,
    has_results=lambda _: True,
    read=_read,
    resumes=True,
)
DJANGO = replace(RUNNER, name="Django", program=r"(manage\.py|django|django-admin(\.py)?) +test|# django")
