"""A copy that a power cut has damaged is rebuilt, and a sound one is left alone."""

import shutil

import pytest

from flowkeeper.git import damage
from flowkeeper.git.committing import commit_on
from flowkeeper.git.objects import Content
from flowkeeper.git.program import CHECKED
from flowkeeper.git.repository import GitRemote, Repository, last_repair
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


def test_a_sound_copy_is_kept(tmp_path, sound):
    path, _, ours, _ = sound
    (shutil.copytree(path, tmp_path / "cache") / CHECKED).unlink()

    assert Repository(tmp_path / "cache").has(ours) and last_repair(tmp_path / "cache") == last_repair(path)


def test_a_local_run_goes_on_though_the_person_has_rewritten_their_commit(tmp_path):
    checkout = LocalCheckout(tmp_path, shop.FILES)
    _, result = checkout.run("bugfix", "Totals are wrong", *checkout.agent)
    checkout.git(
        "-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "--amend", "-qm", "Reworded"
    )
    DAMAGES["truncated packs"](next(tmp_path.glob("data/repositories/*.git")))

    code, result = checkout.run("--resume", result["id"], "--approve")

    assert (code, result["proof"]) == (3, "proven"), checkout.errors
