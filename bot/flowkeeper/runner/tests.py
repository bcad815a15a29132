"""A job that runs the tests: once, or again and again."""

import time
from contextlib import suppress
from functools import cache, partial

from flowkeeper.engine.protocol import Repeat, SuiteReport, SuiteSpec
from flowkeeper.sandbox.errors import TooLarge
from flowkeeper.sandbox.shell import Shell
from flowkeeper.toolchains.paths import matcher_for_tests
from flowkeeper.toolchains.reports.causes import with_causes
from flowkeeper.toolchains.suite import run_suite

MAX_TEST_FILE_BYTES = 2_000_000


def run_tests(shell: Shell, spec: SuiteSpec) -> SuiteReport:
    @cache
    def lines_of(path: str) -> list[str]:
        with suppress(OSError, TooLarge):
            return shell.read(path, MAX_TEST_FILE_BYTES).decode(errors="replace").split("\n")
        return []

    run = partial(run_suite, shell, spec.toolchain, spec.files, spec.test_seconds, spec.tests, spec.lists)
    started = time.monotonic()
    report = run()
    if spec.repeat:
        # The job's own limit would end it with nothing to show.
        deadline = started + min(spec.repeat.seconds, spec.seconds / 3)
        for _ in range(spec.repeat.times - 1):
            if _has_seen_all(report, spec.repeat) or time.monotonic() > deadline:
                break
            report = _combined(report, run(), spec.repeat)
    return with_causes(report, matcher_for_tests(spec.toolchain), lines_of)


def _has_seen_all(report: SuiteReport, repeat: Repeat) -> bool:
    # In a monorepo the engine knows a test by the end of its id.
    passed = [name for name, case in (report.cases or {}).items() if case.outcome == "passed"]
    passes = (any(name.endswith(awaited) for name in passed) for awaited in repeat.tests)
    return all(passes) if repeat.until == "passed" else not any(passes)


def _combined(earlier: SuiteReport, later: SuiteReport, repeat: Repeat) -> SuiteReport:
    first, second = earlier.cases or {}, later.cases or {}
    if repeat.until == "passed":
        cases = first | {name: case for name, case in second.items() if case.outcome == "passed"}
    else:
        # One that is missing from either run did not pass every time.
        cases = {name: case for name, case in second.items() if name in first or case.outcome != "passed"}
        cases |= {name: case for name, case in first.items() if case.outcome != "passed"}
    return later.model_copy(update={"cases": cases})
