"""A copy that a power cut has damaged is rebuilt, and a sound one is left alone."""

import fcntl
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from flowkeeper.git import damage, program
from flowkeeper.git.committing import commit_on
from flowkeeper.git.objects import Content
from flowkeeper.git.program import CHECKED, SUSPECT, GitError, TooLarge
from flowkeeper.git.repository import GitRemote, Repository, last_repair
from flowkeeper.runner.eviction import discard
from tests.support import shop
from tests.support.checkout import Checkout
from tests.support.damage import DAMAGES
from tests.support.local_run import Checkout as LocalCheckout


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    """With a commit of our own, and a history that `git fsck` complains of."""
    folder = tmp_path_factory.mktemp("sound")
    origin = Checkout.create(folder / "origin")
    parent = origin.commit({"theirs": "1"})
    odd = (
        f"tree {origin.git('write-tree')}\nparent {parent}\nauthor a <a> 1 +9\ncommitter a <a> 1 +9\n\nOdd\n"
    )
    head = origin.git("hash-object", "-w", "-tcommit", "--literally", "--stdin", stdin=odd.encode())
    origin.git("update-ref", "HEAD", head)
    repository, remote = Repository(folder / "cache"), GitRemote(str(origin.path))
    repository.fetch(remote, "HEAD")
    ours = commit_on(repository, head, {"ours": Content("100644", b"2")}, "Ours").commit
    return repository.path, remote, ours, repository.export([ours], head)


@pytest.mark.parametrize("kind", DAMAGES)
def test_all_can_be_read_again_after(tmp_path, sound, kind):
    path, remote, ours, bundle = sound
    DAMAGES[kind](shutil.copytree(path, tmp_path / "cache"))
    repository = Repository(tmp_path / "cache")

    def read():
        repository.fetch(remote, "HEAD")
        repository.restore(bundle)
        return [repository.read(ours, name, 9) for name in ("theirs", "ours")]

    assert repository.with_repair(read) == [b"1", b"2"]


def test_damage_that_git_keeps_quiet_about_is_found_after_a_boot(tmp_path, sound, monkeypatch):
    path, _, ours, _ = sound
    blob = Repository(shutil.copytree(path, tmp_path / "cache")).entries(ours, ["ours"])["ours"].id
    (tmp_path / "cache/objects" / blob[:2] / blob[2:]).unlink()
    monkeypatch.setattr(damage, "this_boot", lambda: b"the next")

    assert not Repository(tmp_path / "cache").has(ours)


def test_a_reflog_of_packed_commits_is_no_damage(tmp_path):
    checkout = Checkout.create(tmp_path / "packed")
    checkout.commit({"file": "1"})
    checkout.git("gc", "--quiet")

    assert not damage.is_damaged(checkout.path / ".git", is_suspect=False)


def test_a_sound_copy_is_kept(tmp_path, sound):
    path, _, ours, _ = sound
    (shutil.copytree(path, tmp_path / "cache") / CHECKED).unlink()

    assert Repository(tmp_path / "cache").has(ours) and last_repair(tmp_path / "cache") == last_repair(path)


@pytest.fixture
def cache(tmp_path, sound):
    return Repository(shutil.copytree(sound[0], tmp_path / "cache"))


@pytest.fixture
def checks(monkeypatch):
    """The extent of each fsck."""
    extents, faults = [], damage._faults
    monkeypatch.setattr(
        damage, "_faults", lambda path, extent: extents.append(extent) or faults(path, extent)
    )
    return extents


def test_an_ordinary_failure_costs_the_next_reader_no_check(tmp_path, sound, cache, checks):
    for fail in lambda: cache.snapshot("1" * 40), lambda: Repository(tmp_path / "empty").restore(sound[3]):
        with pytest.raises(GitError):
            fail()
    Repository(cache.path), Repository(tmp_path / "empty")

    assert checks == []


@pytest.mark.parametrize("mark", [b"", b"an earlier boot", SUSPECT])
def test_packs_are_read_only_on_a_sign_of_damage(cache, checks, mark):
    (cache.path / CHECKED).write_bytes(mark)

    Repository(cache.path)

    assert checks == ["--no-full"] + ["--full"] * (mark == SUSPECT)


def test_a_check_that_runs_out_of_time_is_not_repeated(cache, checks, monkeypatch):
    before = last_repair(cache.path)
    (cache.path / CHECKED).unlink()
    monkeypatch.setattr(program, "TIMEOUT_SECONDS", 0)

    Repository(cache.path), Repository(cache.path)

    assert (checks, last_repair(cache.path)) == (["--no-full"], before)


def test_what_a_job_writes_during_a_check_is_no_damage(sound, cache):
    before, done = last_repair(cache.path), threading.Event()

    def write():
        head = sound[2]
        while not done.is_set():
            head = commit_on(cache, head, {"ours": Content("100644", head.encode())}, "More").commit

    with ThreadPoolExecutor() as threads:
        writers = [threads.submit(write)]
        try:
            for _ in range(30):
                (cache.path / CHECKED).write_bytes(SUSPECT)
                Repository(cache.path)
        finally:
            done.set()

    assert (last_repair(cache.path), writers[0].exception()) == (before, None)


def test_an_object_that_arrives_just_after_fsck_has_missed_it_is_no_damage(
    tmp_path, sound, cache, monkeypatch
):
    blob, faults = cache.entries(sound[2], ["ours"])["ours"].id, damage._faults
    file = cache.path / "objects" / blob[:2] / blob[2:]

    def without_it(*asked):
        file.rename(tmp_path / "late")
        found = faults(*asked)
        assert found
        (tmp_path / "late").rename(file)
        return found

    monkeypatch.setattr(damage, "_faults", without_it)

    assert not damage.is_damaged(cache.path, is_suspect=True)


def test_a_copy_that_is_evicted_as_it_is_opened_is_locked_afresh(cache, monkeypatch):
    path, flock = shutil.copytree(cache.path, cache.path.with_name("other")), fcntl.flock

    def evict_first(*asked):
        monkeypatch.setattr(fcntl, "flock", flock)
        assert discard(path)
        flock(*asked)

    monkeypatch.setattr(fcntl, "flock", evict_first)

    repository = Repository(path)

    assert not discard(repository.path)


def test_a_fetch_stops_short_of_filling_the_disk(tmp_path, monkeypatch):
    origin, repository = Checkout.create(tmp_path / "origin"), Repository(tmp_path / "cache")
    origin.commit({"large": os.urandom(200_000).hex()})
    monkeypatch.setattr("flowkeeper.git.repository._RESERVE_BYTES", 100_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=250_000))

    with pytest.raises(TooLarge, match="disk"):
        repository.fetch(GitRemote(str(origin.path)), "HEAD")

    assert not list(repository.path.glob("objects/pack/*"))


def test_a_local_run_goes_on_though_the_person_has_rewritten_their_commit(tmp_path):
    checkout = LocalCheckout(tmp_path, shop.FILES)
    _, result = checkout.run("bugfix", "Totals are wrong", *checkout.agent)
    checkout.git(
        "-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "--amend", "-qm", "Reworded"
    )
    DAMAGES["truncated packs"](next(tmp_path.glob("data/repositories/*.git")))

    code, result = checkout.run("--resume", result["id"], "--approve")

    assert (code, result["proof"]) == (3, "proven"), checkout.errors
