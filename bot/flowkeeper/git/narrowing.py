"""Which tests can behave differently after an edit to the test files, so that the others need not run."""

import re
from pathlib import PurePosixPath

from tree_sitter import Node

from flowkeeper.caching import cached_property
from flowkeeper.engine.data import Snapshot
from flowkeeper.engine.toolchain import Toolchain
from flowkeeper.engine.trees import OldForms
from flowkeeper.git import program
from flowkeeper.git.objects import FileChange, parse_hunks, printable, split_records
from flowkeeper.git.repository import Repository
from flowkeeper.toolchains import paths
from flowkeeper.toolchains.sources import is_code
from flowkeeper.toolchains.syntax.edited_tests import EditedTests, edited_tests
from flowkeeper.toolchains.syntax.inline_tests import keeps_tests_inline
from flowkeeper.toolchains.syntax.parsing import language_of, parse
from flowkeeper.toolchains.syntax.side_effects import have_same_side_effects

MAX_FILES = 50
MAX_NAMES = 200
# Their statements are known well enough to tell a side effect.
_JUDGED_BY_LINES = ("javascript", "typescript", "tsx", "java")
# A file's whole package or target runs with it, and no other is in the same process.
_RUN_APART = ("go", "rust")


class EditToTests:
    """From one tree to another that differs only in its tests."""

    def __init__(self, repository: Repository, old: Snapshot, new: Snapshot, toolchain: Toolchain) -> None:
        self._repository, self._old, self._new, self._toolchain = repository, old, new, toolchain
        self._changes = repository.changes(old.tree, new.tree)

    def touched(self) -> list[str]:
        """The names of the added and changed tests. Empty if others may be affected too."""
        edits = [self._edits.get(each.path) for each in self._changes]
        names = {name for edit in edits if edit for name in (*edit.added, *edit.changed)}
        return sorted(names) if all(edits) and len(names) <= MAX_NAMES else []

    def old_forms(self) -> OldForms | None:
        """None if any old test may fare differently beside the new ones."""
        if len(self._trees) < len(self._changes):
            return None
        if all(map(self._keeps_to_its_tests, self._changes)):
            edits = {path: edit for path, edit in self._edits.items() if edit}
            files = [path for path, edit in edits.items() if edit.changed or edit.affected]
            changed = {name for edit in edits.values() for name in edit.changed}
            names = changed.union(*(edit.affected for edit in edits.values()))
            altered = [path for path in files if edits[path].changed]
        elif all(map(self._keeps_to_its_file, self._changes)):
            files, changed, names = [each.path for each in self._changes if each.old], set(), set()
            altered = files
        else:
            return None
        if any(map(self._is_named_elsewhere, altered)):
            return None
        tests = sorted(names) if len(names) <= MAX_NAMES else []
        return OldForms(files=list(map(printable, files)), tests=tests, changed=sorted(changed))

    @cached_property
    def _trees(self) -> dict[str, tuple[Node, Node]]:
        """Of the files that are tests in a language that we read."""
        is_test = paths.matcher_for_tests(self._toolchain)
        files = [
            each
            for each in self._changes[:MAX_FILES]
            if (is_test(each.path) or keeps_tests_inline(each.path))
            and not paths.may_configure_runner(each.path, self._toolchain)
            if each.new and each.new.is_file and (each.is_edit or not each.old)
        ]
        contents = self._repository.both_sides(files)
        parsed = {path: [parse(path, contents[side]) for side in sides] for path, *sides in files}
        return {path: (old, new) for path, (old, new) in parsed.items() if old and new}

    @cached_property
    def _edits(self) -> dict[str, EditedTests | None]:
        return {path: edited_tests(path, *trees) for path, trees in self._trees.items()}

    @cached_property
    def _modules(self) -> set[str]:
        files = map(PurePosixPath, self._repository.paths(self._new.commit))
        return {name for file in files if file.suffix == ".py" for name in (file.stem, file.parent.name)}

    @cached_property
    def _old_imports(self) -> str:
        """Those that run as the old Python tests are collected. Of a long one, only its module counts."""
        search = "-h", "-I", "-E", r"^(from [^ ]+ )?import ", self._old.tree, "--", ":(glob)**/test*.py"
        found = program.run(
            self._repository.path, "grep", *search, ok=(0, 1), env={"GIT_LITERAL_PATHSPECS": "0"}
        )
        lines = set(found.stdout.decode(errors="replace").splitlines())
        return "\n".join(re.sub(r"[(\\].*", "_", line) for line in lines)

    def _keeps_to_its_tests(self, change: FileChange) -> bool:
        edit = self._edits[change.path]
        if not edit or edit.deleted:
            return False
        loads_more = edit.new_imports and edit.may_load_more(self._modules, self._old_imports)
        return not loads_more and have_same_side_effects(*self._trees[change.path])

    def _keeps_to_its_file(self, change: FileChange) -> bool:
        path, old, new = change
        if language_of(path) in _RUN_APART:
            return bool(old)
        if language_of(path) not in _JUDGED_BY_LINES or not have_same_side_effects(*self._trees[path]):
            return False
        # A test that was loosened may fail in its old form only when the whole suite runs.
        patch = self._repository.git("diff", "--text", "--unified=0", old.id, new.id) if old and new else b""
        return all(removed.start == removed.stop for removed, _ in parse_hunks(patch))

    def _is_named_elsewhere(self, path: str) -> bool:
        """Other tests may take helpers or tests from such a file."""
        if language_of(path) in _RUN_APART:
            return False
        stem, is_test = PurePosixPath(path).stem, paths.matcher_for_tests(self._toolchain)
        # JavaScript imports by path, and names its test files after what they all use.
        name = (
            ["--word-regexp", "-e", stem] if language_of(path) in ("python", "java") else ["-e", f"/{stem}"]
        )
        options = "--files-with-matches", "--null", "--fixed-strings", "-I", *name
        found = program.run(self._repository.path, "grep", *options, self._new.tree, ok=(0, 1))
        others = {each.partition(":")[2] for each in split_records(found.stdout)} - {path}
        return any(is_code(each) and is_test(each) for each in others)
