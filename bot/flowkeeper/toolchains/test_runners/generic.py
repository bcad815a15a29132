"""Any other command. It may write JUnit XML, or jest's JSON, to {REPORT}."""

import re
from contextlib import suppress

from flowkeeper.sandbox.shell import Completed
from flowkeeper.toolchains.reports import javascript, junit
from flowkeeper.toolchains.reports.results import Results, Unreadable
from flowkeeper.toolchains.test_runners import pytest
from flowkeeper.toolchains.test_runners.runner import Attempt, SuiteRunner, read_events


def read(attempt: Attempt, done: Completed, results: Results) -> str:
    report = attempt.read(attempt.report)
    if report.startswith(b"{"):
        javascript.read_jest(report, results)
    else:
        junit.read(report, results, from_pytest=False)
    return done.output


def _read_with_pytest(attempt: Attempt, done: Completed, results: Results) -> str:
    """Our pytest plugin's results replace pytest's own. A script may have put others' in the report too."""
    if not pytest.has_reported(attempt):
        return read(attempt, done, results)
    with suppress(Unreadable):
        read(attempt, done, results)
    results.cases = {name: case for name, case in results.cases.items() if not case.file.endswith(".py")}
    # The report's note of a test that was cut off, which the plugin names.
    results.unloadable.pop("pytest", None)
    return read_events(attempt, done, results)


RUNNER = SuiteRunner(
    name="a command",
    # A script or a Makefile may call pytest.
    prepare=pytest.set_options,
    runnable=re.compile(r"(.*/)?(test[_-][^/]*|[^/]*[._-](test|spec))\.\w+", re.DOTALL),
    read=_read_with_pytest,
    resumes=True,
    config_files=[
        ".rspec", ".rspec-local", "spec_helper.rb", "rails_helper.rb", "test_helper.rb", "test_helper.exs",
        "phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml", "Pest.php", "codeception.yml", "behat.yml",
        "*.runsettings", "xunit.runner.json", "dart_test.yaml", "*.xctestplan", ".busted", ".proverc",
    ],
)  # fmt: skip
