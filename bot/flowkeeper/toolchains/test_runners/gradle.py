"""Gradle's test tasks."""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress

from pydantic import TypeAdapter, ValidationError

from flowkeeper.toolchains.reports.jvm import Reported, compile_errors
from flowkeeper.toolchains.reports.results import MAX_REPORT_BYTES, readable
from flowkeeper.toolchains.test_runners import jvm
from flowkeeper.toolchains.test_runners.runner import Attempt, Selection

PROGRAM = r"gradlew?"
OPTIONS = ["--continue", "--console=plain", "-Dorg.gradle.configuration-cache=false"]
# The daemon and the compilers have no other way to be given an option that leaves the project's own standing.
QUICK_START = f'export JAVA_TOOL_OPTIONS="$JAVA_TOOL_OPTIONS {jvm.QUICK_START}"'
FAILED_TASK = re.compile(r"(?m)^Execution failed for task '(\S+)'.*\n((?:.+\n)*)")
NOT_COMPILED = re.compile("Compilation (failed|error)")
TESTS_FAILED = "There were failing tests"
LOST_A_JVM = re.compile(
    r"Process 'Gradle Test Executor \d+' finished with|Test process encountered an unexpected problem"
    r"|Could not (complete execution for|stop) Gradle Test Executor|daemon disappeared unexpectedly"
)
COMMENT_OR_STRING = re.compile(r"""(?s)//[^\n]*|/\*.*?\*/|("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')""")
STRING = re.compile(r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'""")
TEST_NAME = r"(?:test|testing|testOptions|[a-z]*Test|compileTest\w+)"
ABOUT_TESTS = re.compile(rf"\b{TEST_NAME}\b|\b(?:taskGraph|startParameter)\b")


def _narrow(attempt: Attempt, files: list[str]) -> list[str]:
    classes = jvm.classes_in(attempt, files)
    return [f"--tests={name}{inner}" for name in classes for inner in ("", "$*")]


def _select(test: Selection) -> list[str]:
    """Gradle fails a module in which no test matches, so only the test's own is run."""
    name = ".".join(filter(None, jvm.class_and_method(test)))
    module = re.match(r"(.+?)/src/", test.file)
    return [f"--tests=*{name}", *([f"--project-dir={module[1]}"] if module else [])] if test.file else []


def _prepare(attempt: Attempt) -> None:
    attempt.shell.write(f"{attempt.scratch}/jvm-options", "\n".join(jvm.install_agent(attempt)).encode())
    options = shlex.join([*OPTIONS, "--init-script", attempt.install("reports/results.gradle")])
    attempt.command = f"{QUICK_START}; : > {_results_file(attempt)}; " + jvm.with_options(
        attempt.command, PROGRAM, options
    )


def _results_file(attempt: Attempt) -> str:
    return shlex.quote(f"{attempt.scratch}/results.jsonl")


def _collect(attempt: Attempt, output: str) -> jvm.Build:
    log = readable(output, MAX_REPORT_BYTES)
    failures = FAILED_TASK.findall(log)
    # A test may print a compiler's errors too.
    errors = compile_errors(log) if any(NOT_COMPILED.search(text) for _, text in failures) else {}
    faults = {
        f"the task {task}": text
        for task, text in failures
        if not (TESTS_FAILED in text or LOST_A_JVM.search(text) or (errors and NOT_COMPILED.search(text)))
    }
    return jvm.Build(list(_reported(attempt)), errors, faults, bool(LOST_A_JVM.search(log)))


def _reported(attempt: Attempt) -> Iterator[Reported]:
    adapter = TypeAdapter(Reported)
    for line in attempt.read(f"{attempt.scratch}/results.jsonl").splitlines():
        # A build that is killed may leave half a line.
        with suppress(ValidationError):
            yield adapter.validate_json(line)


def _settings_for_tests(script: str) -> list[str]:
    """The lines that speak of a test task, each with the block that it opens. Dependencies are left out."""
    kept: list[str] = []
    depth, block_depth, keeping = 0, None, False
    for line in COMMENT_OR_STRING.sub(lambda found: found[1] or "", script).splitlines():
        code = STRING.sub(lambda found: found[0] if re.fullmatch(TEST_NAME, found[0][1:-1]) else "", line)
        if block_depth is None:
            keeping = bool(ABOUT_TESTS.search(code))
            if re.match(r"\s*dependencies\s*\{", code):
                block_depth, keeping = depth, False
            elif keeping:
                block_depth = depth
        if keeping:
            kept += line.split()
        depth += code.count("{") - code.count("}")
        if block_depth is not None and depth <= block_depth:
            block_depth = None
    return kept


RUNNER = jvm.runner_for(
    name="Gradle",
    program=PROGRAM,
    prepare=_prepare,
    narrow=_narrow,
    select=_select,
    collect=_collect,
    config_files=[
        "gradlew", "**/gradle/wrapper/", "**/gradle/*test*.gradle*", "**/buildSrc/src/**/*.gradle*",
        "**/build-logic/**/src/**/*.gradle*",
    ],
    config_passages={
        name + suffix: _settings_for_tests
        for name in ("build.gradle", "settings.gradle") for suffix in ("", ".kts")
    },
)  # fmt: skip
