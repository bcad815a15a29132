"""What a detector is given and what it finds."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cache
from posixpath import join, normpath

from flowkeeper.toolchains.ci import WORKFLOW, CiStep, read_steps, steps_within
from flowkeeper.toolchains.manifests import Value, decode, parse

THIRD_PARTY = re.compile(
    r"(^|/)(node_modules|vendor|third_party|site-packages|\.venv)/|/(googletest|gtest)[\d.-]*/"
)


class Files:
    """One commit's files."""

    def __init__(
        self,
        paths: Collection[str],
        read: Callable[[str], bytes],
        ci: Callable[[], list[CiStep]] | None = None,
        subprojects: Sequence[str] = (),
    ) -> None:
        self._paths = frozenset(paths)
        self._own = sorted(path for path in paths if not THIRD_PARTY.search(path))
        self._read = read
        self._ci = cache(ci or (lambda: read_steps(self.matching(WORKFLOW), self.text)))
        # Folders that are projects of their own. Their files are on the disk, but not among these.
        self.subprojects = subprojects

    @property
    def ci(self) -> list[CiStep]:
        """What the CI jobs that test run in this folder or below it."""
        return self._ci()

    def within(self, folder: str) -> "Files":
        if not folder:
            return self
        inside = [path.removeprefix(f"{folder}/") for path in self._paths if path.startswith(f"{folder}/")]
        return Files(
            inside, lambda path: self._read(f"{folder}/{path}"), lambda: steps_within(folder, self.ci)
        )

    def without(self, pattern: re.Pattern[str]) -> "Files":
        kept = [path for path in self._paths if not pattern.match(path)]
        return self if len(kept) == len(self._paths) else Files(kept, self._read, self._ci, self.subprojects)

    def apart_from(self, subprojects: list[str]) -> "Files":
        starts = tuple(f"{folder}/" for folder in subprojects)
        return Files(
            [path for path in self._paths if not path.startswith(starts)],
            self._read,
            lambda: [step for step in self.ci if not f"{step.folder}/".startswith(starts)],
            [*self.subprojects, *subprojects],
        )

    def __contains__(self, path: str) -> bool:
        return path in self._paths

    def matching(self, pattern: str | re.Pattern[str]) -> list[str]:
        """The project's own files whose whole path matches."""
        return list(filter(re.compile(pattern).fullmatch, self._own))

    def named_in(self, text: str, folder: str = "") -> list[str]:
        """The files whose paths from that folder are words of the text."""
        words = re.findall(r"[\w.][\w./+-]*", text)
        return sorted(self._paths.intersection(normpath(join(folder, word)) for word in words))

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
    # Globs of the subfolders that its commands cover, as a workspace's do. Others are separate projects.
    members: list[str] = field(default_factory=list)
    # Further test commands that share its setup and build, each by a short name. One may begin with `cd`.
    parts: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True, eq=False)
class Language:
    find: Callable[[Files], Project | None]
    # A pattern for the programs by which a command shows that it needs such a project set up.
    programs: str
    # A pattern for the names of the files that make a subfolder a project.
    manifests: str
    # Globs that mean test files in any repository.
    test_paths: Sequence[str] = ()
    # For a configured test command: the same with its hidden runner named, and the build that it needs.
    explain: Callable[[Files, str], tuple[str, list[str]]] | None = None
    # Whether a Makefile's test target is a better way to run the tests than the project's own command.
    prefers_make: Callable[[Files, Project, Target], bool] | None = None
