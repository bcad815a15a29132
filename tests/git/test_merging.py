import pytest

from flowkeeper.engine.toolchain import Toolchain
from flowkeeper.engine.trees import Trees
from flowkeeper.git.comparing import compare
from flowkeeper.git.merging import adopt, merge
from tests.support.checkout import Link

TEXT = "".join(f"line {number}\n" for number in range(20))
FIRST, LAST = TEXT.replace("line 0", "first"), TEXT.replace("line 19", "last")
BOTH = FIRST.replace("line 19", "last")
RIVAL = TEXT.replace("line 0", "rival")
PLAN = ".flow/analysis.md"


@pytest.mark.parametrize(
    ("ours", "theirs", "merged", "conflicts"),
    [
        ({"a": FIRST}, {"a": LAST}, {"a": BOTH}, []),
        ({"a": FIRST}, {"a": None, "b": LAST}, {"b": BOTH}, []),
        ({}, {"a": LAST}, {"a": LAST}, []),
        ({"a": BOTH, "c": "c"}, {"a": RIVAL}, {"a": RIVAL, "c": "c"}, ["a"]),
        ({"a": FIRST}, {"a": None}, {}, ["a"]),
        ({"a": None}, {"a": LAST}, {"a": LAST}, ["a"]),
        ({"a": None, "b": FIRST}, {"a": RIVAL}, {"b": RIVAL}, ["b"]),
        ({"a": None, "b": FIRST}, {"a": None, "c": RIVAL}, {"c": RIVAL}, ["a", "b", "c"]),
        ({"d": "ours"}, {"d/e": "theirs"}, {"a": TEXT, "d/e": "theirs"}, ["d"]),
        ({"d/e": "ours"}, {"d": "theirs"}, {"a": TEXT, "d": "theirs"}, ["d"]),
        ({"d": Link("a")}, {"d": "theirs"}, {"a": TEXT, "d": "theirs"}, ["d"]),
        ({"d": "ours"}, {"d": Link("a")}, {"a": TEXT, "d": TEXT}, ["d"]),
        ({"é\n": b"\0ours"}, {"é\n": b"\0theirs"}, {"a": TEXT, "é\n": "\0theirs"}, ["é\n"]),
    ],
)
def test_theirs_wins_a_conflicting_file_whole(repository, commit, files, ours, theirs, merged, conflicts):
    base = commit({"a": TEXT})
    our, their = commit(ours, on=base), commit(theirs, on=base)

    result, listed = merge(repository, base.commit, our.commit, their.commit)

    assert (files(result), listed) == (merged, conflicts)
    assert repository.describe(result.commit, "%P") == our.commit


@pytest.fixture
def trees(commit):
    base = commit({"app.py": TEXT, "tests/test_old.py": "old\n"})
    tests = commit({"tests/test_new.py": "new\n"})
    return Trees(base=base, tests=tests, work=commit({"app.py": FIRST}))


@pytest.fixture
def take(repository, trees):
    def take(old, new, target=trees.base):
        heads = {"old_head": old.commit, "new_head": new.commit, "target_tip": target.commit}
        return adopt(repository, trees, **heads, documents=[PLAN], toolchain=Toolchain())

    return take


def test_a_push_is_merged_into_unpushed_work_and_its_document_is_read(commit, trees, take, files):
    old = commit({PLAN: "plan"}, on=trees.base)
    new = commit({PLAN: "better plan", "app.py": LAST, ".github/ci.yml": "on: push"})

    adoption = take(old, new)

    assert files(adoption.trees.work) == files(trees.work) | {"app.py": BOTH, ".github/ci.yml": "on: push"}
    assert (adoption.trees.base, adoption.trees.tests) == (trees.base, trees.tests)
    assert (adoption.head, adoption.documents) == (new.commit, {PLAN: "better plan"})
    assert adoption.pushed_tree == commit({PLAN: None}).tree


def test_a_forced_push_takes_back_what_it_removed(commit, trees, take, files):
    adoption = take(trees.work, commit({"app.py": LAST}, on=trees.base))

    assert files(adoption.trees.work) == files(trees.base) | {"app.py": LAST}
    assert adoption.trees.tests.tree == trees.base.tree


def test_their_tests_and_runner_config_do_not_count_against_the_fix(repository, commit, trees, take):
    new = commit({"tests/test_new.py": "stricter\n", "tests/test_old.py": None, "pytest.ini": "[pytest]\n"})

    comparison = compare(repository, take(trees.work, new).trees, Toolchain())

    assert (comparison.edited_tests, comparison.edited_config, comparison.with_tests_restored) == (
        [],
        [],
        None,
    )


def test_update_branch_moves_the_base_and_the_tests(checkout, commit, trees, take, files):
    target = commit({"app.py": LAST, "tests/test_old.py": "upstream\n"}, on=trees.base)
    checkout.git("merge", trees.work.commit)
    updated = commit({})

    moved = take(trees.work, updated, commit({"later.py": "not merged"}, on=target)).trees

    assert (moved.base.tree, moved.work.tree) == (target.tree, updated.tree)
    assert files(moved.tests) == files(target) | {"tests/test_new.py": "new\n"}


def test_their_edit_of_an_inline_test_is_taken_without_their_edit_of_the_fix(repository, commit, files):
    def library(value, expected=None):
        module = f"#[cfg(test)]\nmod tests {{\n    #[test]\n    fn a() {{\n        {expected};\n    }}\n}}\n"
        return {"lib.rs": f"fn one() -> u8 {{\n    {value}\n}}\n{module if expected else ''}fn last() {{}}\n"}

    base = commit(library("0"))
    trees = Trees(base=base, tests=commit(library("0", "loose()")), work=commit(library("1", "loose()")))
    new = commit(library("2 - 1", "strict()"))
    heads = {"old_head": trees.work.commit, "new_head": new.commit, "target_tip": base.commit}

    adopted = adopt(repository, trees, **heads, documents=[], toolchain=Toolchain()).trees

    assert files(adopted.tests) == library("0", "strict()")
    assert compare(repository, adopted, Toolchain()).edited_tests == []
