"""Any other command. It may write JUnit XML, or jest's JSON, to {REPORT}."""

import re

from flowkeeper.sandbox.shell import Completed
from flowkeeper.toolchains.reports import javascript, junit
from flowkeeper.toolchains.reports.results import Results
from flowkeeper.toolchains.runners import pytest
from flowkeeper.toolchains.runners.runner import Attempt, Runner


def read(attempt: Attempt, done: Completed, results: Results) -> str:
    report = attempt.read(attempt.report)
    if report.startswith(b"{"):
        javascript.read_jest(report, results)
    else:
        junit.read(report, results, from_pytest=False)
    return done.output


RUNNER = Runner(
    name="a command",
    # A script or a Makefile may call pytest.
    prepare=pytest.set_options,
    runnable=re.compile(r"(.*/)?(test[_-][^/]*|[^/]*[._-](test|spec))\.\w+", re.DOTALL),
    read=read,
    config_files=[
        ".rspec", ".rspec-local", "spec_helper.rb", "rails_helper.rb", "test_helper.rb", "test_helper.exs",
        "phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml", "Pest.php", "codeception.yml", "behat.yml",
        "*.runsettings", "xunit.runner.json", "dart_test.yaml", "*.xctestplan", ".busted", ".proverc",
    ],
)  # fmt: skip
