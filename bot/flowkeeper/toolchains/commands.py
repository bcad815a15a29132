"""Reads and fills in test commands."""

import re
import shlex

from flowkeeper.engine.toolchain import command_name
from flowkeeper.sandbox.shell import ENTERS_FOLDERS

PLACEHOLDER = re.compile(r"""(["']?)\{(TESTS|REPORT)\}\1""")
# Goes before `python -m venv` or a venv's `pip install`. Outside a sandbox, they run as they are.
VIA_UV = '"${FLOW_VIA_UV:-env}"'
# Follows an install that setup can go on without. Its result is then kept only for a short time.
INCOMPLETE = "~/.setup-incomplete"
OR_GO_ON = f"|| touch {INCOMPLETE}"
# The sandbox's Python from before a project's own version was put in its place.
MACHINE_PYTHON = '"$(command -v machine-python3 || echo python3)"'


def as_typed(command: str) -> str:
    """A detected command as a person would write it, without what only our sandbox has a use for."""
    return command.replace(f"{VIA_UV} ", "").replace(MACHINE_PYTHON, "python3").replace(OR_GO_ON, "|| true")


def shown(command: str) -> str:
    return as_typed(command_name(command))


def folder_of(command: str) -> str:
    """Where the paths that it prints start, from the repository's root."""
    changes_folder = ENTERS_FOLDERS.match(command)
    return "/".join(re.findall(r"cd +([\w./-]+)", changes_folder[0])) if changes_folder else ""


def in_folder(folder: str, command: str) -> str:
    return command if folder in ("", ".") else f"cd {folder} && {command}"


def names_program(command: str, programs: str) -> bool:
    """`programs` is a pattern."""
    return bool(re.search(rf"(?<![\w.-])({programs})(?![\w.-])", command))


def fill(command: str, arguments: list[str], report: str) -> str:
    values = {"TESTS": shlex.join(arguments), "REPORT": shlex.quote(report)}
    return PLACEHOLDER.sub(lambda placeholder: values[placeholder[2]], command)
