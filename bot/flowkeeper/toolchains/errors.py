"""Finds the first error in what an installer or a compiler printed. Its last lines are often only advice."""

import re

from flowkeeper.toolchains.reports.results import COLOURS_AND_CONTROLS

LINES = 12
LINE_CHARACTERS = 300
ERROR = re.compile(
    r"\s*(?:(?i:error|fatal)(?: error)?(?:\[\w+\]| TS\d+)?[: ]|\[(?:ERROR|FATAL)\]"
    r"|npm (?:ERR!|error) (?!code |errno |syscall |path )|ERR_\w+"
    r"|\u00d7 |E: |FAILURE: |CMake Error|make(?:\[\d+\])?: \*\*\*|e: |go: (?!downloading|finding|warning).*: "
    r"|[\w.]*(?:Error|Exception)(?: \[\w+\])?: |\S+(?::\d+){1,2}: (?:fatal )?error|\S+\.go:\d+:\d+: "
    r"|\S+(?:\(\d+,\d+\):|:\d+:\d+ -) error |.*: (?:command )?not found$|.*: undefined reference to "
    r"|\u27a4 YN00(?:01|09|28|35|82))"
)


def first_error(output: str) -> str:
    """With the lines that follow it. Empty where no line looks like an error."""
    lines = [
        line[:LINE_CHARACTERS] for line in COLOURS_AND_CONTROLS.sub("", output).split("\n") if line.strip()
    ]
    first = next((number for number, line in enumerate(lines) if ERROR.match(line)), len(lines))
    return "\n".join(lines[first : first + LINES])
