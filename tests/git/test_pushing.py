from datetime import UTC, datetime

import pytest

from flowkeeper.git.pushing import Author, BranchElsewhere, PushRefused, make_commit, push
from flowkeeper.git.repository import GitError, GitRemote
from tests.support.checkout import Checkout

BRANCH = "flow/#1-機能+a,b"


@pytest.fixture
def base(commit):
    return commit({"app.py": "bug\n"})


@pytest.fixture
def make(repository):
    def make(parent, plan="Plan"):
        return make_commit(
            repository,
            tree=parent.tree,
            documents={".flow/plan.md": plan},
            parent=parent.commit,
            message="Add the plan",
            author=Author("keeper[bot]", "1+keeper[bot]@example.com"),
            when=datetime(2026, 1, 2, tzinfo=UTC),
        )

    return make


def test_a_repeated_job_makes_the_same_commit(repository, base, make, files):
    made = make(base)

    assert make(base) == made == make(made)
    assert files(made) == {"app.py": "bug\n", ".flow/plan.md": "Plan"}
    assert repository.describe(made.commit, "%an %as %s") == "keeper[bot] 2026-01-02 Add the plan"


def test_a_branch_is_created_and_moved_forward_and_a_repeat_is_harmless(repository, remote, base, make):
    first = make(base)
    second = make(first, "Better")
    for snapshot, expected in [(first, None), (first, None), (second, first.commit), (second, first.commit)]:
        push(repository, remote, snapshot.commit, BRANCH, expected)
        assert repository.remote_branches(remote, "flow/") == {BRANCH: snapshot.commit}


def test_a_branch_that_is_not_where_it_was_is_left_alone(checkout, repository, remote, base, make):
    first = make(base)
    second = make(first, "Better").commit
    theirs = checkout.commit({"app.py": "theirs\n"})
    for head, expected in [
        (None, first.commit),
        (base.commit, first.commit),
        (theirs, first.commit),
        (base.commit, None),
    ]:
        if head:
            checkout.git("update-ref", f"refs/heads/{BRANCH}", head)
        with pytest.raises(BranchElsewhere) as moved:
            push(repository, remote, second, BRANCH, expected)
        assert moved.value.head == head == repository.remote_branches(remote, BRANCH).get(BRANCH)


def test_a_push_is_never_forced(repository, remote, base, make):
    first, rival = make(base), make(base, "Rival")
    push(repository, remote, first.commit, BRANCH, None)

    with pytest.raises(GitError, match="would discard commits"):
        push(repository, remote, rival.commit, BRANCH, first.commit)


def test_a_persons_hooks_and_working_tree_are_left_alone(checkout, repository, remote, base, make):
    checkout.git("config", "receive.denyCurrentBranch", "updateInstead")
    checkout.write({".git/hooks/pre-receive": "#!/bin/sh\nexit 1\n"})
    (checkout.path / ".git/hooks/pre-receive").chmod(0o755)

    push(repository, remote, make(base).commit, BRANCH, None)
    with pytest.raises(PushRefused, match="checked out"):
        push(repository, remote, make(base).commit, "main", base.commit)
    assert not (checkout.path / ".flow").exists()


def test_a_worktree_of_a_shallow_clone_gets_its_branch(checkout, repository, make, tmp_path):
    checkout.commit({"a": "1"})
    head = checkout.commit({"a": "2"})
    checkout.git("clone", "--depth=1", checkout.path.as_uri(), str(tmp_path / "shallow"))
    Checkout(tmp_path / "shallow").git("worktree", "add", "--detach", "../work tree")
    worktree = Checkout(tmp_path / "work tree")
    worktree.write({"a": "uncommitted"})
    remote = GitRemote(str(worktree.path))

    made = make(repository.snapshot(repository.fetch(remote, "HEAD")))
    repository.restore(repository.export([made.commit], head))
    push(repository, remote, made.commit, BRANCH, None)

    assert worktree.git("rev-parse", f"{BRANCH}^") == head
    assert worktree.git("status", "--short") == "M a"
