"""What a fix did to the tests that are meant to prove it."""

import re

from flowkeeper.engine.protocol import Toolchain
from flowkeeper.engine.trees import Comparison, Trees
from flowkeeper.git.committing import commit_on
from flowkeeper.git.objects import Change, printable
from flowkeeper.git.repository import Repository
from flowkeeper.toolchains import paths

_ADDED_BLOCK = re.compile(rb"(?:^\+.*\n)+", re.MULTILINE)


def compare(repository: Repository, trees: Trees, toolchain: Toolchain) -> Comparison:
    is_test = paths.matcher_for_tests(toolchain)
    new_tests = {change.path: change for change in repository.changes(trees.base.tree, trees.tests.tree)}
    fix = repository.changes(trees.tests.tree, trees.work.tree)

    def edits_new_test(change: Change) -> bool:
        if change.path not in new_tests:
            return False
        # The fix may correct an older test in the same file.
        return not _added_lines_stand(repository, new_tests[change.path], change)

    other_tests = {path: old for path, old, _ in fix if is_test(path)}
    return Comparison(
        new_tests=list(map(printable, new_tests)),
        changed=[printable(change.path) for change in fix],
        edited_tests=[printable(change.path) for change in fix if edits_new_test(change)],
        edited_config=list(map(printable, runner_config_changes(repository, fix, toolchain))),
        with_tests_restored=(
            commit_on(repository, trees.work.commit, other_tests, "Put the tests back")
            if other_tests
            else None
        ),
    )


def runner_config_changes(repository: Repository, changes: list[Change], toolchain: Toolchain) -> list[str]:
    suspects = [change for change in changes if paths.may_configure_runner(change.path, toolchain)]
    contents = repository.blobs(side for change in suspects for side in (change.old, change.new))
    return [
        path
        for path, old, new in suspects
        if paths.changes_runner_config(path, old and contents[old], new and contents[new], toolchain)
    ]


def _added_lines_stand(repository: Repository, test: Change, fix: Change) -> bool:
    """Whether each block of lines that the tests added is still in the fix, unbroken and in order."""
    if not (
        test.old and test.new and fix.new and all(side.is_file for side in (test.old, test.new, fix.new))
    ):
        return False
    patch = repository.git("diff", "--text", "--unified=0", test.old.id, test.new.id).partition(b"\n@@")[2]
    fixed = b"\n" + repository.blobs([fix.new])[fix.new] + b"\n"
    position = 0
    for added in _ADDED_BLOCK.findall(patch):
        # Blank lines at a block's edge belong as much to the code beside it.
        block = (b"\n" + added).replace(b"\n+", b"\n").strip(b"\n")
        if block:
            position = fixed.find(b"\n" + block + b"\n", position)
            if position < 0:
                return False
            position += len(block) + 1
    return True
