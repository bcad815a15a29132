"""Starts a project's services in the job's sandbox, and stops the job when one of them dies."""

import re
import threading
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import Literal

from flowkeeper.message import Message
from flowkeeper.runner.context import JobContext, in_background
from flowkeeper.runner.failure import EXPECTED, JobFailed, new_log
from flowkeeper.sandbox.process import Process
from flowkeeper.sandbox.shell import Shell

READ = "echo $$; cat /proc/net/{tcp,tcp6,udp,udp6,unix} /proc/[0-9]*/stat"
# A listening TCP socket or an unconnected UDP one, and a listening Unix socket.
PORT = re.compile(r"(?m)^ *\d+: (\w+:\w+) 0+:0000 0[A7] ")
UNIX_SOCKET = re.compile(r"(?m)^\w+: \w+ \w+ 00010000 \w+ \w+ +\d+ (.+)")
# Commands, and whatever they leave behind, are children of the sandbox's first process.
TOP_PROCESS = re.compile(r"(?m)^(\d+) \(.*\) [^Z] 1 ")
# A command that stays in the foreground never says that it is ready. It is taken to be once a new socket has
# stayed open for a moment. A worker opens none, and is taken to be once it has been quiet for a while.
LISTENING_SECONDS = 2
QUIET_SECONDS = 10
MAX_WAIT_SECONDS = 60
CHECK_SECONDS = 1
GOES_TO_BACKGROUND = re.compile(r"(?s)(?!.*\bwait\b).*(?<![&>|<])&(?:\s|\)|$)")
WAITS = re.compile(r"\b(until|while)\b|\bwait")
CORRECT_COMMAND = Message("Correct it, or `services` in .github/flowkeeper.yml.")
CORRECT_IMAGE = Message(
    "Read its output, and correct its `env` or `command` in .github/flowkeeper.yml. It must be able to run"
    " without root."
)


@dataclass(frozen=True)
class Activity:
    sockets: frozenset[str] = frozenset()
    processes: frozenset[str] = frozenset()

    def __sub__(self, earlier: "Activity") -> "Activity":
        return Activity(self.sockets - earlier.sockets, self.processes - earlier.processes)

    def goes_on_in(self, later: "Activity") -> bool:
        return bool(self.sockets & later.sockets or self.processes & later.processes)


def read_activity(shell: Shell) -> Activity:
    own, _, text = shell.run(READ, env=shell.own_path, limit=8 << 20, split_errors=True).output.partition(
        "\n"
    )
    sockets = PORT.findall(text) + UNIX_SOCKET.findall(text)
    return Activity(frozenset(sockets), frozenset(TOP_PROCESS.findall(text)) - {own})


@dataclass
class ProjectService:
    # Or an image's name. As in a container, an image's service ends with its first process.
    command: str
    process: Process
    is_image: bool = False
    # An image starts before any of the project's code, so no change or command is to blame if it fails to.
    cause: Literal["setup", "toolchain"] = "setup"
    # What it added to the sandbox by the time that it was ready.
    own: Activity = field(default_factory=Activity)

    def fail(self, what: Message, remedy: Message | None = None, more: str = "") -> JobFailed:
        remedy = remedy or (CORRECT_IMAGE if self.is_image else CORRECT_COMMAND)
        message = Message("The service `{command}` {what}. {remedy}", self.command, what, remedy)
        return JobFailed(
            self.cause, message, self.process.output.text + more, is_of_service_image=self.is_image
        )


class RunningServices:
    def __init__(self, job: JobContext, shell: Shell, stack: ExitStack) -> None:
        self._job, self._shell, self._stack = job, shell, stack
        # With no sandbox, the machine's other processes and ports can't be told from a service's.
        self._isolated = job.launcher.bubblewrap is not None
        self._started: list[ProjectService] = []
        self._death: JobFailed | None = None

    def _keep_watch(self) -> None:
        self._check()
        if self._started:
            self._stack.callback(self._raise_death)
            self._stack.enter_context(in_background(self._watch))

    def _follow(self, seconds: float) -> None:
        """A service whose output nobody reads would soon be blocked."""
        for service in self._started:
            service.process.follow(seconds)

    def _check(self) -> None:
        now = None
        for service in self._started:
            exit_code = service.process.follow(0.001)
            if exit_code:
                raise service.fail(Message("exited with status {status}", exit_code))
            if exit_code == 0 and service.is_image:
                raise service.fail(Message("has stopped running"))
            was_to_stay = service.own.sockets or GOES_TO_BACKGROUND.match(service.command)
            if exit_code == 0 and was_to_stay and self._isolated:
                now = now or read_activity(self._shell)
                if not service.own.goes_on_in(now):
                    service.process.follow(0.01)
                    raise service.fail(Message("has stopped running"))

    def _raise_death(self) -> None:
        # It may have died in the last moment, and have been the reason that tests failed.
        with suppress(*EXPECTED):
            self._note_death()
        if self._death:
            raise self._death

    def _watch(self, over: threading.Event) -> None:
        checked = time.monotonic()
        # A job that is cancelled or out of time finds that out for itself.
        with suppress(*EXPECTED):
            while not over.is_set() and not self._death:
                self._follow(0.05)
                if time.monotonic() - checked >= CHECK_SECONDS:
                    checked = time.monotonic()
                    self._note_death()
        if self._death:
            self._job.watch.cancel()

    def _note_death(self) -> None:
        try:
            self._check()
        except JobFailed as death:
            self._death = self._death or death


class Services(RunningServices):
    def start(self) -> None:
        """Each is ready before the next one starts."""
        for command in self._job.spec.toolchain.services:
            self._job.heartbeat.announce(f"service: {command}")
            before = read_activity(self._shell)
            service = ProjectService(
                command, self._stack.enter_context(self._shell.start(command, new_log()))
            )
            self._await_ready(service, before)
            self._started.append(service)
        self._keep_watch()

    def _await_ready(self, service: ProjectService, before: Activity) -> None:
        started = since = time.monotonic()
        seen = (0, False)
        has_server = self._job.spec.toolchain.service_images or any(
            each.own.sockets for each in self._started
        )
        may_be_worker = has_server and not WAITS.search(service.command)
        while True:
            exit_code = service.process.follow(0.1)
            self._follow(0.01)
            self._check()
            now, service.own = time.monotonic(), read_activity(self._shell) - before
            listening = bool(service.own.sockets)
            state = (0 if listening else service.process.output.size, listening)
            if state != seen:
                seen, since = state, now
            if exit_code is not None:
                is_starting = self._isolated and service.own.processes and not listening
                if exit_code or not is_starting or now - started >= QUIET_SECONDS:
                    return
            elif now - since >= (LISTENING_SECONDS if listening else QUIET_SECONDS) and (
                listening or may_be_worker
            ):
                return
            elif now - started >= MAX_WAIT_SECONDS:
                raise service.fail(
                    Message(
                        "neither ended nor listened on a socket within {number} seconds", MAX_WAIT_SECONDS
                    ),
                    Message("Correct it in .github/flowkeeper.yml. If it needs no socket, end it with `&`."),
                )
