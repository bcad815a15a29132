"""Whether a command may have failed because the machine's Node is older than the project asks for."""

import re
from contextlib import suppress
from posixpath import join

from flowkeeper.message import Message
from flowkeeper.sandbox.errors import TooLarge
from flowkeeper.sandbox.shell import Shell
from flowkeeper.toolchains.commands import folder_of, names_program
from flowkeeper.toolchains.manifests import parse
from flowkeeper.toolchains.projects.node import PROGRAMS

MAX_MANIFEST_BYTES = 1_000_000
RANGE = re.compile(r"[\dvxX*.<>=^~| -]{1,100}")
LOWEST = re.compile(r" *[>=^~ v]*(\d+(?:\.\d+){0,2})")


def old_node_remedy(shell: Shell, command: str) -> str:
    """Empty unless the command uses Node, and `engines` wants a newer one."""
    if not names_program(command, PROGRAMS):
        return ""
    wanted = _engine(shell, folder_of(command)) or _engine(shell, "")
    installed = shell.run("node --version", split_errors=True).output.strip() if wanted else ""
    if not is_too_old(installed, wanted):
        return ""
    return Message(
        "The project asks for Node `{wanted}`, and the sandbox has `{installed}`."
        " Install a newer Node, and put it first on the PATH of the process that runs Flowkeeper.",
        wanted,
        installed,
    )


def is_too_old(installed: str, wanted: str) -> bool:
    """It suits no part of npm's range, and some part begins above it."""
    own = _lowest(installed)
    parts = {part: _lowest(part) for part in wanted.split("||")}
    suits = any(
        lowest <= own and (lowest[:1] in ([], own[:1]) or re.search(r">| - ", part))
        for part, lowest in parts.items()
    )
    return bool(own) and not suits and own < max(parts.values())


def _lowest(text: str) -> list[int]:
    found = LOWEST.match(text)
    return list(map(int, found[1].split("."))) if found else []


def _engine(shell: Shell, folder: str) -> str:
    with suppress(OSError, TooLarge):
        path = join(folder, "package.json")
        wanted = parse(path, shell.read(path, MAX_MANIFEST_BYTES))["engines"]["node"].text.strip()
        return wanted if RANGE.fullmatch(wanted) else ""
    return ""
