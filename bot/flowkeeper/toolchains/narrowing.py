"""Turns changed test files into a runner's arguments."""

import re
from posixpath import dirname, relpath

from flowkeeper.sandbox.shell import Shell
from flowkeeper.toolchains.runners import JAVASCRIPT_TEST, PYTEST_MODULE, Runner

MAX_FILES = 200
GO_TEST = re.compile(r".*_test\.go", re.DOTALL)
# The files that a runner can be given. Any other, such as a fixture, may affect every test.
RUNNABLE: dict[Runner | None, re.Pattern[str]] = {
    "pytest": PYTEST_MODULE,
    "jest": JAVASCRIPT_TEST,
    "vitest": JAVASCRIPT_TEST,
    "node --test": JAVASCRIPT_TEST,
    "go test": GO_TEST,
    None: re.compile(r"(.*/)?(test[_-][^/]*|[^/]*[._-](test|spec))\.\w+", re.DOTALL),
}
# Runners read these as a pattern, a line number or a test's name, however the shell quotes them.
SPECIAL = re.compile(r"[][(){}*?+^$|\\:!\n]|\.\.\.")


def narrow(shell: Shell, runner: Runner | None, files: list[str], folder: str) -> list[str]:
    """Arguments for a command that runs in `folder`. Empty when only the whole suite will do."""
    runnable = RUNNABLE.get(runner)
    if not runnable or not 0 < len(files) <= MAX_FILES:
        return []
    if not all(runnable.fullmatch(file) and not SPECIAL.search(file) for file in files):
        return []
    paths = [relpath(f"/{file}", f"/{folder}") for file in _existing(shell, files)]
    if any(path.startswith("../") for path in paths):
        return []
    if runner == "go test":
        paths = [dirname(path) for path in paths]
    # The prefix keeps a name from being read as an option.
    return sorted({f"./{path}" for path in paths})


def _existing(shell: Shell, files: list[str]) -> list[str]:
    script = 'while IFS= read -r file; do if [ -f "$file" ]; then printf "%s\\n" "$file"; fi; done'
    listed = "".join(f"{file}\n" for file in files).encode(errors="surrogateescape")
    found = set(shell.run(script, stdin=listed, limit=1_000_000).output.split("\n"))
    return [file for file in files if file in found]
