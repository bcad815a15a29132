"""The stand-in's git server, used by the real git client."""

import random

import pytest

from tests.support.playground_stage import FILES, FIX, git, staged

WORKFLOW = ".github/workflows/ci.yml"


@pytest.fixture
def stage(tmp_path):
    with staged(tmp_path) as stage:
        yield stage


@pytest.fixture
def clone(stage, tmp_path):
    git(tmp_path, "clone", stage.remote(), "clone")
    return tmp_path / "clone"


def commit(clone, path, content=b"text"):
    (clone / path).parent.mkdir(parents=True, exist_ok=True)
    (clone / path).write_bytes(content)
    git(clone, "add", path)
    git(clone, "commit", "-m", f"Change {path}")
    return git(clone, "rev-parse", "HEAD").stdout.strip()


def refusal(clone, *arguments):
    done = git(clone, *arguments, check=False)
    assert done.returncode != 0
    return done.stderr


def test_a_large_push_moves_the_pull_request_and_its_ref(stage, clone):
    pull = stage.open_pull("feat/機能+#1")
    git(clone, "pull", "origin", "refs/pull/1/head")
    tip = commit(clone, "big.bin", random.Random(1).randbytes(3_000_000))
    git(clone, "push", "origin", "HEAD:refs/heads/feat/機能+#1")

    push = dict(stage.events())["pull_request.synchronize"]
    assert (push["after"], push["sender"]["login"]) == (tip, "flowkeeper[bot]")
    assert pull.head == tip
    assert git(clone, "ls-remote", "origin", "refs/pull/1/head").stdout.startswith(tip)
    assert "hidden ref" in refusal(clone, "push", "origin", "HEAD:refs/pull/2/head")


def test_git_needs_a_live_token_with_contents_access(stage, clone):
    vault = stage.hub.create_repo("acme/vault", FILES, private=True)
    reader = stage.installation.mint(permissions={"contents": "read"}).text
    commit(clone, "new.txt")

    git(clone, "fetch", stage.repo.clone_url)
    assert "Username" in refusal(clone, "push", stage.repo.clone_url, "HEAD")
    assert "Username" in refusal(clone, "fetch", vault.clone_url)
    assert "not found" in refusal(clone, "fetch", stage.remote(repo=vault))
    assert "403" in refusal(clone, "push", stage.remote(reader), "HEAD")
    stage.hub.advance_clock(3600)
    assert "Authentication failed" in refusal(clone, "push", "origin", "HEAD")


def test_an_app_cannot_change_a_workflow_even_by_merging(stage, clone):
    git(clone, "push", "origin", "HEAD:refs/heads/work")
    commit(clone, WORKFLOW)
    assert f"create or update workflow `{WORKFLOW}`" in refusal(
        clone, "push", "origin", "HEAD:refs/heads/new"
    )

    stage.repo.commit("main", {WORKFLOW: "on: push"})
    git(clone, "fetch")
    assert "workflow" in refusal(clone, "push", "origin", "origin/main:refs/heads/work")
    git(clone, "push", "origin", "origin/main:refs/heads/from-main")
    assert "workflow" in refusal(clone, "push", "origin", "origin/main^:refs/heads/behind")
    assert set(stage.repo.branches) == {"main", "work", "from-main"}


def test_protection_and_rules_refuse_only_their_own_branches(stage, clone):
    stage.repo.protect("main", refuse_pushes=True)
    stage.repo.set_rules("flow/*", "required_signatures")
    stage.repo.set_rules("topic", "pull_request")
    commit(clone, "new.txt")

    errors = refusal(clone, "push", "origin", "HEAD:main", "HEAD:refs/heads/flow/1", "HEAD:refs/heads/topic")

    assert "GH006" in errors
    assert "verified signatures" in errors
    assert set(stage.repo.branches) == {"main", "topic"}
    assert stage.repo.read("main", "new.txt") is None
    commit(clone, "newer.txt")
    assert "through a pull request" in refusal(clone, "push", "origin", "HEAD:topic")


def test_faults_and_outages_reach_git(stage, clone):
    tip = commit(clone, "new.txt")
    stage.hub.traffic.outage = True
    assert "503" in refusal(clone, "fetch")
    stage.hub.traffic.outage = False
    stage.hub.fail("POST", "git-receive-pack", after_applying=True)

    assert "502" in refusal(clone, "push", "origin", "HEAD")
    assert stage.repo.branches["main"] == tip


def test_a_persons_commit_keeps_names_bytes_and_modes(stage, clone):
    files = {'a "b"/é.txt': "one\r\n", "run": "#!/bin/sh\n", "raw.bin": b"\0\xff", "README.md": None, **FIX}
    stage.repo.commit("odd", files)
    git(clone, "pull", "origin", "odd")

    assert (clone / 'a "b"/é.txt').read_bytes() == b"one\r\n"
    assert (clone / "raw.bin").read_bytes() == b"\0\xff"
    assert (clone / "run").stat().st_mode & 0o100
    assert stage.repo.tree("odd") == git(clone, "rev-parse", "HEAD^{tree}").stdout.strip()
    assert [file.path for file in stage.repo.open_pull("odd").files] == sorted(files)
