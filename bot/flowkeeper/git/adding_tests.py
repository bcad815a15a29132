"""Commits that add the one test file of a review's finding, and change nothing else."""

from collections.abc import Sequence

from flowkeeper.engine.check_results import FindingTest
from flowkeeper.engine.jobs import AddTestWork, TestAdded
from flowkeeper.engine.toolchain import Toolchain
from flowkeeper.git.committing import commit_on
from flowkeeper.git.dropping import reasons_to_drop
from flowkeeper.git.objects import Content, folders_of
from flowkeeper.git.repository import Repository
from flowkeeper.message import Message
from flowkeeper.text.secrets import redact
from flowkeeper.text.visible import reveal

# The comment shows all of it.
MAX_CHARACTERS = 5_000
MAX_PATH = 200
_NOT_A_TEST = Message("its path is not that of a new test file")


def add_test(
    repository: Repository, work: AddTestWork, toolchain: Toolchain, secrets: Sequence[str]
) -> TestAdded:
    """It must be new in the first of the trees."""
    test, first = work.test, work.on[0]
    if objection := _objection(test, set(repository.paths(first.commit)), secrets):
        return TestAdded(objection=objection)
    edit = {test.path: Content("100644", test.code.encode(errors="replace") + b"\n")}
    trees = [commit_on(repository, each.commit, edit, "Add the finding's test") for each in work.on]
    changes = repository.changes(first.tree, trees[0].tree)
    # The same rule as for the files that a tester adds.
    if len(changes) != 1 or reasons_to_drop(repository, changes, "tests", toolchain, (), None, (), True):
        return TestAdded(objection=_NOT_A_TEST)
    return TestAdded(trees=trees)


def _objection(test: FindingTest, files: set[str], secrets: Sequence[str]) -> str:
    names, written = test.path.split("/"), f"{test.path}\n{test.code}"
    # A runner would read a leading dash as an option.
    is_plain = all(name and name[0] not in ".-" and name.isprintable() for name in names)
    if not is_plain or len(test.path) > MAX_PATH or any(mark in test.path for mark in "\\:~"):
        return _NOT_A_TEST
    if not files.isdisjoint([test.path, *folders_of(test.path)]):
        return _NOT_A_TEST
    if len(test.code) > MAX_CHARACTERS:
        return Message("it is longer than {count} characters", MAX_CHARACTERS)
    if reveal(written) != written or redact(written, secrets) != written:
        return Message("it holds a secret or invisible characters, so it can't be shown as it is")
    return ""
