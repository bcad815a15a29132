"""What a job may write, and who is blamed for a full disk."""

import math
import os
import shutil
import threading
import time
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import pytest

from flowkeeper.engine.protocol import AgentConfig, JobResult
from flowkeeper.git.program import TooLarge
from flowkeeper.runner import disk_limits, layers
from flowkeeper.runner.disk_limits import DISK_IS_FULL, FILLED, KEEPS_FILLING, DiskLimits, DiskUse
from flowkeeper.runner.eviction import Cached, Eviction
from flowkeeper.runner.job import NOT_SAVED
from flowkeeper.runner.locks import try_lock
from flowkeeper.sandbox.watch import Watch
from flowkeeper.store.disk import Disk
from tests.support.conversation import until

MB = 1 << 20


@pytest.fixture
def room(monkeypatch):
    room = SimpleNamespace(free=1000 * MB, total=2000 * MB)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: room)
    return room


@pytest.fixture
def job(tmp_path, room):
    disk = Disk(tmp_path)
    limits = DiskLimits(disk, Eviction(disk), tmp_path / "jobs", 50)

    @contextmanager
    def job(key):
        with limits.folder_for(key, use := DiskUse(Watch())):
            yield use

    return job


def test_a_job_is_stopped_at_its_limit(project, monkeypatch):
    project.commit("touch file")
    # Others on this machine may free room meanwhile, so the disk here loses some at each look.
    room = iter(range(1 << 40, 0, -MB))
    monkeypatch.setattr(Disk, "free", lambda _: next(room))

    result = project.run(
        "head -c 3M /dev/zero | tee a > ~/b; sleep 60", settings={"sandbox_gigabytes": 0.005}
    )

    assert (result.problem.cause, result.commands) == ("disk", [])
    assert "limit of 0.005 GB" in result.problem.message


def stopped_agent(project, monkeypatch, script):
    """It is a vendor's, whose settings are moved aside, and it goes over its limit after the script."""
    project.commit("mkdir .vendor; echo 1 | tee edited gone .vendor/hooks > .vendor.json")
    room = iter(range(1 << 40, 0, -4 * MB))
    monkeypatch.setattr(Disk, "free", lambda _: next(room))
    command = f"rm -r .vendor; echo litter > .vendor.json; {script}; head -c 30M /dev/zero > ~/b; sleep 60"
    config = AgentConfig(executor="vendor", command=command, preset={"hide": [".vendor", ".vendor.json"]})
    spec = project.agent_spec("", takes_checkpoints=True).model_copy(update={"agent_config": config})
    result = project.runner(sandbox_gigabytes=0.025).run(spec, project.bare, project.heartbeat)
    assert result.problem.cause == "disk"
    return result


@pytest.mark.parametrize("staging", ["true", "git add -A"])
def test_an_agent_without_checkpoints_keeps_its_edits_at_a_stop(any_project, monkeypatch, staging):
    script = f"echo 2 | tee edited > new; rm gone; head -c 11M /dev/zero > $'large\\r\\xff'; {staging}"

    result = stopped_agent(any_project, monkeypatch, script)

    assert any_project.changes(result) == {"edited": "M", "gone": "D", "new": "A"}
    assert NOT_SAVED not in result.problem.message


def test_a_stop_says_so_when_the_edits_are_too_many_to_keep(project, monkeypatch):
    monkeypatch.setattr("flowkeeper.runner.bundle.MAX_BUNDLE_BYTES", 1000)

    result = stopped_agent(project, monkeypatch, "head -c 9000 /dev/urandom > new")

    assert result.bundle is None and result.problem.message.endswith(NOT_SAVED)


def test_an_agent_that_crashes_keeps_its_edits_or_says_that_it_could_not(project, monkeypatch):
    project.commit("touch file")
    script = "head -c 9000 /dev/urandom > new; exit 3"

    result = project.agent(script)
    assert (result.problem.cause, project.changes(result)) == ("agent", {"new": "A"})

    monkeypatch.setattr("flowkeeper.runner.bundle.MAX_BUNDLE_BYTES", 1000)
    assert project.agent(script).problem.message.endswith(NOT_SAVED)


def test_no_job_starts_on_a_full_disk(project, room):
    project.commit("touch file")
    room.free = 0

    assert project.run("true").problem == DISK_IS_FULL


def fill_and_free(use, room):
    room.free = 0
    while not use.problem:
        time.sleep(0.01)
    room.free = 1000 * MB


def test_a_job_that_fills_the_disk_and_clears_up_is_known_by_running_alone(job, room, monkeypatch):
    sizes = {}
    monkeypatch.setattr(disk_limits, "disk_usage", lambda folder: sizes.get(folder, 0))

    def fill_unseen(use):
        if use.is_suspect:
            sizes[use.folder], room.free = 600 * MB, 400 * MB
            until(lambda: use.took_the_room)
            sizes.clear()
        fill_and_free(use, room)

    def run_other():
        with job("other") as use:
            problems.append(use.problem)

    problems = []
    with job("other") as other, job("greedy") as greedy:
        fill_unseen(greedy)
    assert (other.problem, greedy.problem) == (DISK_IS_FULL, DISK_IS_FULL)

    with job("greedy") as greedy:
        (waiting := threading.Thread(target=run_other)).start()
        fill_unseen(greedy)
        assert problems == []
    waiting.join()
    with job("greedy") as greedy:
        fill_unseen(greedy)

    assert (problems, greedy.problem) == ([None], FILLED)


