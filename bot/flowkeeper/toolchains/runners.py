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


def runner_in(command: str) -> Runner | None:
    for runner, program in _PROGRAMS.items():
        if re.search(rf"(?<![^\s/;&|(@\"'])({program})(?![^\s;&|)\"'])", command):
            return runner
    return None
