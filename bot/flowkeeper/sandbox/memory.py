"""Counts all the memory that a sandbox holds. The supervisor imports it, so it imports nothing of ours."""

# Every sandbox waits for these imports, and pathlib would slow it.
# ruff: noqa: PTH115, PTH116, PTH123, PTH208

import os
import time

# What the kernel keeps for each file in memory, however empty.
BYTES_PER_FILE = 1024
# The exact count reads every page table, and takes at most this share of the time.
COUNTING_SHARE = 0.1


class Memory:
    def __init__(self, limit: int) -> None:
        self.limit, self.mounts, self.may_count_at = limit, own_tmpfs_mounts(), 0.0
        # The whole machine's shared memory, and the most of it that can be this sandbox's.
        self.machines, self.most_shared = machines_shared_memory(), 0

    def is_over_limit(self, pids: list[str]) -> bool:
        """A quick count, which is too high, nearly always settles it."""
        before, self.machines = self.machines, machines_shared_memory()
        self.most_shared = min(self.most_shared + max(self.machines - before, 0), self.machines)
        files = temporary_files(self.mounts) + system_v_segments()
        usage = [amounts(f"/proc/{pid}/status") for pid in pids]
        private = sum(each.get(b"RssAnon:", 0) + each.get(b"VmSwap:", 0) for each in usage)
        mapped = sum(each.get(b"RssShmem:", 0) for each in usage)
        began = time.monotonic()
        if private + max(files, mapped, self.most_shared) <= self.limit or began < self.may_count_at:
            return False
        held = self.exactly(pids, files)
        self.may_count_at = began + (time.monotonic() - began) / COUNTING_SHARE
        return held > self.limit

    def exactly(self, pids: list[str], files: int) -> int:
        private = mapped = 0
        for pid in pids:
            # Here a page that several processes have, as after a fork, is divided among them.
            exact = amounts(f"/proc/{pid}/smaps_rollup") | amounts(f"/proc/{pid}/status")
            private += exact.get(b"Pss_Anon:", exact.get(b"RssAnon:", 0))
            private += exact.get(b"SwapPss:", exact.get(b"VmSwap:", 0))
            mapped += exact.get(b"Pss_Shmem:", exact.get(b"RssShmem:", 0))
        # A mapping may be mostly untouched, so it counts only as far as the machine's total bears it out.
        unnamed = min(unnamed_memory(pids), max(self.most_shared - files, 0))
        return private + max(mapped, files + unnamed)


def rows(path: str) -> list[list[bytes]]:
    """Empty for a process that has ended, or that has closed itself to others."""
    try:
        with open(path, "rb") as file:
            return [line.split() for line in file]
    except OSError:
        return []


def amounts(path: str) -> dict[bytes, int]:
    return {row[0]: int(row[1]) << 10 for row in rows(path) if row[2:] == [b"kB"] and row[1].isdigit()}


def machines_shared_memory() -> int:
    return amounts("/proc/meminfo").get(b"Shmem:", 0)


def temporary_files(mounts: list[bytes]) -> int:
    total = 0
    for folder in mounts:
        try:
            system = os.statvfs(folder)
        except OSError:
            continue
        total += (system.f_blocks - system.f_bfree) * system.f_frsize
        total += (system.f_files - system.f_ffree) * BYTES_PER_FILE
    return total


def system_v_segments() -> int:
    """Each one's last two columns are its bytes in memory and in swap."""
    return sum(int(row[-2]) + int(row[-1]) for row in rows("/proc/sysvipc/shm")[1:])


def own_tmpfs_mounts() -> list[bytes]:
    """Such as /tmp and /dev/shm. A folder of the host's is read-only, or not a whole file system."""
    return [
        row[4].decode("unicode_escape").encode("latin-1")
        for row in rows("/proc/self/mountinfo")
        if row[3] == b"/" and row[5].startswith(b"rw") and row[row.index(b"-") + 1] == b"tmpfs"
    ]


def unnamed_memory(pids: list[str]) -> int:
    """The most that memfds and anonymous shared mappings hold. Their pages outlast whoever touched them."""
    mapped: dict[int, int] = {}
    opened: dict[int, int] = {}
    for pid in pids:
        for row in rows(f"/proc/{pid}/maps"):
            if row[-1] == b"(deleted)" and row[5].startswith((b"/dev/zero", b"/memfd:")):
                start, end = (int(address, 16) for address in row[0].split(b"-"))
                mapped[int(row[4])] = max(mapped.get(int(row[4]), 0), int(row[2], 16) + end - start)
        try:
            links = [f"/proc/{pid}/fd/{name}" for name in os.listdir(f"/proc/{pid}/fd")]
        except OSError:
            continue
        for link in links:
            try:
                if os.readlink(link).startswith("/memfd:"):
                    status = os.stat(link)
                    opened[status.st_ino] = status.st_blocks * 512
            except OSError:
                continue
    return sum((mapped | opened).values())