def test_no_job_is_blamed_for_a_disk_that_stays_full_without_it(job, room):
    for _ in range(5):
        room.free = 1000 * MB
        with job("same") as use:
            room.free = 0
        assert use.problem == DISK_IS_FULL


def test_no_job_is_blamed_for_a_disk_that_something_else_fills_and_frees(job, room):
    for _ in range(5):
        with job("same") as use:
            (use.folder / "small").write_bytes(bytes(MB))
            fill_and_free(use, room)
        assert use.problem == DISK_IS_FULL


def test_jobs_on_one_commit_that_meet_a_full_disk_together_are_not_blamed(job, room):
    with ExitStack() as stack:
        uses = [stack.enter_context(job("same")) for _ in range(6)]
        room.free = 0

    assert [use.problem for use in uses] == [DISK_IS_FULL] * 6


def test_a_job_that_is_too_quick_to_be_measured_is_not_repeated_for_ever(job, room):
    problems = []
    for _ in range(7):
        with job("quick") as use:
            fill_and_free(use, room)
        problems.append(use.problem)

    # The seventh is after a resume.
    assert problems == [DISK_IS_FULL] * 5 + [KEEPS_FILLING, DISK_IS_FULL]
    assert KEEPS_FILLING.retry_after is None


def test_no_job_is_blamed_for_the_last_bytes_of_a_disk(job, room):
    room.free = 33 * MB
    with job("late") as use:
        (use.folder / "small").write_bytes(bytes(2 * MB))
        room.free = 31 * MB

    assert use.problem == DISK_IS_FULL


def test_a_fetch_that_is_too_large_costs_caches_but_no_other_job(tmp_path, room):
    disk, began = Disk(tmp_path), time.monotonic()
    (cache := tmp_path / "cache").mkdir()

    assert not disk.excuses(TooLarge(), began)
    Eviction(disk, lambda: [Cached(False, time.time(), cache, MB)]).make_room()

    assert not disk.was_full_since(began) and not cache.exists()


def test_the_layer_that_was_last_let_go_is_spared_until_room_is_urgent(project, room, monkeypatch):
    project.commit("touch file")
    project.output("true", setup=["echo other"])
    root = project.data / "workspaces/layers"
    [other] = root.iterdir()
    os.utime(other, (time.time() - 500,) * 2)

    def as_if_long(_job, _workspace, layer):
        os.utime(layer.folder.parent, (time.time() - 900,) * 2)
        return JobResult()

    monkeypatch.setattr("flowkeeper.runner.job._do_work", as_if_long)
    project.run("true")
    monkeypatch.setattr("flowkeeper.runner.eviction.REPEAT_SECONDS", 0)
    disk = SimpleNamespace(
        is_short=lambda: True, free=lambda: 0, last_full=-math.inf, last_too_small=-math.inf
    )
    eviction = Eviction(disk, layers.LayerCache(root).entries)

    eviction.make_room()
    assert len(list(root.iterdir())) == 1 and not other.exists()
    eviction.make_room(is_urgent=True)
    assert not list(root.iterdir())


def test_unused_caches_go_oldest_first_and_those_of_waiting_runs_last(tmp_path, room):
    ages = {"needed": 900, "in use": 800, "old": 700, "new": 600, "just used": 0}
    for name in ages:
        (tmp_path / name).mkdir()
    left = lambda: {each.name for each in tmp_path.iterdir()}  # noqa: E731
    eviction = Eviction(
        Disk(tmp_path),
        lambda: [
            Cached(name == "needed", time.time() - ages[name], tmp_path / name, 70 * MB) for name in left()
        ],
    )

    with try_lock(tmp_path / "in use", shared=True):
        eviction.make_room()
        assert left() == set(ages)
        room.free = 300 * MB
        eviction.make_room()
        assert left() == set(ages) - {"old"}
        room.free = 1000 * MB
        eviction.make_room(is_urgent=True)
        assert left() == {"needed", "in use"}
        room.free = 0
        eviction.make_room(is_urgent=True)
        assert left() == {"in use"}


def test_a_setup_that_ended_just_before_a_power_cut_is_done_again(project, monkeypatch):
    project.commit("touch file")
    setup = ["echo whole > ~/installed"]
    project.output("true", setup=setup)
    next(project.data.glob("workspaces/layers/*/layer/home/installed")).write_text("")
    monkeypatch.setattr(layers, "this_boot", lambda: b"the next")

    assert project.output("cat ~/installed", setup=setup) == "whole\n"
