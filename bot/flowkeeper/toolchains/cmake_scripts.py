"""Reads the commands of a CMake script, and tells a change to the tests' settings from adding a test."""

import re
from collections import Counter
from typing import NamedTuple

_QUOTED = r'"(?>(?:[^"\\]|\\.)*)"'
_TOKEN = re.compile(
    rf'(?s)#\[(=*)\[.*?\]\1\]|#[^\n]*|\[(=*)\[.*?\]\2\]|{_QUOTED}|[()]|(?>(?:[^\s()#"\\]|\\.)+)'
)
# These reach every test.
_GENERAL = re.compile(r"CTEST_\w+|CMAKE_(CTEST_ARGUMENTS|CROSSCOMPILING_EMULATOR|TEST_LAUNCHER)")
_DISCOVERS = re.compile(r"\w+_discover_tests|gtest_add_tests")


class CmakeCommand(NamedTuple):
    name: str
    arguments: tuple[str, ...]


def commands_in(script: str) -> list[CmakeCommand]:
    commands: list[CmakeCommand] = []
    depth, name, arguments = 0, "", list[str]()
    for found in _TOKEN.finditer(script):
        token = found[0]
        if token == "(":
            depth += 1
        elif token == ")":
            depth = max(0, depth - 1)
            if not depth:
                commands.append(CmakeCommand(name.lower(), tuple(arguments)))
                arguments = []
        elif not token.startswith("#"):
            name = name if depth else token
            arguments += [token.strip('"')] if depth else []
    return commands


def changes_test_settings(before: str, after: str) -> bool:
    """A new test may come with settings of its own. Any other change to how tests are run counts."""
    old, new = (Counter(filter(_concerns_tests, commands_in(script))) for script in (before, after))
    added = {_registered(command) for command in new} - {_registered(command) for command in old} - {""}
    return bool(old - new) or any(
        not (subjects := {_registered(command), *_configured(command)} - {""}) or not subjects <= added
        for command in new - old
    )


def _concerns_tests(command: CmakeCommand) -> bool:
    first = command.arguments[0] if command.arguments else ""
    is_general = command.name in ("set", "list") and any(map(_GENERAL.fullmatch, command.arguments[:2]))
    starts_programs = bool({"CROSSCOMPILING_EMULATOR", "TEST_LAUNCHER"} & {*command.arguments})
    return bool(first and (_registered(command) or _configured(command))) or is_general or starts_programs


def _registered(command: CmakeCommand) -> str:
    """The test that it adds, or the program whose tests it adds."""
    if command.name != "add_test" and not _DISCOVERS.fullmatch(command.name):
        return ""
    return next((word for word in command.arguments if word not in ("NAME", "TARGET")), "")


def _configured(command: CmakeCommand) -> tuple[str, ...]:
    if command.name != "set_tests_properties" and (command.name, *command.arguments[:1]) != (
        "set_property",
        "TEST",
    ):
        return ()
    words = (*command.arguments[command.name == "set_property" :], "PROPERTY")
    return words[: next(at for at, word in enumerate(words) if word in ("PROPERTIES", "PROPERTY", "APPEND"))]
