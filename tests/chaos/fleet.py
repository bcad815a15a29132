"""The processes under test, and the small disk that holds their data folders."""

import errno
import itertools
import json
import os
import select
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from tests.support.conversation import until

# In namespaces of its own, any user may mount one, and nobody else sees it.
ON_SMALL_DISK = [
    *("unshare", "--user", "--map-root-user", "--mount", "sh", "-c"),
    'mount -t tmpfs -o size=256m chaos "$0" && exec "$@"',
]
READY = {"serve": "Listening on", "worker": "Working on"}


@dataclass(eq=False)
class Member:
    command: str
    folder: Path
    environment: dict[str, str]
    pid: int = 0
    handle: int | None = None

    def has_ended(self, seconds=0):
        return self.handle is None or bool(select.select([self.handle], [], [], seconds)[0])


class Fleet:
    def __init__(self, folder, environment):
        self.disk, self.log, self.members = folder / "disk", folder / "service.log", []
        # Those that ended by themselves.
        self.crashes = []
        self._environment, self._numbers, self._lock = environment, itertools.count(), threading.RLock()
        self.disk.mkdir()
        self.log.touch()
        nursery = [sys.executable, "-u", "-P", "-m", "tests.chaos.nursery"]
        self._nursery = subprocess.Popen(
            [*ON_SMALL_DISK, self.disk, *nursery],
            cwd=folder,
            env=environment | {"PYTHONPATH": str(Path(__file__).parents[2])},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def add(self, command, **variables):
        self.members.append(Member(command, self._new_folder(), self._environment | variables))
        self.start(self.members[-1])

    def _new_folder(self):
        return self.disk / str(next(self._numbers))

    def _outside(self, path):
        return Path(f"/proc/{self._nursery.pid}/root{path}")

    def start(self, member):
        known = self.log.stat().st_size
        environment = member.environment | {"FLOWKEEPER_DATA_DIR": str(member.folder)}
        request = {"command": member.command, "environment": environment, "log": str(self.log)}
        with self._lock:
            print(json.dumps(request), file=self._nursery.stdin, flush=True)
            answer = self._nursery.stdout.readline()
            assert answer, "No process could be started. `unshare --user --map-root-user` must be allowed."
            member.pid = int(answer)
            member.handle = os.pidfd_open(member.pid)
        with self.log.open(errors="replace") as log:
            log.seek(known)
            said = []
            until(
                lambda: (
                    said.append(log.read()) or READY[member.command] in "".join(said) or member.has_ended()
                )
            )
        assert not member.has_ended(), "".join(said)

    def kill(self, member):
        """Only the process itself, as the kernel would when memory runs out."""
        with self._lock:
            if member.handle is not None:
                if member.has_ended():
                    self.crashes.append(member.command)
                with suppress(ProcessLookupError):
                    signal.pidfd_send_signal(member.handle, signal.SIGKILL)
                member.has_ended(60)
                os.close(member.handle)
                member.handle = None

    def replace_machine(self, member):
        """It comes back under another name, so the others must take over its work."""
        shutil.rmtree(self._outside(member.folder), ignore_errors=True)
        member.folder = self._new_folder()

    def owner_of(self, port):
        """The member that has this loopback port open, itself or through a git of its own."""
        rows = (line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:])
        sockets = {f"socket:[{row[9]}]" for row in rows if row[1] == f"0100007F:{port:04X}"}
        for member in self.members:
            if not member.has_ended() and any(sockets & set(_open_files(pid)) for pid in _family(member.pid)):
                return member
        return None

    def strays(self):
        """The command line of each process that has outlived its parent."""
        living = {member.pid for member in self.members if not member.has_ended()}
        return _commands(set(_children(self._nursery.pid)) - living)

    def sandboxes(self):
        """How many processes the members have under them, apart from the Markdown parser, which stays."""
        under = [pid for member in self.members if not member.has_ended() for pid in _family(member.pid)[1:]]
        return sum("flowkeeper.text.cmark_child" not in command for command in _commands(under).values())

    @contextmanager
    def disk_full(self):
        """Room that is freed meanwhile is taken too."""
        ballast, done = self._outside(self.disk / "ballast"), threading.Event()
        assert shutil.disk_usage(ballast.parent).total <= 256 << 20, "This is not the small disk."

        def fill(file):
            try:
                while True:
                    file.write(bytes(1 << 20))
            except OSError as error:
                assert error.errno == errno.ENOSPC

        def keep_full(file):
            while not done.wait(0.05):
                fill(file)

        with ballast.open("wb", buffering=0) as file:
            fill(file)
            filler = threading.Thread(target=keep_full, args=[file])
            filler.start()
            try:
                yield
            finally:
                done.set()
                filler.join()
                ballast.unlink()

    def close(self):
        for member in self.members:
            self.kill(member)
        for pid in _family(self._nursery.pid)[1:]:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self._nursery.communicate()


def _commands(pids):
    found = {}
    for pid in pids:
        with suppress(OSError):
            found[pid] = Path(f"/proc/{pid}/cmdline").read_text().replace("\0", " ")[:200]
    return found


def _children(pid):
    found = []
    with suppress(OSError):
        for task in Path(f"/proc/{pid}/task").iterdir():
            with suppress(OSError):
                found += map(int, (task / "children").read_text().split())
    return found


def _family(pid):
    found = [pid]
    for each in found:
        found += _children(each)
    return found


def _open_files(pid):
    with suppress(OSError):
        for descriptor in Path(f"/proc/{pid}/fd").iterdir():
            with suppress(OSError):
                yield str(descriptor.readlink())
