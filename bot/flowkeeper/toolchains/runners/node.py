"""Node's own test runner."""

import re
import shlex

from flowkeeper.sandbox.shell import Completed
from flowkeeper.toolchains.manifests import Value
from flowkeeper.toolchains.reports import javascript
from flowkeeper.toolchains.reports.javascript import JAVASCRIPT_TEST
from flowkeeper.toolchains.reports.results import Results
from flowkeeper.toolchains.runners import generic
from flowkeeper.toolchains.runners.runner import Attempt, Runner, as_paths, names_report

NODE_TEST_FLAG = re.compile(r"(?<= )--test(?!\S)")


def _add_reporter(attempt: Attempt) -> None:
    if re.search(r"--test-reporter|\{REPORT\}", attempt.command):
        return
    reporter = attempt.install("reports/node-reporter.mjs")
    options = (
        "--test --test-reporter=spec --test-reporter-destination=stdout"
        f" --test-reporter={shlex.quote(reporter)} --test-reporter-destination={{REPORT}}"
    )
    attempt.command = NODE_TEST_FLAG.sub(lambda _: options, attempt.command, count=1)


def _narrow(attempt: Attempt, files: list[str]) -> list[str]:
    # Node's own JUnit names no files, so its ids are only comparable between whole runs.
    return [] if names_report(attempt.command) else as_paths(attempt, files)


def _read(attempt: Attempt, done: Completed, results: Results) -> str:
    report = attempt.read(attempt.report)
    if report.startswith(b"<"):
        return generic.read(attempt, done, results)
    javascript.read_node(report, results)
    return done.output


def _package_sections(manifest: Value) -> object:
    scripts = manifest["scripts"]
    names = [name for name in scripts.names if re.match(r"(pre|post)?test\b", name)]
    reached: dict[str, Value] = {}
    while names:
        name = names.pop()
        if scripts[name] and name not in reached:
            reached[name] = scripts[name]
            names += re.findall(r"\b(?:npm|pnpm|yarn) (?:run(?:-script)? )?([\w:.-]+)", scripts[name].text)
    return reached, [manifest[key] for key in ("mocha", "ava")]


RUNNER = Runner(
    name="node --test",
    program=r"(node|tsx) (?:[^;&|]* )?--test",
    make_variables='NODE_OPTIONS="--test-reporter=junit --test-reporter-destination={REPORT}" ',
    prepare=_add_reporter,
    runnable=JAVASCRIPT_TEST,
    narrow=_narrow,
    has_results=lambda command: names_report(command) or "--test-reporter" not in command,
    read=_read,
    config_files=[
        "/node_modules/", "node.config.json", ".npmrc", ".mocharc.*", "mocha.opts", "ava.config.*",
        "test[.-]setup.*", "**/test/setup.[cmjt]*s", "**/tests/setup.[cmjt]*s",
    ],
    config_sections={"package.json": _package_sections},
)  # fmt: skip
