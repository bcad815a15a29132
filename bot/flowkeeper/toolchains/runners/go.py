"""`go test`."""

import re
from posixpath import dirname

from flowkeeper.sandbox.shell import Completed
from flowkeeper.toolchains.reports import go
from flowkeeper.toolchains.reports.results import MAX_REPORT_BYTES, Results
from flowkeeper.toolchains.runners import generic
from flowkeeper.toolchains.runners.runner import Attempt, Runner, as_paths, check_printed, names_report


def _read(attempt: Attempt, done: Completed, results: Results) -> str:
    if names_report(attempt.command):
        return generic.read(attempt, done, results)
    log = go.read(done.output, attempt.shell.run(go.FIND_TESTS, limit=MAX_REPORT_BYTES).output, results)
    check_printed(done, results)
    return log


RUNNER = Runner(
    name="go test",
    program=r"go +test|gotestsum|GOFLAGS=[^;&|]*-json",
    report_options=" -json -count=1",
    make_variables="GOFLAGS='-json -count=1' ",
    runnable=re.compile(r".*_test\.go", re.DOTALL),
    narrow=lambda attempt, files: as_paths(attempt, list(map(dirname, files))),
    everything=["./..."],
    has_results=lambda command: names_report(command) or re.search(r"[ '=]--?json\b", command),
    read=_read,
)
