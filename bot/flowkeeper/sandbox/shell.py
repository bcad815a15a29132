"""The one way into a job's sandbox."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol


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
    ) -> Completed:
        """Runs a bash command in the workspace."""

    def read(self, path: str, limit: int) -> bytes:
        """Raises OSError for anything but a readable regular file, and TooLarge."""

    def write(self, path: str, content: bytes) -> None:
        """Makes missing folders and keeps an existing file's mode. Raises OSError."""
