"""`go test`."""

import re
import shlex
from posixpath import dirname

from flowkeeper.sandbox.shell import Completed
from flowkeeper.toolchains.reports import go
from flowkeeper.toolchains.reports.go_events import ADDRESS, ANY_ADDRESS, Follower, Package, id_of
from flowkeeper.toolchains.reports.results import Results
from flowkeeper.toolchains.test_runners import generic
from flowkeeper.toolchains.test_runners.launcher import write_launcher
from flowkeeper.toolchains.test_runners.runner import (
    Attempt,
    Selection,
    SuiteRunner,
    as_paths,
    as_pattern,
    check_printed,
    is_cut,
    names_report,
)

CALL = re.compile(r"\bgo +test(?!\S)(?: +-C[ =]\S+)?")
# Go's own limit is for a whole package, so it would blame whichever test happened to be running.
OPTIONS = ["-vet=off", "-timeout=0"]
# Go leaves out these folders, so a file in one is some other test's data.
TEST_FILE = re.compile(r"(?!(.*/)?(testdata|[._][^/]*)/).*_test\.go", re.DOTALL)


def _prints_events(command: str) -> bool:
    return not names_report(command) and bool(re.search(r"[ '=]--?json\b", command))


def _prepare(attempt: Attempt) -> None:
    if not _prints_events(attempt.command):
        return
    attempt.follow = Follower(attempt.progress)
    options = [*OPTIONS, *_resuming(attempt)] if attempt.number else OPTIONS
    attempt.is_listing = attempt.may_list and bool(CALL.search(attempt.command))
    if attempt.is_listing:
        options = [*options, "-list=."]
    elif attempt.tests:
        functions = sorted({as_pattern(name.partition("/")[0]) for name in attempt.tests})
        options = [*options, f"-run=^({'|'.join(functions)})$"]
    attempt.command = CALL.sub(lambda call: f"{call[0]} {shlex.join(options)}", attempt.command)


def _resuming(attempt: Attempt) -> list[str]:
    """Runs only the unfinished packages, without their culprits, and one test at a time."""
    options: dict[str, list[str] | None] = {}
    for package, folder in go.Places(attempt.shell).folders.items():
        prefix, path = f"{package}::", f"{attempt.shell.workspace}/{folder}"
        if package in attempt.finished:
            options[path] = None
        elif culprits := [name.removeprefix(prefix) for name in attempt.culprits if name.startswith(prefix)]:
            options[path] = [f"-test.skip={'|'.join(map(_pattern, culprits))}"]
    # Go splits this option at spaces, outside quotes.
    return ["-parallel=1", f'-exec=bash "{write_launcher(attempt, ".", options)}"']


def _pattern(test: str) -> str:
    """Go matches each level of a test's name apart."""
    pattern = "/".join(f"^{re.escape(level)}$" for level in test.split("/"))
    return pattern.replace(re.escape(ANY_ADDRESS), ADDRESS.pattern)


def _select(test: Selection) -> list[str]:
    package = [test.id.partition("::")[0]] if test.takes_files else []
    return ["-run", _pattern(test.name), *package] if test.name else []


def _read(attempt: Attempt, done: Completed, results: Results) -> str:
    if names_report(attempt.command):
        return generic.read(attempt, done, results)
    output, places = go.Output.parse(done.output), go.Places(attempt.shell)
    can_resume = bool(CALL.search(attempt.command))
    for name, package in output.packages.items():
        culprits = _culprits(attempt, name, package)
        if go.has_died(package) and len(culprits) > 1 and can_resume and not attempt.number:
            # Parallel tests were running. The next attempt runs them in turn, which shows the one at fault.
            culprits, attempt.again = [], True
        go.add_package(name, package, culprits, places, results)
        if attempt.is_listing:
            go.add_listed(name, package, places, results)
        for test in culprits if go.has_died(package) else ():
            attempt.progress.start(id_of(name, test))
        if package.own.outcome and not go.has_died(package):
            attempt.finished.add(name)
    go.add_unloadable(output, results)
    if not can_resume:
        attempt.again = False
    if done.timed_out and can_resume and is_cut(done):
        # The test that hung may have printed so much that others' results were lost, so all run again.
        attempt.finished.difference_update(output.packages)
    elif not attempt.again:
        check_printed(done, results)
    return "".join(output.log)


def _culprits(attempt: Attempt, name: str, package: Package) -> list[str]:
    if go.has_died(package):
        return go.suspects(package)
    overdue = attempt.progress.unfinished(longer_than=attempt.test_seconds)
    return [test for test in package.active if id_of(name, test) in overdue]


RUNNER = SuiteRunner(
    name="go test",
    program=r"go +test|gotestsum|GOFLAGS=[^;&|]*-json",
    report_options=" -json -count=1",
    make_variables="GOFLAGS='-vet=off -count=1 -json' ",
    prepare=_prepare,
    runnable=TEST_FILE,
    narrow=lambda attempt, files: as_paths(attempt, list(map(dirname, files))),
    everything=["./..."],
    select=_select,
    has_results=lambda command: names_report(command) or _prints_events(command),
    read=_read,
    resumes=True,
)
