import base64
import hashlib
import os
import random
import zlib

import pytest

from flowkeeper.engine.protocol import MAX_BUNDLE_BYTES
from flowkeeper.engine.toolchain import Toolchain
from flowkeeper.git.policy import MAX_FILE_BYTES, ChangeRefused, accept
from flowkeeper.git.quarantine import MAX_CHANGED_FILES
from tests.support.checkout import Link

TOKEN = "ghp_" + hashlib.sha1(b"dummy").hexdigest()[:36]
RUST = "fn one() -> u8 {\n    2\n}\n"
BASE = {
    "app.py": "".join(f"line {number}\n" for number in range(50)),
    "lib.rs": RUST,
    "tests/test_app.py": "old\n",
    "tests/fixture.txt": f"{TOKEN}\n",
    ".github/workflows/ci.yml": "on: push\n",
    "docs/CODEOWNERS": "* @maintainer\n",
}


@pytest.fixture
def base(commit):
    return commit(BASE)


@pytest.fixture
def offer(repository, base):
    def offer(bundle, writes="all", parent=base, **options):
        return accept(
            repository, bundle, parent, writes=writes, toolchain=Toolchain(), message="Fix", **options
        )

    return offer


@pytest.fixture
def change(checkout, offer):
    def change(files, **options):
        checkout.commit(files)
        return offer(checkout.bundle("HEAD^..HEAD"), **options)

    return change


@pytest.fixture
def offer_tree(checkout, base, offer):
    def offer_tree(tree):
        checkout.git(
            "update-ref", "refs/heads/made", checkout.git("commit-tree", "-p", base.commit, "-m.", tree)
        )
        return offer(checkout.bundle("main..made"))

    return offer_tree


def stored(repository):
    return repository.git("cat-file", "--batch-all-objects", "--batch-check")


def make_tree(checkout, entries):
    return checkout.git("mktree", "--missing", stdin="".join(f"{entry}\n" for entry in entries).encode())


def make_blob(checkout, content):
    return checkout.git("hash-object", "-w", "--stdin", stdin=content)


def test_every_kind_of_change_arrives_as_the_same_tree(checkout, repository, base, change):
    checkout.write({"run.sh": "#!/bin/sh\n"})
    (checkout.path / "run.sh").chmod(0o755)
    accepted = change({
        "app.py": None,
        "src/renamed.py": BASE["app.py"] + "edited\n",
        "logo.png": bytes(range(256)) * 9,
        "windows.txt": "one\r\ntwo\r\n",
        "link": Link("src/renamed.py"),
        "機能/é \"quoted\" \\ \n\t*.txt": "no newline",
        os.fsdecode(b"latin-\xe9.txt"): "",
        "lib.rs": None,
        "lib.rs/mod.rs": RUST,
        "big.bin": "version https://git-lfs.github.com/spec/v1\noid sha256:" + "ab" * 32 + "\nsize 9\n",
    })  # fmt: skip

    assert accepted.snapshot.tree == checkout.git("rev-parse", "HEAD^{tree}")
    assert repository.describe(accepted.snapshot.commit, "%P %an %s") == f"{base.commit} Flowkeeper Fix"
    assert not repository.has(checkout.git("rev-parse", "HEAD"))
    assert "latin-\ufffd.txt" in accepted.model_dump_json()
    assert repository.git("fsck", "--strict", "--unreachable") == b""


@pytest.mark.parametrize(
    "files",
    [
        {".github/workflows/ci.yml": "on: evil\n"},
        {".github/workflows/ci.yml": None},
        {".GitHub/flowkeeper.yml": "test: true\n"},
        {"CodeOwners": "* @reporter\n"},
        {"CODEOWNERS/inside": "x\n"},
        {"docs/CODEOWNERS": Link("../app.py")},
        {"docs": "now a file\n"},
        {"Docs": Link("tests")},
        {".github": Link("tests")},
    ],
    ids=str,
)
def test_protected_paths_are_withheld(repository, base, change, files):
    before = stored(repository)

    accepted = change(files)

    assert (accepted.snapshot, accepted.changed) == (base, [])
    assert set(files) <= set(accepted.dropped)
    assert f"b/{next(iter(files))}" in accepted.withheld_patch
    assert stored(repository) == before


