"""What Flowkeeper knows of one tool's versions."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from shlex import quote

from packaging.version import Version

from flowkeeper.engine.runtimes import VersionChoice
from flowkeeper.sandbox.shell import VERSIONS, Shell
from flowkeeper.toolchains.versions import ranges

# In the home folder, which is kept with the rest of setup's result.
OWN = f'"$HOME"/{VERSIONS}'
KIND = re.compile(r"pypy|freethreaded|(nightly|beta)[\d-]{0,11}")

# Runs a script in the sandbox and gives its output. Raises NotInstalled.
Run = Callable[[str], str]


class NotInstalled(Exception):
    def __init__(self, reason: str, *, is_unknown: bool = False) -> None:
        # `is_unknown`: there is no such version, as against one that is out of reach.
        self.reason, self.is_unknown = reason, is_unknown


@dataclass(frozen=True)
class Build:
    """One version that the sandbox has."""

    program: str
    version: Version
    # What a request may name beside numbers: an implementation, a line of releases, a channel or a component.
    labels: frozenset[str] = frozenset()

    def suits(self, choice: VersionChoice) -> bool:
        return ranges.allows(choice.range, self.version) and choice.label in {"", *self.labels}


@dataclass(frozen=True, kw_only=True)
class Installer:
    title: str
    program: str
    # The test reporters, or the installer, can't work with an older one.
    oldest: str
    # By the tool's schedule, a version that is yet to come at the end of a year.
    unreleased_in: Callable[[int], str]
    # How many of a version's numbers name a series of releases.
    series_numbers: int = 2
    # Prints the path of the machine's own version, where that takes more than a look at the PATH.
    default: str = ""
    # Prints the paths of its other versions.
    others: str
    # Prints the version of "$program", and then its labels.
    describe: str
    # Installs a version with its parts.
    install: Callable[[Run, VersionChoice, list[str]], None]
    # A pattern for the installer's error about a version that doesn't exist.
    says_unknown: str = "(?!)"
    # A script that makes a build the one for the folder "$folder", whose commands have "$bin" on their PATH.
    use: Callable[[Build], str]
    # Runs after that, where the tool would go on trying to download the version that is out of reach.
    stop_downloads: str = ""
    mirror_variable: str
    # Succeeds if a variable of the tool's own has already chosen the version.
    is_overruled: str = "false"
    # The tool reads the pin too, and would look for a version of that very name.
    reads_pins: bool = False


def find(shell: Shell, installer: Installer, listing: str = "", place: str = "~") -> list[Build]:
    """Those that the listing prints and that run. With none, the one that a command in that place gets."""
    script = f"""cd {place} && {{ {listing or f"type -P {installer.program}"}
    }} | while read -r program; do
      printf '%s\\t' "$program"; ({installer.describe}) < /dev/null | tr '\\n' ' '; echo
    done"""
    builds = []
    for line in shell.run(script, split_errors=True).output.splitlines():
        program, _, description = line.partition("\t")
        words = description.lower().split()
        if words and (version := ranges.parsed(words[0])):
            builds.append(Build(program, version, frozenset(words[1:])))
    return builds


def name_of(installer: Installer, build: Build) -> str:
    kinds = sorted(filter(KIND.fullmatch, build.labels))
    return " ".join([installer.title, str(build.version), *kinds[:1]])


def starters(commands: dict[str, str]) -> str:
    """A script that puts a program in "$bin" for each name, which passes its arguments to the command."""
    return "\n".join(
        f"""printf '#!/bin/sh\\n%s "$@"\\n' {quote(command)} > "$bin"/{name}; chmod +x "$bin"/{name}"""
        for name, command in commands.items()
    )
