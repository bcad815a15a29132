"""Memory counts wherever it is held, and only once."""

import os

import pytest

from flowkeeper.sandbox import cgroups
from tests.support.shell import shell_in

PRELUDE = """
import ctypes, mmap, os, time
MB = 1 << 20
def touch(memory):
    for page in range(0, len(memory), 4096):
        memory[page] = 1
def fill(descriptor, megabytes=300):
    for _ in range(megabytes):
        os.write(descriptor, bytes(MB))
"""
TOO_MUCH = {
    "a shared mapping": "touch(held := mmap.mmap(-1, 300 * MB))",
    "a mapping that a child filled": "held = mmap.mmap(-1, 300 * MB)\n"
    "for half in (0, 1):\n"
    "    if not os.fork(): touch(memoryview(held)[half * 150 * MB :][: 150 * MB]); os._exit(0)\n"
    "    os.wait()",
    "a memfd": "fill(os.memfd_create('held'))",
    "files in memory": "for folder in ('/tmp', '/var/tmp', '/dev/shm', '/scratch'):\n"
    "    fill(os.open(folder, os.O_TMPFILE | os.O_WRONLY), 75)",
    "System V segments": "libc = ctypes.CDLL(None); libc.shmat.restype = ctypes.c_void_p\n"
    "for _ in range(6):\n"
    "    address = libc.shmat(libc.shmget(0, 50 * MB, 0o600), None, 0)\n"
    "    ctypes.memset(address, 1, 50 * MB); libc.shmdt(ctypes.c_void_p(address))",
    "some of each": "own = b'x' * 100 * MB; touch(held := mmap.mmap(-1, 100 * MB))\n"
    "fill(os.open('/tmp/file', os.O_CREAT | os.O_WRONLY), 100)",
}
WITHIN = {
    "pages that forks share": "own = b'x' * 80 * MB; touch(held := mmap.mmap(-1, 80 * MB))\n"
    "os.fork(); os.fork(); held[::4096]",
    "a mapped file": "fill(file := os.open('/dev/shm/file', os.O_CREAT | os.O_RDWR), 120)\n"
    "touch(held := mmap.mmap(file, 0)); own = b'x' * 60 * MB",
    "room that is only reserved": "os.ftruncate(file := os.memfd_create('heap'), 4096 * MB)\n"
    "held = mmap.mmap(file, 0)",
}


def holding(shell, script, seconds):
    return shell.run("python3", stdin=f"{PRELUDE}{script}\ntime.sleep({seconds})".encode())


@pytest.mark.parametrize("kind", TOO_MUCH)
def test_it_is_over_the_limit_with(tmp_path, kind):
    with shell_in(tmp_path, sandbox_megabytes=256) as shell:
        assert "limit of 256 MB" in holding(shell, TOO_MUCH[kind], 30).output


@pytest.mark.parametrize("kind", WITHIN)
def test_it_is_within_the_limit_with(tmp_path, kind):
    with shell_in(tmp_path, sandbox_megabytes=256) as shell:
        done = holding(shell, WITHIN[kind], 0.7)

    assert (done.exit_code, done.output) == (0, "")


@pytest.mark.parametrize(
    ("mark", "controllers", "others", "is_taken"),
    [
        (b"1", "cpu memory", "", True),
        (None, "memory", "", False),
        (b"1", "cpu", "", False),
        (b"1", "memory", "1", False),
    ],
)
def test_only_a_cgroup_that_is_delegated_to_this_process_is_taken(
    tmp_path, monkeypatch, mark, controllers, others, is_taken
):
    unit = tmp_path / "system.slice/flowkeeper.service"
    unit.mkdir(parents=True)
    (tmp_path / "own").write_text("4:memory:/other\n0::/system.slice/flowkeeper.service\n")
    (unit / "cgroup.controllers").write_text(controllers)
    (unit / "cgroup.procs").write_text(f"{os.getpid()}\n{others}")
    if mark:
        monkeypatch.setattr(os, "getxattr", lambda *_: mark)
    monkeypatch.setattr(cgroups, "ROOT", tmp_path)
    monkeypatch.setattr(cgroups, "OWN_CGROUP", tmp_path / "own")

    assert cgroups.delegated.__wrapped__() == (unit if is_taken else None)
    assert (unit / "cgroup.subtree_control").exists() == (unit / "flowkeeper").exists() == is_taken
