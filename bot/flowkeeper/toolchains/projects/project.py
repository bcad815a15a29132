"""What a detector is given and what it finds."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from flowkeeper.toolchains.manifests import Value, decode, parse

THIRD_PARTY = re.compile(r"(^|/)(node_modules|vendor|third_party|site-packages|\.venv)/")


class Files:
    """One commit's files."""

    def __init__(self, paths: Collection[str], read: Callable[[str], bytes]) -> None:
        self._paths = frozenset(paths)
        self._own = sorted(path for path in paths if not THIRD_PARTY.search(path))
        self._read = read

    def __contains__(self, path: str) -> bool:
        return path in self._paths

    def matching(self, pattern: str | re.Pattern[str]) -> list[str]:
        """The project's own files whose whole path matches."""
        return list(filter(re.compile(pattern).fullmatch, self._own))

    def text(self, path: str) -> str:
        return decode(self._read(path)) if path in self else ""

    def manifest(self, path: str) -> Value:
        return parse(path, self._read(path)) if path in self else Value()


@dataclass(frozen=True)
class Target:
    """A Makefile's target that runs tests."""

    command: str
    recipe: str


@dataclass(frozen=True)
class Project:
    # For people: the language and its installer, then the runner.
    stack: str
    runner: str
    setup: list[str]
    test: str | None
    needs: list[str]
    setup_inputs: list[str] | None
    # How many files hold tests, which decides between the languages of a mixed repository.
    weight: int
    env: dict[str, str] = field(default_factory=dict)
    # Run before the tests, on the tree under test and with no network.
    build: list[str] = field(default_factory=list)
    # Globs for this project's test files, after the usual ones. `!` takes a source folder out of those.
    test_paths: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True, eq=False)
class Language:
    find: Callable[[Files], Project | None]
    # A pattern for the programs by which a command shows that it needs such a project set up.
    programs: str
    # A pattern for the names of the files that make a subfolder a project.
    manifests: str
    # Globs that mean test files in any repository.
    test_paths: Sequence[str] = ()
    # Whether a Makefile's test target is a better way to run the tests than the project's own command.
    prefers_make: Callable[[Files, Project, Target], bool] | None = None
