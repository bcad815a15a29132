"""What a job may write, and who is blamed for a full disk."""

import shutil
import threading
import time
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from flowkeeper.runner import layers
from flowkeeper.runner.disk_limits import DISK_IS_FULL, FILLED, DiskLimits, DiskUse
from flowkeeper.runner.eviction import Cached, Eviction
from flowkeeper.runner.locks import try_lock
from flowkeeper.sandbox.watch import Watch
from flowkeeper.store.disk import Disk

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


def test_no_job_starts_on_a_full_disk(project, room):
    project.commit("touch file")
    room.free = 0

    assert project.run("true").problem == DISK_IS_FULL


def test_a_job_that_fills_the_disk_unseen_is_known_by_running_alone(job, room):
    def fill_unseen(use):
        room.free = 0
        while not use.problem:
            time.sleep(0.01)
        room.free = 1000 * MB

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
