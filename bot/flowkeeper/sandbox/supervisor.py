"""The first process of a sandbox: it starts what the host asks for, and ends when the host hangs up.

It runs as a script on a bare interpreter, so it imports only `memory` of ours. As process 1 it can't be
killed from inside, and its exit takes every other process with it. The host trusts nothing that it says.
"""

# Every sandbox waits for these imports. pathlib, or the wrappers `socket` and `signal`, would slow it.
# ruff: noqa: PTH103, PTH120, PTH208

import _signal as signal  # type: ignore[import-not-found]
import _socket as socket
import errno
import marshal
import os
import resource
import select
import stat
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from flowkeeper.sandbox.memory import Memory
elif os.getpid() == 1:
    sys.path.append(os.path.dirname(__file__))
    from memory import Memory

PR_SET_DUMPABLE = 4
CAPABILITY_VERSION = 0x20080522
CANNOT_RUN = 126
NOT_FOUND = 127
THREADS_PER_PROCESS = 8
PATROL_SECONDS = 0.25
# A descriptor is passed as a C int.
INT_BYTES = 4


class Supervisor:
    def __init__(self, host: socket.socket, memory: int, processes: int, cgroup: list[int]) -> None:
        self.host = host
        self.memory = memory
        self.processes = processes
        self.isolated = os.getpid() == 1
        # Its `cgroup.procs` and `memory.events`, if any. Only commands join it, so we outlive them.
        self.cgroup, self.times_full = cgroup, b"0"
        self.held = Memory(memory) if self.isolated else None
        # The line that each running command's exit code goes back on, and its error stream.
        self.running: dict[int, tuple[int, int]] = {}
        self.groups: set[int] = set()

    def serve(self) -> None:
        signals, wakeup = os.pipe()
        os.set_blocking(wakeup, False)
        signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
        for number in (signal.SIGCHLD, signal.SIGALRM):
            signal.signal(number, lambda *_: None)
        signal.setitimer(signal.ITIMER_REAL, PATROL_SECONDS, PATROL_SECONDS)
        while True:
            lines = {line: pid for pid, (line, _) in self.running.items()}
            ready = select.select([self.host.fileno(), signals, *lines], [], [])[0]
            for line in lines.keys() & ready:
                self.kill(lines[line])
            if self.host.fileno() in ready and not self.start_command():
                return
            if signals in ready:
                numbers = os.read(signals, 4096)
                # Before the exit is reported, while the command's errors are still read.
                if self.cgroup_ran_out():
                    self.kill_for_memory()
                self.reap()
                if signal.SIGALRM in numbers:
                    self.patrol()

    def start_command(self) -> bool:
        message, passed, _, _ = self.host.recvmsg(1, socket.CMSG_LEN(4 * INT_BYTES))
        if not message:
            return False
        descriptors = memoryview(passed[0][2]).cast("i").tolist()
        for descriptor in descriptors:
            os.set_inheritable(descriptor, False)
        line, *streams = descriptors
        with open(line, "rb", closefd=False) as reader:
            action, *arguments = marshal.load(reader)
        pid = os.fork()
        if pid == 0:
            try:
                self.become_command(streams)
                if action == "run_in":
                    os.chroot(arguments.pop(0))
                if self.isolated:
                    drop_capabilities()
                os._exit(ACTIONS[action](*arguments))
            finally:
                os._exit(CANNOT_RUN)
        self.running[pid] = line, streams[2]
        self.groups.add(pid)
        os.close(streams[0])
        os.close(streams[1])
        return True

    def kill(self, group: int) -> None:
        # A command that has only just been forked has no group of its own yet.
        if group in self.running:
            try:
                os.kill(group, signal.SIGKILL)
            except OSError:
                return
        signal_group(group, signal.SIGKILL)

    def become_command(self, streams: list[int]) -> None:
        os.setsid()
        if self.cgroup:
            tell(self.cgroup[0], b"0")
        for descriptor in self.cgroup:
            os.close(descriptor)
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        lower_limit(resource.RLIMIT_CORE, 0)
        if self.isolated:
            # RLIMIT_AS would crash runtimes that reserve address space: Node, Go, Java.
            lower_limit(resource.RLIMIT_DATA, self.memory)
            lower_limit(resource.RLIMIT_NPROC, self.processes * THREADS_PER_PROCESS)

    def reap(self) -> None:
        while True:
            try:
                pid, status = os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:
                return
            if pid == 0:
                return
            if pid in self.running:
                line, errors = self.running.pop(pid)
                os.close(errors)
                code = os.waitstatus_to_exitcode(status)
                tell(line, bytes([code if code >= 0 else 128 - code]))
                os.close(line)

    def patrol(self) -> None:
        """The kernel's limits are for each process, and spare root. These are for the whole sandbox."""
        # An empty group's number may be given to a stranger.
        self.groups = {group for group in self.groups if group in self.running or signal_group(group, 0)}
        if not self.held:
            return
        pids = [name for name in os.listdir("/proc") if name.isdigit()]
        if len(pids) > self.processes:
            self.kill_all(f"{self.processes} processes (FLOWKEEPER_SANDBOX_PROCESSES)")
        elif self.held.is_over_limit(pids):
            self.kill_for_memory()

    def cgroup_ran_out(self) -> bool:
        if not self.cgroup:
            return False
        events, before = os.pread(self.cgroup[1], 4096, 0).split(), self.times_full
        self.times_full = events[events.index(b"oom") + 1]
        return self.times_full != before

    def kill_for_memory(self) -> None:
        self.kill_all(f"{self.memory >> 20} MB of memory, /tmp included (FLOWKEEPER_SANDBOX_MEGABYTES)")

    def kill_all(self, limit: str) -> None:
        # Files in memory can be over the limit with no process left.
        try:  # noqa: SIM105
            os.kill(-1, signal.SIGKILL)
        except ProcessLookupError:
            pass
        for _, errors in self.running.values():
            os.set_blocking(errors, False)
            tell(errors, f"\nKilled: the sandbox went over its limit of {limit}.\n".encode())


