"""The one way into a job's sandbox."""

import errno
import math
import os
import posixpath
import re
import socket
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace

from flowkeeper.sandbox.errors import Cancelled, OutOfTime, TooLarge
from flowkeeper.sandbox.image_root import BASH, LENT_BASH, ImageRoot
from flowkeeper.sandbox.output import Output
from flowkeeper.sandbox.process import Process, Request, Spawned
from flowkeeper.sandbox.watch import Watch

# How a command for a project in a subfolder begins.
ENTERS_FOLDERS = re.compile(r"(?:cd +[\w./-]+ *&& *)+")
ERROR_TAIL_BYTES = 8000
PROJECT_TOOLS = [".venv/bin", "node_modules/.bin"]
# In the home folder: the versions of Python, Node, Go and Rust that setup chose.
VERSIONS = ".flowkeeper/versions"


def versions_bin(folder: str) -> str:
    """Where the programs are that start the versions for a folder of the workspace."""
    return posixpath.join(VERSIONS, "in", folder, ".chosen/bin")


@dataclass(frozen=True)
class Completed:
    exit_code: int
    # Past the limit, the start and the end are kept, with a line that says how much was cut.
    output: str
    # Empty unless it was asked for apart from the output.
    errors: str = ""
    timed_out: bool = False


@dataclass(frozen=True)
class Shell:
    """A running sandbox. Paths are its own, and relative ones start at the workspace."""

    workspace: str
    # A writable folder outside the workspace, gone when the job ends.
    scratch: str
    supervisor: socket.socket
    watch: Watch
    base_env: Mapping[str, str]
    # The repository's variables, which our own scripts run without.
    project_env: Mapping[str, str]
    image: ImageRoot | None = None

    @property
    def own_tools(self) -> "Shell":
        """For our searches. In an image, whose `grep` or `find` may be BusyBox's, they get the host's."""
        if not self.image:
            return self
        return replace(self, project_env={}, image=replace(self.image, env={}, bash=LENT_BASH))

    @property
    def own_path(self) -> dict[str, str]:
        """Finds the host's programs, whatever the repository's PATH is and whatever an image lacks."""
        return {"PATH": self.base_env["PATH"]}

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
        output, errors = Output(limit, reader=reader), Output(limit) if split_errors else None
        with self._start(self._command(command, env), stdin, output, errors) as process:
            seconds = 1 if overdue else math.inf if timeout is None else timeout
            while (code := process.wait(seconds)) is None and overdue and not overdue():
                pass
            exit_code = process.kill() if code is None else code
        return Completed(exit_code, output.text, errors.text if errors else "", timed_out=code is None)

    @contextmanager
    def spawn(self, command: str, env: Mapping[str, str] | None = None) -> Iterator[Spawned]:
        """Starts a bash command in the workspace, and kills it when the block or the job ends.

        A job that ends early closes the stream, and leaving the block then raises Cancelled or OutOfTime.
        """
        ours, theirs = socket.socketpair()
        errors = Output(ERROR_TAIL_BYTES, head_share=0)
        with ours, theirs, self._start(self._command(command, env), theirs, errors) as process:
            spawned = Spawned(process, ours, self.stop)
            try:
                yield spawned
            finally:
                spawned.end()
                # What the caller made of a closed stream matters less than why it closed.
                self.watch.check()

    def listen(self, port: int = 0) -> socket.socket:
        """A socket on the sandbox's 127.0.0.1, for the host to accept on. 0 picks a port. Raises OSError."""
        return self._socket("listen", port)

    def connect(self, port: int) -> socket.socket:
        """A connection to a port of the sandbox's 127.0.0.1. Raises OSError."""
        return self._socket("connect", port)

    def read(self, path: str, limit: int) -> bytes:
        """Raises OSError for anything but a readable regular file, and TooLarge."""
        output = Output(limit + 1)
        self._use_file(("read", path, limit + 1), path, b"", output)
        if output.size > limit:
            raise TooLarge(f"{path} is over {limit:,} bytes.")
        return output.content

    def write(self, path: str, content: bytes) -> None:
        """Makes missing folders and keeps an existing file's mode. Raises OSError."""
        self._use_file(("write", path), path, content, Output(0))

    @contextmanager
    def start(self, command: str, output: Output) -> Iterator[Process]:
        """Starts one of the repository's commands. It may outlive the block, but not the sandbox."""
        with self._start(self._command(command), b"", output) as process:
            yield process

    def start_in(
        self, root: str, folders: list[str], program: list[str], env: Mapping[str, str], output: Output
    ) -> AbstractContextManager[Process]:
        """As `start`, in one of the SERVICE_ROOTS, with no shell and only these variables.

        The folders are made if they are missing, and it runs in the last.
        """
        return self._start(("run_in", root, folders, program, dict(env)), b"", output)

    def script(
        self, script: str, env: Mapping[str, str], stdin: bytes, output: Output, errors: Output
    ) -> bool:
        """Runs a script of ours, and says whether it succeeded."""
        request = "run", LENT_BASH if self.image else BASH, script, {**self.base_env, **env}
        with self._start(request, stdin, output, errors) as process:
            return process.wait(math.inf) == 0

    def stop(self) -> None:
        with suppress(OSError):
            self.supervisor.shutdown(socket.SHUT_RDWR)

    def _command(self, command: str, env: Mapping[str, str] | None = None) -> Request:
        merged = {
            **(self.image.env if self.image else {}),
            **self.base_env,
            **self.project_env,
            **(env or {}),
        }
        # A project in a subfolder has its own programs.
        folder, entering = self.workspace, ENTERS_FOLDERS.match(command)
        for name in entering[0].split("&&")[:-1] if entering else ():
            for part in filter(None, name.split()[1].removeprefix(self.workspace).split("/")):
                folder += f"/{part}"
                versions = versions_bin(folder.removeprefix(f"{self.workspace}/"))
                merged["PATH"] = f"{self.base_env['HOME']}/{versions}:{merged['PATH']}"
            merged["PATH"] = ":".join([*(f"{folder}/{tools}" for tools in PROJECT_TOOLS), merged["PATH"]])
        return "run", self.image.bash if self.image else BASH, command, merged

    def _socket(self, action: str, port: int) -> socket.socket:
        ours, theirs = socket.socketpair()
        with ours, theirs, self._start((action, port), theirs, Output(0)) as process:
            if code := process.wait(math.inf):
                raise OSError(code, f"Port {port} can't be opened in the sandbox: {os.strerror(code)}")
            opened = socket.socket(fileno=socket.recv_fds(ours, 1, 1)[1][0])
        opened.set_inheritable(False)
        return opened

    def _use_file(self, request: Request, path: str, stdin: bytes, output: Output) -> None:
        if "\0" in path:
            raise OSError(errno.EINVAL, os.strerror(errno.EINVAL), path)
        with self._start(request, stdin, output) as process:
            if code := process.wait(math.inf):
                raise OSError(code, "Not a regular file" if code == errno.EINVAL else os.strerror(code), path)

    @contextmanager
    def _start(
        self, request: Request, stdin: bytes | socket.socket, output: Output, errors: Output | None = None
    ) -> Iterator[Process]:
        try:
            self.watch.check()
            process = Process(self.supervisor, request, stdin, output, errors, self.watch.check)
            try:
                yield process
            finally:
                process.release()
        except (Cancelled, OutOfTime):
            self.stop()
            raise
