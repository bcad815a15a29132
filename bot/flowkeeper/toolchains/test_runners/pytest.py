"""pytest."""

import re

from flowkeeper.sandbox.shell import Completed
from flowkeeper.toolchains.manifests import Value
from flowkeeper.toolchains.reports import junit
from flowkeeper.toolchains.reports.results import Results
from flowkeeper.toolchains.test_runners import python_reporter
from flowkeeper.toolchains.test_runners.runner import (
    Attempt,
    Selection,
    SuiteRunner,
    as_path,
    names_report,
    read_events,
)

PYTEST_MODULE = re.compile(r"(.*/)?(test_[^/]*|[^/]*_test)\.py", re.DOTALL)
TEST_MODULE = re.compile(r"(.*/)?(test[^/]*|[^/]*_tests?)\.py", re.DOTALL)
# File and line for each test, ids that don't depend on the files given, and no stop at the first fault.
OPTIONS = "-o junit_family=xunit1 --rootdir=. --continue-on-collection-errors --maxfail=0"
# Python finds these ahead of the installed ones. A project that already has one is that library.
SHADOWS_RUNNER = re.compile(
    r"(src/)?(_?pytest|pytest_(cov|asyncio|mock|timeout)|pluggy|iniconfig|py|unittest|doctest|xml"
    r"|flowkeeper_reporter)"
    r"(\.pyc?|/__(init|main)__\.pyc?)"
)


def set_options(attempt: Attempt) -> None:
    if names_report(attempt.command):
        attempt.env["PYTEST_ADDOPTS"] = f"{attempt.env.get('PYTEST_ADDOPTS', '')} {OPTIONS}"
        python_reporter.install(attempt, hooks_unittest=False)


def has_reported(attempt: Attempt) -> bool:
    """Our plugin is missing where pytest loads no plugins by itself, or a script clears its path."""
    return bool(attempt.progress.steps or attempt.progress.results.unloadable)


def _read(attempt: Attempt, done: Completed, results: Results) -> str:
    if has_reported(attempt):
        return read_events(attempt, done, results)
    attempt.is_listing = False
    junit.read(attempt.read(attempt.report), results, from_pytest=True)
    return done.output


def _select(test: Selection) -> list[str]:
    function = test.name.partition("[")[0]
    if not (test.file and function):
        return [as_path(test.file)] if test.file and test.takes_files else []
    if not test.takes_files:
        return ["-k", " and ".join(function.split("::"))]
    # Dots stand for the part of a parameter that differs with each run.
    return [f"{as_path(test.file)}::{function if '...' in test.name else test.name}"]


def _pyproject_sections(manifest: Value) -> object:
    tool = manifest["tool"]
    plugins = manifest["project"]["entry-points"]["pytest11"], tool["poetry"]["plugins"]["pytest11"]
    return tool["pytest"], plugins


def _ini_sections(manifest: Value) -> object:
    return manifest["pytest"], manifest["tool:pytest"], manifest["options.entry_points"]["pytest11"]


RUNNER = SuiteRunner(
    name="pytest",
    program=r"py\.?test(-3)?",
    report_options=" --junitxml={REPORT}",
    make_variables='PYTEST_ADDOPTS+=" --junitxml={REPORT}" ',
    prepare=set_options,
    runnable=PYTEST_MODULE,
    select=_select,
    read=_read,
    resumes=True,
    config_files=[
        "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "conftest.py", "/pytest.py",
        "sitecustomize.py", "usercustomize.py", "sitecustomize/", "*.pth",
        "*.dist-info/entry_points.txt", "*.egg-info/entry_points.txt", "/.venv/",
    ],
    config_sections={
        "pyproject.toml": _pyproject_sections, "setup.cfg": _ini_sections, "tox.ini": _ini_sections,
    },
    shadowed_by=SHADOWS_RUNNER,
)  # fmt: skip