def tell(descriptor: int, message: bytes) -> None:
    try:
        os.write(descriptor, message)
    except OSError:
        return


def signal_group(group: int, number: int) -> bool:
    try:
        os.killpg(group, number)
    except OSError:
        return False
    return True


def lower_limit(kind: int, value: int) -> None:
    hard = resource.getrlimit(kind)[1]
    value = value if hard == resource.RLIM_INFINITY else min(value, hard)
    resource.setrlimit(kind, (value, value))


def drop_capabilities() -> None:
    import ctypes

    header, empty_sets = (ctypes.c_uint32 * 2)(CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()
    if ctypes.CDLL(None).capset(header, empty_sets):
        raise PermissionError


def run(bash: str, command: str, env: dict[str, str]) -> int:
    try:
        os.execve(bash, ["bash", "-c", command, "bash"], env)
    except (OSError, ValueError) as error:
        tell(2, f"The command could not start: {error}\n".encode())
        return CANNOT_RUN


def run_in(folders: list[str], program: list[str], env: dict[str, str]) -> int:
    """`execvpe` would import a module, and the root that this runs in has none of ours."""
    name = program[0]
    paths = [name] if "/" in name else [f"{each}/{name}" for each in env["PATH"].split(":")]
    try:
        for folder in folders:
            os.makedirs(os.path.realpath(folder), exist_ok=True)
        os.chdir(folders[-1])
        os.execve(next(filter(os.path.isfile, paths)), program, env)
    except StopIteration:
        tell(2, f"The image has no program {name}.\n".encode())
        return NOT_FOUND
    except (OSError, ValueError) as error:
        tell(2, f"The command could not start: {error}\n".encode())
        return CANNOT_RUN


def open_regular(path: str, flags: int) -> int:
    # Without O_NONBLOCK, opening a named pipe would wait for ever.
    descriptor = os.open(path, flags | os.O_NONBLOCK, 0o666)
    mode = os.fstat(descriptor).st_mode
    if not stat.S_ISREG(mode):
        raise OSError(errno.EISDIR if stat.S_ISDIR(mode) else errno.EINVAL, path)
    return descriptor


def read(path: str, most: int) -> int:
    try:
        with open(path, "rb", opener=open_regular) as file, open(1, "wb") as output:
            # One read would reserve all of `most`, which may be over the limit on memory.
            while chunk := file.read(min(most, 1 << 20)):
                most -= output.write(chunk)
    except OSError as error:
        return error.errno or errno.EIO
    return 0


def write(path: str) -> int:
    try:
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        with open(path, "wb", opener=open_regular) as file, open(0, "rb") as source:
            file.write(source.read())
    except OSError as error:
        return error.errno or errno.EIO
    return 0


def listen(port: int) -> int:
    """The host accepts on this socket itself, so the sandbox needs no route and no relay."""
    try:
        listener = socket.socket()
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(("127.0.0.1", port))
        listener.listen(512)
        hand_over(listener)
    except OSError as error:
        return error.errno or errno.EIO
    return 0


def connect(port: int) -> int:
    try:
        connection = socket.socket()
        connection.connect(("127.0.0.1", port))
        hand_over(connection)
    except OSError as error:
        return error.errno or errno.EIO
    return 0


def hand_over(opened: socket.socket) -> None:
    passed = opened.fileno().to_bytes(INT_BYTES, sys.byteorder)
    socket.socket(fileno=1).sendmsg([b"."], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, passed)])


ACTIONS: dict[str, "Callable[..., int]"] = {
    action.__name__: action for action in (run, run_in, read, write, listen, connect)
}


def main(descriptor: int, memory: int, processes: int, *cgroup: int) -> None:
    # A copy isn't inherited, and has a number low enough for select().
    host = socket.socket(fileno=os.dup(descriptor))
    os.close(descriptor)
    supervisor = Supervisor(host, memory, processes, list(cgroup))
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if supervisor.isolated:
        import ctypes

        # Commands run as the same user, and could otherwise trace this process or take its descriptors.
        ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)
    host.send(b".")
    try:
        supervisor.serve()
    finally:
        for group in supervisor.groups:
            supervisor.kill(group)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
    os._exit(0)
