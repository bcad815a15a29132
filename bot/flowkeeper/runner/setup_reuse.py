"""Whether the result of setup on one commit also holds for a later one.

A change is compared with its base, so both may share an approximate setup. The base has nothing to be
compared with: a test that a stale setup broke would pass for one that was failing already. So more is asked
here than that setup's inputs are the same.
"""

import os
import re
from collections.abc import Iterable
from posixpath import basename, dirname, join

from pathspec import GitIgnoreSpec

from flowkeeper.engine.toolchain import Toolchain
from flowkeeper.git import program as git
from flowkeeper.git.objects import SUBMODULE, FileChange
from flowkeeper.git.repository import Repository
from flowkeeper.runner.leftovers import CACHES
from flowkeeper.runner.setup import setups

# Read by linters' installs, by dependencies' own scripts, or by a manifest.
ALSO_READ = [
    "package.json", "package-lock.json", "pnpm-lock.yaml", "*.lock", ".pre-commit-config.yaml", "*.prisma",
    ".gitmodules", "VERSION", "VERSION.*", "version.txt", "_version.py", "version.py", "__version__.py",
    "*requirements*",
]  # fmt: skip
ASSIGNS_VERSION = r"^(__version(_info)?__|VERSION|version(_info)?) *(:[^=]*)?="
# What setup may leave that no source file went into.
INSTALLED = [
    *CACHES, ".venv/", "*.egg-info/", ".eggs/", "_version.py", "node_modules/", ".pnpm-store/",
    ".yarn/", "package-lock.json", "*.lock", "go.sum", "go.work.sum",
]  # fmt: skip
# By build tool, the output that it brings up to date by itself before each run of the tests.
REBUILT = {
    "cargo": ["target/"],
    "mvn": ["target/", ".flattened-pom.xml"],
    "gradle": ["build/", ".gradle/", ".kotlin/"],
}
PYTHON_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")
# Every job compiles again what has changed since setup. Past so many files, setup had better do that once.
MAX_UNCOMPILED = 25


def last_tag(repository: Repository, commit: str) -> str:
    """The one that a build would take its version from."""
    described = git.run(repository.path, "describe", "--tags", "--abbrev=0", commit, ok=(0, 128))
    return os.fsdecode(described.stdout).strip()


def still_holds(
    repository: Repository, toolchain: Toolchain, earlier: str, left: Iterable[bytes], later: str
) -> bool:
    """`left` are the untracked paths that setup made on the earlier commit."""
    changes = repository.changes(earlier, later)
    if not changes:
        return True
    inputs = [each.setup_inputs for each in setups(toolchain)]
    if None in inputs or _has_generated(toolchain, left):
        return False
    paths = [change.path for change in changes]
    return not (
        any(any(GitIgnoreSpec.from_lines(globs or []).match_files(paths)) for globs in [*inputs, ALSO_READ])
        or sum(path.endswith((".go", ".rs")) for path in paths) > MAX_UNCOMPILED
        or any(SUBMODULE in change.modes for change in changes)
        or _changes_packages(repository, changes, later)
        or _changes_version(repository, paths, earlier, later)
    )


def _has_generated(toolchain: Toolchain, left: Iterable[bytes]) -> bool:
    """Nothing says which files such output was made from."""
    words = set(re.findall(r"\w+", " ".join(command for each in setups(toolchain) for command in each.setup)))
    known = GitIgnoreSpec.from_lines(
        INSTALLED + [glob for tool, globs in REBUILT.items() if tool in words for glob in globs]
    )
    return not all(known.match_file(os.fsdecode(path)) for path in left)


def _changes_packages(repository: Repository, changes: list[FileChange], later: str) -> bool:
    """An editable install may list Python's packages, and the modules beside its manifest, by name."""
    modules = [
        change.path
        for change in changes
        if not (change.old and change.new)
        and re.fullmatch(r"(?!test_|conftest).*\.py", basename(change.path))
    ]
    if any(basename(path) == "__init__.py" for path in modules):
        return True
    folders = {re.sub(r"(^|/)src$", "", dirname(path)) for path in modules}
    manifests = [join(folder, name) for folder in folders for name in PYTHON_MANIFESTS]
    return bool(manifests and repository.entries(later, manifests))


def _changes_version(repository: Repository, paths: list[str], earlier: str, later: str) -> bool:
    """An install copies it into the package's metadata."""
    if not any(path.endswith(".py") for path in paths):
        return False
    search = "diff-tree", "-r", "--name-only", f"-G{ASSIGNS_VERSION}", earlier, later, "--"
    return any(name.endswith((b".py", b'.py"')) for name in repository.git(*search).splitlines())
