"""Finds the first error in what an installer or a compiler printed. Its last lines are often only advice."""

import re

from flowkeeper.message import Message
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
# What no other command would mend, by the words that show it.
BEYOND_COMMANDS = {
    r"\bENOSPC\b|No space left on device|Disk quota exceeded": Message(
        "The disk is full. Make room on the machine that runs Flowkeeper."
    ),
    r"\b(?:E401|ENEEDAUTH)\b|\b401\W{1,3}(?:Unauthorized|Client Error|Error)|Authentication failed"
    r"|(?:error|status(?: code)?:?|got) 401\b|could not read Username": Message(
        "A server wanted a valid credential, and setup is given none. The operator can list a private"
        " registry with its credential in `private_registries`."
    ),
    r"certificate verify failed|self.signed cert|unable to get local issuer cert|invalid peer certificate"
    r"|certificate signed by unknown authority|PKIX path building failed": Message(
        "A server's certificate is not trusted. Ask the operator to add its authority to SSL_CERT_FILE."
    ),
    r"\bE(?:50[234]|429|TIMEDOUT|CONNRESET)\b|(?:error|status(?: code)?:?|got) 50[234]\b|Too Many Requests"
    r"|\b50[234]\W{1,3}(?:Bad Gateway|Service Un|Gateway Time)|too many 50[234] error"
    r"|Read timed out": Message("A server is down or busy. Try again later."),
}


def first_error(output: str) -> str:
    """With the lines that follow it. Empty where no line looks like an error."""
    lines = [
        line[:LINE_CHARACTERS] for line in COLOURS_AND_CONTROLS.sub("", output).split("\n") if line.strip()
    ]
    first = next((number for number, line in enumerate(lines) if ERROR.match(line)), len(lines))
    return "\n".join(lines[first : first + LINES])


def remedy_beyond_commands(output: str) -> str:
    """Empty unless it shows a refused credential or certificate, a full disk or an outage."""
    shown = (remedy for words, remedy in BEYOND_COMMANDS.items() if re.search(words, output, re.IGNORECASE))
    return next(shown, "")
