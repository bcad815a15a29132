"""Starts a project's services in the job's sandbox."""

import time
from contextlib import suppress

from flowkeeper.engine.protocol import Problem
from flowkeeper.runner.context import Job
from flowkeeper.runner.failure import Failed, new_log
from flowkeeper.sandbox.process import Process
from flowkeeper.sandbox.session import Session
from flowkeeper.sandbox.shell import TooLarge

# A command that stays in the foreground never says that it is ready. It is taken to be once a new port has
# stayed open for a moment, or when it has printed nothing for a while.
LISTENING_SECONDS = 2
QUIET_SECONDS = 10
MAX_WAIT_SECONDS = 60
LISTENING = b"0A"


def start_services(job: Job, session: Session) -> None:
    for command in job.spec.toolchain.services:
        job.pulse.announce(f"service: {command}")
        log, ports = new_log(), _ports(session)
        with session.start(command, log) as process:
            exit_code = _await_ready(session, process, ports)
        if exit_code:
            message = (
                f"The service `{command}` exited with status {exit_code}. "
                "Correct it, or `services` in .github/flowkeeper.yml."
            )
            raise Failed(Problem(cause="setup", message=message, log=log.text))


def _await_ready(session: Session, process: Process, ports_before: set[bytes]) -> int | None:
    started = since = time.monotonic()
    seen = (0, False)
    while (exit_code := process.wait(0.1)) is None:
        now, listening = time.monotonic(), bool(_ports(session) - ports_before)
        state = (0 if listening else process.output.size, listening)
        if state != seen:
            seen, since = state, now
        long_enough = LISTENING_SECONDS if listening else QUIET_SECONDS
        if now - since >= long_enough or now - started >= MAX_WAIT_SECONDS:
            break
    return exit_code


def _ports(session: Session) -> set[bytes]:
    rows = []
    for table in ("/proc/net/tcp", "/proc/net/tcp6"):
        with suppress(OSError, TooLarge):
            rows += [line.split() for line in session.read(table, 1 << 20).splitlines()]
    return {row[1] for row in rows if row[3:4] == [LISTENING]}
