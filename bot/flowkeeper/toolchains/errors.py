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
BEYOND_COMMANDS = re.compile(
    r"\b(?:E401|ENEEDAUTH|ENOSPC|E50[234])\b|\b401\W{1,3}(?:Unauthorized|Client Error|Error)"
    r"|(?:error|status(?: code)?:?|got) (?:401|50[234])\b"
    r"|\b50[234]\W{1,3}(?:Bad Gateway|Service Un|Gateway Time)"
    r"|too many 50[234] error|Authentication failed|could not read Username|No space left on device"
    r"|Disk quota exceeded|Too Many Requests|Read timed out|\bE(?:429|TIMEDOUT|CONNRESET)\b"
    r"|certificate verify failed|self.signed cert|unable to get local issuer cert|invalid peer certificate"
    r"|certificate signed by unknown authority|PKIX path building failed",
    re.IGNORECASE,
)


def first_error(output: str) -> str:
    """With the lines that follow it. Empty where no line looks like an error."""
    lines = [
        line[:LINE_CHARACTERS] for line in COLOURS_AND_CONTROLS.sub("", output).split("\n") if line.strip()
    ]
    first = next((number for number, line in enumerate(lines) if ERROR.match(line)), len(lines))
    return "\n".join(lines[first : first + LINES])


def is_beyond_commands(output: str) -> bool:
    """Whether it shows a refused credential or certificate, a full disk or an outage."""
    return bool(BEYOND_COMMANDS.search(output))
