"""What a detector is given and what it finds."""

import re
from collections.abc import Callable, Collection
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
