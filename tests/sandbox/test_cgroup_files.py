"""What is written to a sandbox's cgroup and read from it, with plain files in the kernel's place."""

import os

from flowkeeper.sandbox import cgroups
from flowkeeper.sandbox.supervisor import Supervisor

EVENTS = "low 0\nhigh 0\nmax {}\noom {}\noom_kill 0\n"


def test_a_sandbox_gets_a_cgroup_with_its_limit_and_each_overrun_is_seen_once(tmp_path, monkeypatch):
    events, removed = tmp_path / "memory.events", []
    events.write_text(EVENTS.format(0, 0))
    (tmp_path / "memory.swap.max").write_text("max")
    monkeypatch.setattr(cgroups, "delegated", lambda: tmp_path.parent)
    monkeypatch.setattr(cgroups.tempfile, "mkdtemp", lambda **_: tmp_path)
    monkeypatch.setattr(cgroups, "_remove", removed.append)

    with cgroups.memory_cgroup(4096) as files:
        os.write(files[0], b"7")
        supervisor, seen = Supervisor(None, 4096, 1, files), []
        # At `max` the kernel only reclaims caches.
        for counts in (0, 0), (9, 0), (9, 1), (9, 1), (9, 2):
            events.write_text(EVENTS.format(*counts))
            seen.append(supervisor.cgroup_ran_out())

    written = [(tmp_path / name).read_text() for name in ("memory.max", "memory.swap.max", "cgroup.procs")]
    assert (written, seen, removed) == (["4096", "0", "7"], [False, False, True, False, True], [tmp_path])


def test_without_a_delegated_cgroup_none_runs_out(monkeypatch):
    monkeypatch.setattr(cgroups, "delegated", lambda: None)

    with cgroups.memory_cgroup(4096) as files:
        assert files == [] and not Supervisor(None, 4096, 1, files).cgroup_ran_out()
