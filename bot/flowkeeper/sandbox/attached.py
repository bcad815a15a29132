"""A process that the host talks to while it runs."""

import math
import socket
import threading
from collections.abc import Callable

from flowkeeper.sandbox.errors import SandboxError
from flowkeeper.sandbox.process import KILL_SECONDS, KILLED, Process
from flowkeeper.sandbox.shell import Cancelled, OutOfTime


class Attached:
    """A thread reads the process's errors and watches the job, since the caller may block on the stream."""

    def __init__(self, process: Process, stream: socket.socket, stop_sandbox: Callable[[], None]) -> None:
        self.stream = stream
        self._process = process
        self._stop_sandbox = stop_sandbox
        self._exit_code: int | None = None
        self._follower = threading.Thread(target=self._follow, daemon=True)
        self._follower.start()

    @property
    def errors(self) -> str:
        return self._process.output.text

    def wait(self, seconds: float) -> int | None:
        self._follower.join(seconds)
        return self._exit_code

    def end(self) -> None:
        self._process.hang_up()
        if self.wait(KILL_SECONDS) is None:
            self._stop_sandbox()
            self._follower.join()

    def _follow(self) -> None:
        try:
            self._exit_code = self._process.wait(math.inf)
        except (Cancelled, OutOfTime, SandboxError):
            self._stop_sandbox()
            self._exit_code = KILLED
