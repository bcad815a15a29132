"""Turns changed test files into a runner's arguments."""

import re
from posixpath import relpath

from flowkeeper.sandbox.shell import Shell
from flowkeeper.toolchains.runners.runner import Attempt, SuiteRunner

MAX_FILES = 200
# Runners read these as a pattern, a line number or a test's name, however the shell quotes them.
SPECIAL = re.compile(r"[][(){}*?+^$|\\:!\n]|\.\.\.")


def narrow(attempt: Attempt, runner: SuiteRunner, files: list[str]) -> None:
    """Sets the attempt's `arguments`, and its `files` unless only the whole suite will do."""
    paths = _runnable(attempt, runner, files) if "{TESTS}" in attempt.command else []
    arguments = runner.narrow(attempt, paths) if paths else []
    attempt.arguments, attempt.files = (arguments, paths) if arguments else (list(runner.everything), [])


def _runnable(attempt: Attempt, runner: SuiteRunner, files: list[str]) -> list[str]:
    if not runner.runnable or not 0 < len(files) <= MAX_FILES:
        return []
    if not all(runner.runnable.fullmatch(file) and not SPECIAL.search(file) for file in files):
        return []
    paths = [relpath(f"/{file}", f"/{attempt.folder}") for file in _existing(attempt.shell, files)]
    return [] if any(path.startswith("../") for path in paths) else paths


def _existing(shell: Shell, files: list[str]) -> list[str]:
    script = 'while IFS= read -r file; do if [ -f "$file" ]; then printf "%s\\n" "$file"; fi; done'
    listed = "".join(f"{file}\n" for file in files).encode(errors="surrogateescape")
    found = set(shell.run(script, stdin=listed, limit=1_000_000).output.split("\n"))
    return [file for file in files if file in found]
