"""Finds the call of a test runner among a project's own commands."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from posixpath import basename
from typing import Literal

from flowkeeper.toolchains.projects.project import Files
from flowkeeper.toolchains.projects.python.steps import Step

WRAPPERS = {"python", "coverage", "coverage3", "uv", "poetry", "pdm", "pipenv"}
TEST_SCRIPT = re.compile(r"(.*/)?(run_?tests?|run-tests|quicktest|load_tests|test_?runner)\.py")
DJANGO_PROGRAMS = {"django", "django-admin", "django-admin.py"}


@dataclass(frozen=True)
class Call:
    runner: Literal["pytest", "unittest", "django"]
    # Its words are the runner's arguments.
    step: Step
    # Empty where the runner is called as a module.
    script: str = ""


def calls_in(steps: Iterable[Step], files: Files) -> list[Call]:
    return [call for step in steps if (call := _call(step, files))]


def runs_django(script: str) -> bool:
    return "django" in script.lower() and not re.search(r"(?m)^\s*(import|from) pytest\b", script)


def _call(step: Step, files: Files) -> Call | None:
    is_wrapped = step.words[0] in WRAPPERS and not {"install", "add", "-c"} & set(step.words[1:3])
    for index, word in enumerate(step.words if is_wrapped else step.words[:1]):
        if step.words[index - 1] in ("--with", "--group", "--extra", "--source"):
            continue
        rest = replace(step, words=step.words[index + 1 :])
        name, script = basename(word).removeprefix("-m"), files.text(step.path(word))
        if name in ("pytest", "py.test"):
            return Call("pytest", rest)
        if name == "unittest":
            return Call("unittest", rest)
        if name in DJANGO_PROGRAMS and rest.words[:1] == ["test"]:
            return Call("django", rest)
        if (
            word.endswith(".py")
            and runs_django(script)
            and (rest.words[:1] == ["test"] or TEST_SCRIPT.fullmatch(word))
        ):
            return Call("django", rest, word) if name != "setup.py" else None
    return None
