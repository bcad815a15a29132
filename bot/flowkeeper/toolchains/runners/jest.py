"""jest."""

import re

from flowkeeper.sandbox.shell import Completed
from flowkeeper.toolchains.reports import javascript
from flowkeeper.toolchains.reports.javascript import JAVASCRIPT_TEST
from flowkeeper.toolchains.reports.results import Results, Unreadable
from flowkeeper.toolchains.runners import generic
from flowkeeper.toolchains.runners.runner import Attempt, Runner, names_report


def has_results(command: str) -> bool:
    prints = re.search(r"--json\b|--reporter[= ]json\b", command) and "--outputFile" not in command
    return bool(names_report(command) or prints)


def read(attempt: Attempt, done: Completed, results: Results) -> str:
    if names_report(attempt.command):
        return generic.read(attempt, done, results)
    printed = re.search(r'(?m)^\{"num\w+":.*', done.output)
    if not printed:
        raise Unreadable("it printed no report")
    javascript.read_jest(printed[0], results)
    return done.output.replace(printed[0], "")


RUNNER = Runner(
    name="jest",
    program=r"jest(\.js)?|react-scripts +test",
    runnable=JAVASCRIPT_TEST,
    has_results=has_results,
    report_name="report.json",
    read=read,
    config_files=[
        "jest.config.*", "jest[.-]setup.*", "setupTests.*", "setup-tests.*", "setup[.-]jest.*",
        "babel.config.*", ".babelrc", ".babelrc.*", ".swcrc",
    ],
    config_sections={"package.json": lambda manifest: (manifest["jest"], manifest["babel"])},
)  # fmt: skip
