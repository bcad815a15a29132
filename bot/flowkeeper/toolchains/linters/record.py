"""All that is known of one formatter or linter."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from flowkeeper.engine.toolchain import Linter
from flowkeeper.toolchains.linters.calls import LinterCall
from flowkeeper.toolchains.projects.project import Files

Sign = Callable[[Files], object]


def has(pattern: str) -> Sign:
    return lambda files: files.matching(pattern)


def says(pattern: str, *paths: str) -> Sign:
    return lambda files: any(re.search(pattern, files.text(path), re.M) for path in paths)


def either(*signs: Sign) -> Sign:
    return lambda files: any(sign(files) for sign in signs)


@dataclass(frozen=True)
class Guess:
    """For a formatter that needs no configuration, the base itself shows whether it is used."""

    is_likely: Sign
    # Exits 0 when the whole base is formatted.
    command: str


@dataclass(frozen=True, kw_only=True)
class KnownLinter:
    name: str
    # It is used where it is configured, or where a script or workflow calls it as this pattern says.
    is_configured: Sign
    call: str = "(?!)"
    guess: Guess | None = None
    # A pattern for the names of formatters that would undo its work. The one with the better sign is used.
    rivals: str = "(?!)"
    # A pattern for the ids of the pre-commit hooks that do the same.
    hooks: str = "(?!)"
    # Patterns for the options of the project's own call that are kept: with no value, and with one.
    flags: str = "(?!)"
    options: str = "(?!)"
    # Globs of its configuration files, and a pattern for its sections in those that hold other things too.
    config_files: Sequence[str] = ()
    config_sections: str = "(?!)"

    files: Sequence[str]
    install: Callable[[Files], str]
    # `{OPTIONS}` becomes those that were kept. A formatter is checked by running it.
    fix: str = ""
    check: str = ""
    checks_types: bool = False
    counts_warnings: bool = False
    # It stops at the next module, so a module within another gets its own run.
    is_for_one_module: bool = False
    # What else the project's files change about it. None: it can't be applied to a change.
    adapt: Callable[[Linter, Files, LinterCall], Linter | None] = lambda linter, files, call: linter
    # For the step `lint`, which reads the whole project where the tool is configured.
    whole: Callable[[Files], str] | None = None


def installed(program: str) -> str:
    """Fails, and says why, when the sandbox lacks it."""
    return f"command -v {program} || {{ echo 'error: {program} is not installed.'; false; }}"
