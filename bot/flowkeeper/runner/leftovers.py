"""Which files in a workspace are not an agent's work."""

from collections.abc import Iterator
from dataclasses import dataclass

WORKBENCH = ".workbench"
# These rank below a repository's own .gitignore, which can bring any of them back.
LITTER = [
    f"/{WORKBENCH}", "__pycache__/", "*.py[co]", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/",
    ".hypothesis/", ".tox/", ".nox/", ".venv/", "*.egg-info/", ".eggs/", "node_modules/", ".pnpm-store/",
    ".eslintcache", "*.tsbuildinfo", ".coverage", ".coverage.*", "/coverage.xml", "/coverage.out",
    "/lcov.info", "/htmlcov/", ".nyc_output/", "/coverage/lcov*", "/coverage/coverage-*.json",
    "/coverage/clover.xml", "/coverage/tmp/", "*.profraw", ".DS_Store",
]  # fmt: skip


@dataclass(frozen=True)
class Leftovers:
    """What setup and services left. A folder ends in a slash, and stands for all that is in it."""

    untracked: frozenset[bytes] = frozenset()
    modified: frozenset[bytes] = frozenset()

    def __or__(self, other: "Leftovers") -> "Leftovers":
        return Leftovers(self.untracked | other.untracked, self.modified | other.modified)

    def owns_new(self, path: bytes) -> bool:
        return _in_workbench(path) or any(entry in self.untracked for entry in _with_folders(path))

    def owns_change(self, path: bytes) -> bool:
        return _in_workbench(path) or path in self.modified


def _in_workbench(path: bytes) -> bool:
    return path.partition(b"/")[0] == WORKBENCH.encode()


def _with_folders(path: bytes) -> Iterator[bytes]:
    yield path
    while path := path.rpartition(b"/")[0]:
        yield path + b"/"