def test_the_rest_is_kept_and_the_withheld_patch_applies(checkout, base, change, files):
    accepted = change({"app.py": "fixed\n", ".github/workflows/ci.yml": "on: pull\n", ".flow/a.md": "x"})

    assert files(accepted.snapshot) == BASE | {"app.py": "fixed\n"}
    assert list(accepted.dropped) == [".flow/a.md", ".github/workflows/ci.yml"]
    checkout.git("checkout", base.commit)
    checkout.git("apply", stdin=accepted.withheld_patch.encode())
    assert checkout.git("status", "--short") == "M .github/workflows/ci.yml"


def test_submodule_links_stay_as_they_were(checkout, repository, commit, offer):
    (checkout.path / "vendor").mkdir()
    checkout.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},vendor")
    modules = '[submodule "vendor"]\npath = vendor\nurl = ../private.git\n'
    parent = commit({".gitmodules": modules})
    checkout.git("update-index", "--cacheinfo", f"160000,{'2' * 40},vendor")
    checkout.commit({".gitmodules": modules.replace("private", "other"), "app.py": "fixed\n"})

    accepted = offer(checkout.bundle("HEAD^..HEAD"), parent=parent)

    assert (accepted.changed, list(accepted.dropped)) == (["app.py"], [".gitmodules", "vendor"])
    assert repository.entries(accepted.snapshot.commit, ["vendor"])["vendor"].id == "1" * 40


def test_a_tests_stage_keeps_only_tests_and_added_inline_lines(change):
    edits = {"app.py": "fixed\n", "tests/test_app.py": "new\n", "lib.rs": RUST + "#[test]\n", "new.rs": "x\n"}

    accepted = change(edits, writes="tests")

    assert (accepted.changed, list(accepted.dropped)) == (
        ["lib.rs", "tests/test_app.py"],
        ["app.py", "new.rs"],
    )


def test_a_tests_stage_cannot_edit_a_line_of_an_inline_file(base, change):
    accepted = change({"lib.rs": RUST.replace("2", "1") + "#[test]\n"}, writes="tests")
    assert accepted.snapshot == base
    assert "only change its tests" in accepted.dropped["lib.rs"]


def test_a_tests_stage_cannot_delete_source_by_putting_a_folder_in_its_place(base, change):
    assert change({"app.py": None, "app.py/test_it.py": "x\n"}, writes="tests").snapshot == base


def test_a_reading_stage_changes_nothing(base, change):
    accepted = change({"tests/test_app.py": "new\n"}, writes="none")
    assert (accepted.snapshot, list(accepted.dropped)) == (base, ["tests/test_app.py"])


@pytest.mark.parametrize(
    ("files", "says"),
    [
        ({"app.py": f"key = '{TOKEN}'\n"}, "secret (GitHub token) to app.py"),
        ({"blob": b"\0\xff dummy-webhook-secret"}, "secret (configured secret) to blob"),
        ({".github/env": f"key: {TOKEN}\n"}, "secret (GitHub token) to .github/env"),
        ({TOKEN: ""}, "name holds a secret"),
        ({"big": bytes(MAX_FILE_BYTES + 1)}, "over the limit of 10 MB"),
        ({"out": Link("/etc/passwd")}, "symlink out points outside"),
        ({"a/out": Link("../../x")}, "symlink a/out points outside"),
        ({"a/up": Link(".."), "out": Link("a/up/..")}, "symlink out points outside"),
        ({"hooks": Link(".git/hooks")}, "symlink hooks points outside"),
        ({"maze": Link("a/../" * 200)}, "symlink maze points outside"),
    ],
    ids=range(10),
)
def test_a_refused_change_leaves_nothing_behind(repository, change, files, says):
    before = stored(repository)

    with pytest.raises(ChangeRefused) as refusal:
        change(files | {"fine.py": "fine\n"}, known_secrets=["dummy-webhook-secret"])

    assert says in str(refusal.value)
    assert TOKEN not in str(refusal.value)
    assert stored(repository) == before


