"""What a fix did to the tests that are meant to prove it."""

import re

from flowkeeper.engine.toolchain import Toolchain
from flowkeeper.engine.trees import Comparison, Trees
from flowkeeper.git.committing import commit_on
from flowkeeper.git.narrowing import EditToTests
from flowkeeper.git.objects import FileChange, parse_hunks, printable
from flowkeeper.git.repository import Repository
from flowkeeper.toolchains import paths
from flowkeeper.toolchains.syntax.formatting import is_reformatted, keeps_lines
from flowkeeper.toolchains.syntax.parsing import language_of

_ADDED_BLOCK = re.compile(rb"(?:^\+.*\n)+", re.MULTILINE)


def compare(repository: Repository, trees: Trees, toolchain: Toolchain) -> Comparison:
    is_test = paths.matcher_for_tests(toolchain)
    new_tests = {change.path: change for change in repository.changes(trees.base.tree, trees.tests.tree)}
    fix = repository.changes(trees.tests.tree, trees.work.tree)
    # In a file that is not code, such as a Makefile, layout may configure the runner.
    config = runner_config_changes(repository, fix, toolchain)
    protected = [
        each for each in fix if (language_of(each.path) if each.path in config else each.path in new_tests)
    ]
    reformatted = [change.path for change in protected if _is_reformatted(repository, change)]

    def edits_new_test(change: FileChange) -> bool:
        if change.path not in new_tests or change.path in reformatted:
            return False
        # The fix may correct an older test in the same file.
        return not _added_lines_stand(repository, new_tests[change.path], change)

    other_tests = {path: old for path, old, _ in fix if is_test(path)}
    return Comparison(
        new_tests=list(map(printable, new_tests)),
        touched=EditToTests(repository, trees.base, trees.tests, toolchain).touched(),
        changed=[printable(change.path) for change in fix],
        edited_tests=[printable(change.path) for change in fix if edits_new_test(change)],
        reformatted=list(map(printable, reformatted)),
        edited_config=[printable(path) for path in config if path not in reformatted],
        with_tests_restored=(
            commit_on(repository, trees.work.commit, other_tests, "Put the tests back")
            if other_tests
            else None
        ),
    )


def runner_config_changes(
    repository: Repository, changes: list[FileChange], toolchain: Toolchain
) -> list[str]:
    suspects = [change for change in changes if paths.may_configure_runner(change.path, toolchain)]
    contents = repository.both_sides(suspects)
    return [
        path
        for path, old, new in suspects
        if paths.changes_runner_config(path, old and contents[old], new and contents[new], toolchain)
    ]


def _is_reformatted(repository: Repository, change: FileChange) -> bool:
    path, old, new = change
    if not (old and new and old.is_file and old.mode == new.mode):
        return False
    contents = repository.blobs([old, new])
    return is_reformatted(path, contents[old], contents[new])


def _added_lines_stand(repository: Repository, test: FileChange, fix: FileChange) -> bool:
    """Whether each block of lines that the tests added is still in the fix, unbroken and in order."""
    if not (test.old and test.new and test.is_edit and fix.new and fix.new.is_file):
        return False
    patch = repository.git("diff", "--text", "--unified=0", test.old.id, test.new.id)
    contents = repository.blobs([test.new, fix.new])
    lines = {line for _, added in parse_hunks(patch) for line in range(added.start, added.stop)}
    return _text_stands(patch, contents[fix.new]) or keeps_lines(
        test.path, contents[test.new], lines, contents[fix.new]
    )


def _text_stands(patch: bytes, source: bytes) -> bool:
    fixed, position = b"\n" + source + b"\n", 0
    for added in _ADDED_BLOCK.findall(patch.partition(b"\n@@")[2]):
        # Blank lines at a block's edge belong as much to the code beside it.
        block = (b"\n" + added).replace(b"\n+", b"\n").strip(b"\n")
        if block:
            position = fixed.find(b"\n" + block + b"\n", position)
            if position < 0:
                return False
            position += len(block) + 1
    return True
