"""What a project's own install commands ask for."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from flowkeeper.toolchains.projects.project import Files
from flowkeeper.toolchains.projects.python.steps import ProjectCommand, words_of

PIP_INSTALL = re.compile(r"(python( -\w)* -I?m |uv )?pip[\d.]* (-\S+ )*install\b")
OWN_INSTALLER = re.compile(r"(python -m )?(uv (sync|run)|(poetry|pdm) (install|sync)|flit install)\b")
OPTION = re.compile(r"(--[\w-]+)=(.*)|(-[rceEG])\s*(.+)")
KINDS = {
    **dict.fromkeys(["-r", "--requirement", "--with-requirements"], "files"),
    **dict.fromkeys(["-c", "--constraint"], "constraints"),
    **dict.fromkeys(["-E", "--extra", "--extras"], "extras"),
    **dict.fromkeys(["-G", "-dG", "--group", "--only-group"], "groups"),
    **dict.fromkeys(["-e", "--editable", "--with"], "packages"),
    **dict.fromkeys(["-i", "--index-url", "--extra-index-url", "-f", "--find-links", "-p", "--python"], ""),
    **dict.fromkeys(["--only-binary", "--no-binary", "--upgrade-strategy", "--progress-bar", "--target"], ""),
    **dict.fromkeys(["--resolution", "--no-group", "--no-extra", "--without", "--cache-dir", "--deps"], ""),
}
OWN_PROJECT = re.compile(r"(?:\./?|dist/\S+?)(?:\[([\w\s,.-]*)\])?")
# A name from the registry, with any extras, versions and marker.
PACKAGE = re.compile(r"([A-Za-z][\w.-]*)(\[[\w ,.-]*\])? *([<>=!~][\w<>=!~.*+, -]*)?(;[^$`{}]*)?")
# These drive or publish the tests, and take no part in them.
TOOLS = re.compile(
    r"(?i)pip|wheel|build|twine|uv|poetry|pdm|hatch|flit|pipenv|virtualenv|(tox|nox)([_-].*)?|coveralls|codecov"
    r"|pre[_-]commit|ruff|pytest-github-actions-annotate-failures|nose"
)


@dataclass
class Requirements:
    packages: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    constraints: list[str] = field(default_factory=list)
    extras: list[str] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)
    all_extras: bool = False
    installs_project: bool = False

    @property
    def names_a_list(self) -> bool:
        """Then there is no need to guess which of the project's lists is for testing."""
        return bool(self.files or self.extras or self.groups)


def requested_by(steps: Iterable[ProjectCommand], files: Files) -> Requirements:
    found = Requirements()
    for step in steps:
        text = " ".join(step.words)
        if pip := PIP_INSTALL.match(text):
            _read(step, step.words[pip[0].count(" ") + 1 :], files, found, "packages")
        elif own := OWN_INSTALLER.match(text):
            # For Poetry, `--with` names groups.
            words = [word.replace("--with", "--group") if own[4] else word for word in step.words]
            _read(step, words[own[0].count(" ") + 1 :], files, found, "")
    return found


def _read(step: ProjectCommand, words: list[str], files: Files, found: Requirements, plain: str) -> None:
    kind = plain
    for word in words:
        if joined := OPTION.fullmatch(word):
            kind, word = KINDS.get(joined[1] or joined[3], ""), joined[2] or joined[4] or ""
        elif word.startswith("-"):
            found.all_extras |= word == "--all-extras"
            kind = KINDS.get(word, plain)
            continue
        elif not kind and word in ("pytest", "python", "coverage"):
            # What follows belongs to the program that `uv run` starts.
            return
        _add(kind, word, step, files, found)
        kind = plain


def _add(kind: str, word: str, step: ProjectCommand, files: Files, found: Requirements) -> None:
    if kind in ("files", "constraints") and step.path(word) in files:
        getattr(found, kind).append(step.path(word))
    elif kind in ("extras", "groups"):
        found.all_extras |= bool(re.search(r":all\b", word))
        getattr(found, kind).extend(re.findall(r"\w[\w.-]*", word) if "$" not in word else [])
    elif kind == "packages" and (own := OWN_PROJECT.fullmatch(word)):
        found.installs_project = True
        found.extras += words_of((own[1] or "").replace(",", " "))
    elif kind == "packages" and "/" in word and f"{step.path(word)}/pyproject.toml" in files:
        found.folders.append(step.path(word))
    elif kind == "packages" and is_test_package(word):
        found.packages.append(word)


def is_test_package(requirement: str) -> bool:
    found = PACKAGE.fullmatch(requirement)
    return bool(found and not TOOLS.fullmatch(found[1]) and not found[1].endswith((".whl", ".gz", ".txt")))