@pytest.mark.parametrize("name", ["keys.js", "moved.js"])
def test_an_old_secret_is_not_blamed_on_the_edit_of_its_line(checkout, commit, change, name):
    lines = [base64.b64encode(random.Random(seed).randbytes(48)).decode() for seed in range(4)]
    opening, ending = (f"-----{word} PRIVATE KEY-----" for word in ("BEGIN", "END"))
    key, other_key = ([opening, lines[0], line, ending] for line in lines[1:3])
    old = f"a='{TOKEN}';b='dummy-webhook-secret';c=`" + "\n".join(key) + "`;"
    parent = commit({"keys.js": old + "one()", f"{TOKEN}.json": "{}"})

    def edit(text):
        checkout.git("reset", "-q", "--hard", parent.commit)
        files = {"keys.js": None, name: text, f"{TOKEN}.json": None, f"data/{TOKEN}.json": "[]"}
        return change(files, parent=parent, known_secrets=["dummy-webhook-secret"])

    for rewrapped in ("\n", "\r\n", "\\n"):
        assert name in edit(old.replace("\n", rewrapped) + "two()").changed
    for new in (TOKEN[:-1] + "Z", "\n".join(other_key)):
        with pytest.raises(ChangeRefused, match=f"adds a secret .* to {name}"):
            edit(f"{old}d=`{new}`")


def test_a_secret_that_an_earlier_stage_removed_may_be_put_back(base, commit, change):
    parent = commit({"tests/fixture.txt": None})

    assert change({"tests/fixture.txt": f"{TOKEN}\n"}, parent=parent, base=base).changed


def test_what_the_base_already_holds_is_not_held_against_the_agent(commit, change):
    parent = commit({"system": Link("/usr/share"), "big": bytes(MAX_FILE_BYTES + 1)})
    moved = {"tests/fixture.txt": None, "tests/keys.txt": f"{TOKEN}\nmore\n"}
    moved |= {"big": None, "large": bytes(MAX_FILE_BYTES + 1), "loop": Link("loop")}

    assert change(moved, parent=parent).changed == sorted(moved)


@pytest.mark.parametrize("name", [".git", ".GIT", "git~1", ".git ", ".g\u200cit"])
def test_a_git_folder_look_alike_is_refused(checkout, offer_tree, name):
    inner = make_tree(checkout, [f"100644 blob {make_blob(checkout, b'[core]')}\tconfig"])
    with pytest.raises(ChangeRefused, match=r"\.git folder"):
        offer_tree(make_tree(checkout, [f"040000 tree {inner}\t{name}"]))


def test_trees_that_repeat_each_other_are_refused_without_being_expanded(checkout, offer_tree):
    tree = make_tree(checkout, [])
    for _ in range(12):
        tree = make_tree(checkout, [f"040000 tree {tree}\t{number}" for number in range(10)])
    with pytest.raises(ChangeRefused, match="more than 5,000 files"):
        offer_tree(tree)


@pytest.mark.parametrize(
    ("count", "size", "says"), [(MAX_CHANGED_FILES + 1, 1, "5,000 files"), (300, 1_000_000, "200 MB")]
)
def test_one_file_under_very_many_names_is_refused(checkout, offer_tree, count, size, says):
    blob = make_blob(checkout, bytes(size))
    with pytest.raises(ChangeRefused, match=says):
        offer_tree(make_tree(checkout, [f"100644 blob {blob}\t{number}" for number in range(count)]))


@pytest.mark.parametrize(
    "packed",
    [
        b"\xb0\xff\xff\xff\x7f" + zlib.compress(b""),
        b"\x76" + bytes(20) + zlib.compress(b"\x01\xff\xff\xff\xff\x7f"),
    ],
    ids=["blob", "delta"],
)
def test_a_pack_that_would_unpack_to_gigabytes_is_refused(base, offer, packed):
    with pytest.raises(ChangeRefused, match="200 MB"):
        offer(f"# v2 git bundle\n{base.commit} HEAD\n\n".encode() + b"PACK\0\0\0\2\0\0\0\1" + packed)


