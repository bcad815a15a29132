"""Recognises a test runner in a command, and the files that it runs."""

import re
from typing import Literal

Runner = Literal["pytest", "jest", "vitest", "node --test", "go test", "cargo test"]

PYTEST_MODULE = re.compile(r"(.*/)?(test_[^/]*|[^/]*_test)\.py", re.DOTALL)
JAVASCRIPT_TEST = re.compile(r"(.*/)?([^/]*[._-](test|spec)|test(-[^/]*)?)\.[cm]?[jt]sx?", re.DOTALL)
NODE_TEST_FLAG = re.compile(r"(?<= )--test(?!\S)")

_PROGRAMS: dict[Runner, str] = {
    "pytest": r"py\.?test(-3)?",
    "vitest": r"vitest(\.mjs)?",
    "jest": r"jest(\.js)?|react-scripts +test",
    "node --test": r"(node|tsx) (?:[^;&|]* )?--test",
    "go test": r"go +test|gotestsum",
    "cargo test": r"cargo +(\+\S+ +)?test",
}
_REPORT_OPTIONS: dict[Runner, str] = {"pytest": " --junitxml={REPORT}", "go test": " -json -count=1"}
# What may stand before a runner that is being run, rather than installed or named to another program.
_ENDS_IN_A_CALL = re.compile(
    r"(?!.*\b(?:do|xargs)\s)(?:.*(?:&&|;|\n))? *(?:\w+=\S* +)*(?:(?:uv|poetry|pdm|pipenv|hatch) run +)?"
    r"(?:\S*(?:python[\d.]*|coverage run) +-m +|\S*/)?",
    re.DOTALL,
)


def runner_in(command: str) -> Runner | None:
    return next((runner for runner in _PROGRAMS if _mentions(runner, command)), None)


def folder_of(command: str) -> str:
    """Where the paths that it prints start, from the repository's root."""
    changes_folder = re.match(r"(?:cd +[\w./-]+ *&& *)+", command)
    return "/".join(re.findall(r"cd +([\w./-]+)", changes_folder[0])) if changes_folder else ""


def with_results(command: str) -> str:
    """Has pytest or `go test` report each test, where the command plainly runs one of them once."""
    mentions = [(runner, found) for runner in _PROGRAMS for found in _mentions(runner, command)]
    if len(mentions) != 1 or re.search(r"\{REPORT\}|junit|-json\b|GOFLAGS|gotestsum", command):
        return command
    runner, found = mentions[0]
    before, after = command[: found.end()], command[found.end() :]
    # In a loop, a later run would overwrite the report. A pipe or a file may expect the plain output.
    if not _ENDS_IN_A_CALL.fullmatch(before[: found.start()]) or re.search(r"[|>]", after):
        return command
    return before + _REPORT_OPTIONS.get(runner, "") + after


def _mentions(runner: Runner, command: str) -> list[re.Match[str]]:
    return list(re.finditer(rf"(?<![^\s/;&|(@\"'])({_PROGRAMS[runner]})(?![^\s;&|)\"'])", command))
