"""The lists of packages in a Python project's manifests, and which of them are for testing."""

import ast
import re
from collections.abc import Iterable

from flowkeeper.toolchains.manifests import Value, parse
from flowkeeper.toolchains.projects.project import Files
from flowkeeper.toolchains.projects.python.nox import Values, parse_python

MANIFESTS = ["pyproject.toml", "setup.py", "setup.cfg", "uv.lock", "poetry.lock", "pdm.lock", "Pipfile"]
REQUIREMENTS = r"((tests?/)?[\w.-]*req(uirement)?s[\w.-]*|req(uirement)?s(\.d)?/[\w.-]+)\.(txt|pip|in)"
# The first that a project has is used. Lists for development are larger, so they come later.
FOR_TESTS = [
    r"((unit|py)[_-]?)?test(s|ing)?([_-]?(deps|core|base|common))?",
    r"ci|(dev[_-]?tests?|tests?[_-]?dev)",
]
FOR_DEVELOPMENT = [r"dev(el(op(ment)?)?)?|local"]


def has_manifest(files: Files) -> bool:
    names = [*MANIFESTS, "tox.ini", "tox.toml", "noxfile.py", "hatch.toml"]
    return any(name in files for name in names) or bool(files.matching(REQUIREMENTS))


def for_tests(names: Iterable[str], *, or_development: bool) -> list[str]:
    names = list(dict.fromkeys(names))
    patterns = FOR_TESTS + FOR_DEVELOPMENT * or_development
    choices = ([name for name in names if re.fullmatch(pattern, name, re.I)] for pattern in patterns)
    return next(filter(None, choices), [])


def extras_of(files: Files) -> list[str]:
    pyproject = files.manifest("pyproject.toml")
    return (
        pyproject["project"]["optional-dependencies"].names
        + pyproject["tool"]["poetry"]["extras"].names
        + pyproject["tool"]["flit"]["metadata"]["requires-extra"].names
        + pyproject["tool"]["setuptools"]["dynamic"]["optional-dependencies"].names
        + files.manifest("setup.cfg")["options.extras_require"].names
        # setup.py is a program, so this is a guess. pip only warns about an extra that does not exist.
        + re.findall(r"\b(test|tests|testing|dev)(?:[\"']\s*:|[\"']\] *=|=\[)", files.text("setup.py"))
    )


def requirements_files(files: Files, *, or_development: bool) -> list[str]:
    by_purpose: dict[str, list[str]] = {}
    for path in files.matching(REQUIREMENTS):
        # A .txt file beside a .in file is its compiled form.
        if not (path.endswith(".in") and f"{path[:-3]}.txt" in files):
            purpose = re.sub(r"(requirements|reqs)(\.d)?|\.(txt|pip|in)$|[/_.-]", "", path)
            by_purpose.setdefault(purpose, []).append(path)
    purposes = ["", "base", "common", "main", *for_tests(by_purpose, or_development=or_development)]
    return [path for purpose in purposes for path in by_purpose.get(purpose, [])]


def texts(listed: Value) -> list[str]:
    """Those that name a package, and not a path or an option."""
    return [entry.text for entry in listed.entries if entry.text[:1].isalnum()]


def tests_require(files: Files) -> list[str]:
    """setuptools no longer installs these."""
    module = parse_python(files.text("setup.py"))
    keywords = [
        node for node in ast.walk(module) if isinstance(node, ast.keyword) and node.arg == "tests_require"
    ]
    lines = files.manifest("setup.cfg")["options"]["tests_require"].text.split("\n")
    return [*(text for keyword in keywords for text in Values(module).of(keyword.value)), *lines]


def of_pipfile(files: Files) -> list[str]:
    pipfile = parse("Pipfile.toml", files.text("Pipfile").encode())
    versions = {
        name: pipfile[section][name].text or pipfile[section][name]["version"].text
        for section in ("packages", "dev-packages")
        for name in pipfile[section].names
    }
    # One without a version comes from a path or a repository.
    return [name + version.removeprefix("*") for name, version in versions.items() if version]
