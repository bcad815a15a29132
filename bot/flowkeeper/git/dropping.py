"""Which of an agent's changes are left out, and why."""

from collections.abc import Callable, Collection, Sequence

from flowkeeper.definitions.format import Writes
from flowkeeper.definitions.scopes import covers
from flowkeeper.engine.protocol import Omission
from flowkeeper.engine.toolchain import Toolchain
from flowkeeper.git.comparing import runner_config_changes
from flowkeeper.git.objects import SUBMODULE, SYMLINK, FileChange, folders_of
from flowkeeper.git.repository import Repository
from flowkeeper.message import Message
from flowkeeper.toolchains.paths import matcher_for_tests
from flowkeeper.toolchains.syntax.equivalence import same_program
from flowkeeper.toolchains.syntax.inline_tests import keeps_tests_inline, with_tests_of

PROTECTED = Message("only a person may change it")
# For what a runner has left out of its bundle.
OMISSIONS: dict[Omission, str] = {
    "litter": Message("it looks like a tool's output"),
    "setup": Message("setup or a service made it or its folder"),
    "service": Message("a service changes it"),
    "repository": Message("it is a git repository of its own"),
    "submodule": Message("an agent may not change submodules"),
    "unstorable": Message("git refuses its name, its permissions or its encoding"),
    "settings": Message("it holds the settings of the agent's own program"),
    "read-only": Message("this stage may not change files"),
}
_NOT_A_TEST = Message("this stage may only change tests")
_ONLY_NEW_TESTS = Message("this stage may only add test files")
_PROTECTED_PATHS = (".github/", "codeowners/", "docs/codeowners/")
_OWN_FOLDERS = (".flow/", ".workbench/")


def reasons_to_drop(
    repository: Repository,
    changes: list[FileChange],
    writes: Writes,
    toolchain: Toolchain,
    scopes: Sequence[list[str]],
    plan_file: str | None,
    doubts: Collection[str],
    is_tester: bool,
) -> dict[str, str]:
    is_test = matcher_for_tests(toolchain)
    reasons = {change.path: reason for change in changes if (reason := _reason(change, writes, is_test))}
    inline = [
        change for change in changes if reasons.get(change.path) == _NOT_A_TEST and _may_add_tests(change)
    ]
    contents = repository.both_sides(inline)
    for change in inline:
        old, new = contents[change.old], contents[change.new]
        if _only_adds_lines(old, new) or same_program(change.path, old, with_tests_of(old, new)):
            del reasons[change.path]
        else:
            reasons[change.path] = Message("this stage may only change its tests, or add lines")
    for change in changes:
        if not all(covers(scope, change.path) for scope in scopes):
            reasons[change.path] = Message("it is outside the files given to this work")
        elif change.path == plan_file:
            reasons[change.path] = Message("it is the plan that this work is checked against")
        elif change.old and (change.path in doubts) != is_tester:
            reasons[change.path] = _ONLY_NEW_TESTS if is_tester else Message("it is the tester's")
    if is_tester:
        reasons = (
            dict.fromkeys(runner_config_changes(repository, changes, toolchain), _ONLY_NEW_TESTS) | reasons
        )
    return reasons | _displacing(changes, reasons)


def is_protected(path: str) -> bool:
    return (path.casefold() + "/").startswith(_PROTECTED_PATHS)


def _reason(change: FileChange, writes: Writes, is_test: Callable[[str], bool]) -> str | None:
    # The closing slash makes a file, a folder and a symlink of one name match alike.
    folded = change.path.casefold() + "/"
    # A symlink there would have docs/CODEOWNERS read from another folder.
    redirects_docs = folded == "docs/" and change.new is not None and change.new.mode == SYMLINK
    if writes == "none":
        return OMISSIONS["read-only"]
    if is_protected(change.path) or redirects_docs:
        return PROTECTED
    if folded.startswith(_OWN_FOLDERS):
        return Message("that folder is Flowkeeper's own")
    if "/.gitmodules/" in f"/{folded}" or SUBMODULE in change.modes:
        return OMISSIONS["submodule"]
    if writes == "tests" and not is_test(change.path):
        return _NOT_A_TEST
    return None


def _may_add_tests(change: FileChange) -> bool:
    return change.is_edit and len(change.modes) == 1 and keeps_tests_inline(change.path)


def _only_adds_lines(old: bytes, new: bytes) -> bool:
    remaining = iter(new.splitlines())
    return all(line in remaining for line in old.splitlines())


def _displacing(changes: list[FileChange], reasons: dict[str, str]) -> dict[str, str]:
    """Additions that need a dropped deletion: a file where its folder was, or a folder where it was."""
    staying = {
        change.path: reasons[change.path] for change in changes if change.path in reasons and not change.new
    }
    folders = {folder: reason for path, reason in staying.items() for folder in folders_of(path)}
    displacing = {}
    for change in changes:
        if change.new and change.path not in reasons:
            in_the_way = [folders.get(change.path), *map(staying.get, folders_of(change.path))]
            if reason := next(filter(None, in_the_way), None):
                displacing[change.path] = reason
    return displacing
