"""What is running in a sandbox, and what listens there."""

import re
from dataclasses import dataclass

from flowkeeper.sandbox.shell import Shell

READ = "echo $$; command -p cat /proc/net/{tcp,tcp6,udp,udp6,unix} /proc/[0-9]*/stat"
# A listening TCP socket or an unconnected UDP one, and a listening Unix socket.
PORT = re.compile(r"(?m)^ *\d+: (\w+:\w+) 0+:0000 0[A7] ")
UNIX_SOCKET = re.compile(r"(?m)^\w+: \w+ \w+ 00010000 \w+ \w+ +\d+ (.+)")
# Commands, and whatever they leave behind, are children of the sandbox's first process.
TOP_PROCESS = re.compile(r"(?m)^(\d+) \(.*\) [^Z] 1 ")


@dataclass(frozen=True)
class Activity:
    sockets: frozenset[str] = frozenset()
    processes: frozenset[str] = frozenset()

    def __sub__(self, earlier: "Activity") -> "Activity":
        return Activity(self.sockets - earlier.sockets, self.processes - earlier.processes)

    def goes_on_in(self, later: "Activity") -> bool:
        return bool(self.sockets & later.sockets or self.processes & later.processes)


def read_activity(shell: Shell) -> Activity:
    own, _, text = shell.run(READ, limit=8 << 20, split_errors=True).output.partition("\n")
    sockets = PORT.findall(text) + UNIX_SOCKET.findall(text)
    return Activity(frozenset(sockets), frozenset(TOP_PROCESS.findall(text)) - {own})
