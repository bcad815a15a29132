"""Finds the call of a test runner among a project's own commands."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from posixpath import basename

from flowkeeper.toolchains.projects.project import Files
from flowkeeper.toolchains.projects.python.steps import ProjectCommand

WRAPPERS = {"python", "coverage", "coverage3", "uv", "poetry", "pdm", "pipenv"}
TEST_SCRIPT = re.compile(r"(.*/)?(run_?tests?|run-tests|quicktest|load_tests|test_?runner)\.py")
DJANGO_PROGRAMS = {"django", "django-admin", "django-admin.py"}


@dataclass(frozen=True, eq=False)
class Syntax:
    """Of one runner's arguments."""

    # The options that decide which tests there are and whether they load.
    kept_options: str
    # Whether tests may be chosen by a dotted name, and not only by a path.
    takes_labels: bool = True


PYTEST = Syntax(
    r"--doctest-modules|--no-?migrations|(--ds|--dc|--ignore|--ignore-glob|--deselect|--import-mode"
    r"|--asyncio-mode|--doctest-glob|-c)[= ]\S+|-[mk] not .+",
    takes_labels=False,
)
DJANGO = Syntax(
    r"(--settings|--pythonpath|--configuration|--pattern|-p|--top-level-directory|-t|--exclude-tag)[= ]\S+"
)
UNITTEST = Syntax(r"(-[stp]|--start-directory|--top-level-directory|--pattern)[= ]\S+")


@dataclass(frozen=True)
class RunnerCall:
    runner: Syntax
    # Its words are the runner's arguments.
    step: ProjectCommand
    # Empty where the runner is called as a module.
    script: str = ""


def calls_in(steps: Iterable[ProjectCommand], files: Files) -> list[RunnerCall]:
    return [call for step in steps if (call := _call(step, files))]


def runs_django(script: str) -> bool:
    return "django" in script.lower() and not re.search(r"(?m)^\s*(import|from) pytest\b", script)


def _call(step: ProjectCommand, files: Files) -> RunnerCall | None:
    is_wrapped = step.words[0] in WRAPPERS and not {"install", "add", "-c"} & set(step.words[1:3])
    for index, word in enumerate(step.words if is_wrapped else step.words[:1]):
        if step.words[index - 1] in ("--with", "--group", "--extra", "--source"):
            continue
        rest = replace(step, words=step.words[index + 1 :])
        name, script = basename(word).removeprefix("-m"), files.text(step.path(word))
        if name in ("pytest", "py.test"):
            return RunnerCall(PYTEST, rest)
        if name == "unittest":
            return RunnerCall(UNITTEST, rest)
        if name in DJANGO_PROGRAMS and rest.words[:1] == ["test"]:
            return RunnerCall(DJANGO, rest)
        if (
            word.endswith(".py")
            and runs_django(script)
            and (rest.words[:1] == ["test"] or TEST_SCRIPT.fullmatch(word))
        ):
            return RunnerCall(DJANGO, rest, word) if name != "setup.py" else None
    return None
