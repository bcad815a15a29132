"""The host's end of one command in a sandbox."""

import marshal
import math
import os
import selectors
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from flowkeeper.sandbox.errors import Cancelled, OutOfTime, SandboxError
from flowkeeper.sandbox.output import Output

Request = tuple[str | int | list[str] | dict[str, str], ...]

CHUNK = 1 << 16
# No pipe holds more, so this much more reading sees all that a finished command wrote.
PIPE_CAPACITY = 1 << 20
POLL_SECONDS = 0.1
KILL_SECONDS = 5
KILLED = 137


class Process:
    """A socket given as `stdin` is the standard output too, and `output` then gets only the errors."""

    def __init__(
        self,
        supervisor: socket.socket,
        request: Request,
        stdin: bytes | socket.socket,
        output: Output,
        errors: Output | None,
        check: Callable[[], None],
    ) -> None:
        self.output = output
        self._check = check
        self._exit_code: int | None = None
        self._selector = selectors.DefaultSelector()
        self._outputs: dict[int, Output] = {}
        self._line, their_line = socket.socketpair()
        self._selector.register(self._line, selectors.EVENT_READ)
        if isinstance(stdin, socket.socket):
            streams = [os.dup(stdin.fileno()), stdin.detach(), self._pipe_to(output)]
        else:
            streams = [self._pipe_from(stdin), self._pipe_to(output)]
            streams.append(self._pipe_to(errors) if errors else os.dup(streams[1]))
        theirs = [their_line.detach(), *streams]
        # A supervisor that has gone shows in wait(), as a closed line.
        with suppress(OSError):
            try:
                socket.send_fds(supervisor, [b"."], theirs)
            finally:
                for descriptor in theirs:
                    os.close(descriptor)
            self._line.sendall(marshal.dumps(request))

    def wait(self, seconds: float) -> int | None:
        """The exit code, or None while it still runs."""
        deadline = time.monotonic() + seconds
        while self._exit_code is None and (left := deadline - time.monotonic()) > 0:
            self._check()
            for key, _ in self._selector.select(min(left, POLL_SECONDS)):
                if key.fileobj is self._line:
                    self._finish()
                    break
                self._transfer(key.fd)
        return self._exit_code

    def follow(self, seconds: float) -> int | None:
        """As `wait`, but once the command has ended it reads the output of what that left running."""
        if self._exit_code is None:
            return self.wait(seconds)
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            moved = [self._transfer(descriptor) for descriptor in list(self._outputs)]
            time.sleep(0 if any(moved) else left)
        return self._exit_code

    def hang_up(self) -> None:
        """Has the supervisor kill the command. Another thread may be waiting for it."""
        with suppress(OSError):
            self._line.shutdown(socket.SHUT_WR)

    def kill(self) -> int:
        self.hang_up()
        self.wait(KILL_SECONDS)
        return KILLED

    def release(self) -> None:
        """Stops listening. What still runs keeps its streams, since a closed one would kill it."""
        if self._exit_code is None or len(self._selector.get_map()) > 1:
            threading.Thread(target=self._discard_output, daemon=True).start()
        else:
            self._discard_output()

    def _pipe_from(self, content: bytes) -> int:
        theirs, ours = os.pipe()
        os.set_blocking(ours, False)
        self._unsent = memoryview(content)
        self._selector.register(ours, selectors.EVENT_WRITE)
        return theirs

    def _pipe_to(self, output: Output) -> int:
        ours, theirs = os.pipe()
        os.set_blocking(ours, False)
        self._outputs[ours] = output
        self._selector.register(ours, selectors.EVENT_READ)
        return theirs

    def _transfer(self, descriptor: int) -> bool:
        """Moves one chunk, and says whether there may be more at once."""
        try:
            if descriptor in self._outputs:
                chunk = os.read(descriptor, CHUNK)
                self._outputs[descriptor].add(chunk)
                more = bool(chunk)
            else:
                self._unsent = self._unsent[os.write(descriptor, self._unsent[:CHUNK]) :]
                more = bool(self._unsent)
        except BlockingIOError:
            return False
        except BrokenPipeError:
            more = False
        if not more:
            self._close(descriptor)
        return more

    def _finish(self) -> None:
        answer = b""
        with suppress(ConnectionError):
            answer = self._line.recv(1)
        if not answer:
            self._check()
            raise SandboxError("The sandbox ended in the middle of a command.")
        self._exit_code = answer[0]
        for descriptor, output in list(self._outputs.items()):
            enough = output.size + PIPE_CAPACITY
            while output.size < enough and self._transfer(descriptor):
                pass

    def _close(self, descriptor: int) -> None:
        self._selector.unregister(descriptor)
        self._outputs.pop(descriptor, None)
        os.close(descriptor)

    def _discard_output(self) -> None:
        self._outputs = dict.fromkeys(self._outputs, Output(0))
        self._selector.unregister(self._line)
        with self._selector, self._line:
            while self._selector.get_map():
                for key, _ in self._selector.select():
                    self._transfer(key.fd)


class Spawned:
    """A process that the host talks to while it runs.

    A thread reads its errors and watches the job, since the caller may block on the stream.
    """

    def __init__(self, process: Process, stream: socket.socket, stop_sandbox: Callable[[], None]) -> None:
        # Its standard input and output. `shutdown(SHUT_WR)` ends its input.
        self.stream = stream
        self._process = process
        self._stop_sandbox = stop_sandbox
        self._exit_code: int | None = None
        self._follower = threading.Thread(target=self._follow, daemon=True)
        self._follower.start()

    @property
    def errors(self) -> str:
        """The end of its standard error so far."""
        return self._process.output.text

    def wait(self, seconds: float) -> int | None:
        """The exit code, or None while it still runs."""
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