def test_only_one_ref_with_one_commit_on_the_parent_is_taken(checkout, base, offer):
    checkout.commit({"app.py": "one\n"})
    with pytest.raises(ChangeRefused, match="exactly one ref"):
        offer(checkout.bundle("HEAD", "main", f"^{base.commit}"))
    checkout.commit({"app.py": "two\n"})
    with pytest.raises(ChangeRefused, match="one commit on top"):
        offer(checkout.bundle(f"{base.commit}..HEAD"))
    with pytest.raises(ChangeRefused, match="over 50 MB"):
        offer(bytes(MAX_BUNDLE_BYTES + 1))


def test_a_damaged_bundle_is_always_a_refusal(checkout, offer):
    checkout.commit({"app.py": BASE["app.py"] + "more\n"})
    bundle = checkout.bundle("HEAD^..HEAD")
    for position in random.Random(1).sample(range(bundle.index(b"PACK"), len(bundle)), 20):
        for damaged in (
            bundle[:position],
            bundle[:position] + bytes([bundle[position] ^ 255]) + bundle[position + 1 :],
        ):
            with pytest.raises(ChangeRefused):
                offer(damaged)


def test_a_file_must_be_in_every_scope(change):
    edits = {"app.py": "new\n", "lib.rs": None, "src/a.py": "a\n", "src/b.txt": "b\n"}

    accepted = change(edits, scopes=[["src", "lib.rs"], ["*.py", "src/*.py"]])

    assert accepted.changed == ["src/a.py"]
    assert set(accepted.dropped) == {"app.py", "lib.rs", "src/b.txt"}


def test_the_plan_that_the_work_is_judged_by_stays_as_it_is(change):
    accepted = change({"app.py": "new\n", "plan.md": "Do nothing.\n"}, plan_file="plan.md")

    assert (accepted.changed, list(accepted.dropped)) == (["app.py"], ["plan.md"])


def test_a_proposal_grows_over_attempts_and_never_enters_the_work(change, base, files, checkout, repository):
    workflow, owners = ".github/workflows/ci.yml", "docs/CODEOWNERS"
    first = change({workflow: "on: pull_request\n", "a.sh": "a\n"}, propose_onto=base)
    assert (first.changed, first.dropped) == (["a.sh"], {})

    checkout.git("fetch", "-q", str(repository.path), first.proposed.commit)
    checkout.git("checkout", "-q", first.proposed.commit)
    second = change({owners: None, "b.sh": "b\n"}, parent=first.proposed, propose_onto=first.snapshot)

    assert files(second.snapshot) == BASE | {"a.sh": "a\n", "b.sh": "b\n"}
    assert files(second.proposed)[workflow] == "on: pull_request\n" and owners not in files(second.proposed)
    assert workflow in second.withheld_patch and owners in second.withheld_patch
    assert ".sh" not in second.withheld_patch


def test_a_protected_file_outside_the_scope_is_not_proposed(change, base):
    accepted = change({".github/workflows/ci.yml": "on: fork\n"}, scopes=[["app.py"]], propose_onto=base)

    assert (accepted.proposed, accepted.withheld_patch) == (None, "")
    assert list(accepted.dropped) == [".github/workflows/ci.yml"]


def test_new_content_at_a_path_in_lfs_is_committed_as_a_pointer(checkout, repository, commit, offer):
    pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 9\n".format
    tracked = {"art/.gitattributes": "*.png filter=lfs -text\nsmall.png -filter\n"}
    parent = commit(tracked | {"art/a.png": pointer("a" * 64), "art/b.png": pointer("b" * 64)})
    drawn = dict.fromkeys(["art/a.png", "art/new é.png", "art/small.png", "top.png"], "new image")
    checkout.commit(drawn | {"art/b.png": None, "art/moved.png": pointer("b" * 64)})

    accepted = offer(checkout.bundle("HEAD^..HEAD"), parent=parent)

    stored = {path: repository.read(accepted.snapshot.commit, path, 200) for path in accepted.changed}
    assert stored == {
        **dict.fromkeys(
            ["art/a.png", "art/new é.png"], pointer(hashlib.sha256(b"new image").hexdigest()).encode()
        ),
        **dict.fromkeys(["art/small.png", "top.png"], b"new image"),
        "art/b.png": None,
        "art/moved.png": pointer("b" * 64).encode(),
    }
