"""The one way into a job's sandbox."""

import re
import socket
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

# How a command for a project in a subfolder begins.
ENTERS_FOLDERS = re.compile(r"(?:cd +[\w./-]+ *&& *)+")


class Cancelled(Exception):
    """The job was cancelled, and its commands have been killed."""


class OutOfTime(Exception):
    """The job's own time is spent, and its commands have been killed."""


class TooLarge(Exception):
    """A file is over the limit that its reader gave."""


@dataclass(frozen=True)
class Completed:
    exit_code: int
    # Past the limit, the start and the end are kept, with a line that says how much was cut.
    output: str
    # Empty unless it was asked for apart from the output.
    errors: str = ""
    timed_out: bool = False


class Spawned(Protocol):
    @property
    def stream(self) -> socket.socket:
        """The process's standard input and output. `shutdown(SHUT_WR)` ends its input."""

    @property
    def errors(self) -> str:
        """The end of its standard error so far."""

    def wait(self, seconds: float) -> int | None:
        """The exit status, or None while it still runs."""


class Shell(Protocol):
    """Paths are the sandbox's own, and relative ones start at the workspace."""

    @property
    def workspace(self) -> str: ...

    @property
    def scratch(self) -> str:
        """A writable folder outside the workspace, gone when the job ends."""

    def run(
        self,
        command: str,
        *,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
        limit: int = 100_000,
        split_errors: bool = False,
        reader: Callable[[bytes], None] | None = None,
        overdue: Callable[[], bool] | None = None,
    ) -> Completed:
        """Runs a bash command in the workspace.

        `reader` is shown the output as it comes. `overdue` is asked every second, in place of a `timeout`.
        """

    def spawn(self, command: str, env: Mapping[str, str] | None = None) -> AbstractContextManager[Spawned]:
        """Starts a bash command in the workspace, and kills it when the block or the job ends.

        A job that ends early closes the stream, and leaving the block then raises Cancelled or OutOfTime.
        """

    def listen(self, port: int = 0) -> AbstractContextManager[socket.socket]:
        """A socket on the sandbox's 127.0.0.1, for the host to accept on. 0 picks a port. Raises OSError."""

    def read(self, path: str, limit: int) -> bytes:
        """Raises OSError for anything but a readable regular file, and TooLarge."""

    def write(self, path: str, content: bytes) -> None:
        """Makes missing folders and keeps an existing file's mode. Raises OSError."""
