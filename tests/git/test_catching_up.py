from datetime import UTC, datetime

import pytest

from flowkeeper.engine.trees import Trees
from flowkeeper.git.catching_up import catch_up, markers_in
from flowkeeper.git.committing import commit_on
from flowkeeper.git.merging import merge
from flowkeeper.git.objects import FILE, Author, Content
from flowkeeper.git.pushing import make_commit

BASE = {"app.py": "bug\n", "test_app.py": "old\n", "gone.py": "one\n", "notes.md": "=======\n"}


@pytest.fixture
def trees(commit):
    base = commit(BASE)
    tests = commit({"test_app.py": "old\nours\n"})
    return Trees(
        base=base, tests=tests, work=commit({"app.py": "fixed\n", "gone.py": "two\n", "place": "file"})
    )


@pytest.fixture
def moved(repository, commit, trees):
    def moved(files, always=False):
        tip = commit(files, trees.base)
        return catch_up(repository, trees, trees.base.commit, tip.commit, always=always, marks_tests=True)

    return moved


def test_a_clean_merge_is_made_only_when_asked_for(moved, files):
    news = {".github/CODEOWNERS": "* @maintainer\n"}
    assert moved(news) is None

    caught = moved(news, always=True)

    trees = caught.merged.trees
    assert (trees.base, caught.conflicts, caught.merged.in_work) == (caught.tip, [], [])
    assert files(trees.tests) == BASE | news | {"test_app.py": "old\nours\n"}
    assert files(trees.work) == files(trees.tests) | {
        "app.py": "fixed\n",
        "gone.py": "two\n",
        "place": "file",
    }


def test_each_kind_of_conflict_is_left_for_an_agent(repository, moved, files):
    caught = moved(
        {"app.py": "theirs\n", "test_app.py": "old\ntheirs\n", "gone.py": None, "place/in": "folder"}
    )

    trees = caught.merged.trees
    assert caught.conflicts == ["app.py", "gone.py", "place", "test_app.py"]
    assert caught.merged.in_tests == ["test_app.py"]
    assert caught.merged.in_work == ["app.py", "place~flowkeeper-conflict", "test_app.py"]
    marked = "<<<<<<< flowkeeper/this-change\nfixed\n=======\ntheirs\n>>>>>>> flowkeeper/the-base\n"
    assert files(trees.work)["app.py"] == marked

    tests = commit_on(repository, trees.tests.commit, {"test_app.py": Content(FILE, b"both\n")}, "Resolve")
    work, conflicts = merge(repository, trees.tests.commit, trees.work.commit, tests.commit)
    left = markers_in(repository, Trees(base=trees.base, tests=tests, work=work))
    assert (conflicts, left.in_tests, left.in_work) == ([], [], ["app.py", "place~flowkeeper-conflict"])


def test_the_pushed_commit_has_both_parents_even_with_no_change_and_only_once(repository, trees, moved):
    tip, head = moved({"new.py": "1"}, always=True).tip.commit, trees.work

    def on(parent):
        who, when = Author("bot", "bot@example.com"), datetime(2030, 1, 1, tzinfo=UTC)
        given = {"tree": head.tree, "documents": {}, "message": "Fix", "author": who, "when": when}
        return make_commit(repository, parent=parent, merges=tip, **given).commit

    merged = on(head.commit)
    assert repository.describe(merged, "%T %P").split() == [head.tree, head.commit, tip]
    assert on(merged) == merged
