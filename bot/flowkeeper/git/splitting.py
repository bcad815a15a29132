"""Takes a change apart into its tests and the rest, as the trees that a proof runs."""

import re
from collections.abc import Callable, Collection
from functools import partial
from posixpath import basename

from flowkeeper.engine.data import Snapshot
from flowkeeper.engine.jobs import Pruned, PruneWork, Split, SplitWork
from flowkeeper.engine.toolchain import Toolchain
from flowkeeper.git.committing import commit_on
from flowkeeper.git.comparing import runner_config_changes
from flowkeeper.git.narrowing import EditToTests
from flowkeeper.git.objects import Content, FileChange, TreeEntry, printable
from flowkeeper.git.repository import Repository
from flowkeeper.toolchains.paths import matcher_for_tests
from flowkeeper.toolchains.reports.causes import missing_names
from flowkeeper.toolchains.sources import is_code, is_manifest, is_source
from flowkeeper.toolchains.syntax.definitions import added_names
from flowkeeper.toolchains.syntax.equivalence import same_program
from flowkeeper.toolchains.syntax.examples import with_examples_of
from flowkeeper.toolchains.syntax.inline_tests import keeps_tests_inline, spans_of_tests, with_tests_of
from flowkeeper.toolchains.syntax.pruning import pruned

MAX_FILES_PARSED = 200
_PLACE = re.compile(r'([^\s"\':()]{1,300}\.\w{1,4})(?::\[?|\(|", line )(\d{1,7})')
_FILE_NAME = re.compile(r"(?<![\w.-])[\w.-]{1,200}\.\w{1,20}")
_OCCURRENCE = re.compile(r"(?m)^\w+:(.*)\0(.*)")
_RUST_WARNING = re.compile(r"(?m)^warning\b.*(?:\n.+)*")


def split(repository: Repository, work: SplitWork, toolchain: Toolchain) -> Split:
    base, tests = work.trees.base, work.trees.tests
    # A person's push, or the stage that reproduces, may have taken over a file of the tester's.
    doubts = set(work.doubts) - repository.entries(tests.commit, work.doubts).keys()
    change = commit_on(repository, work.trees.work.commit, dict.fromkeys(doubts), "Leave out the doubts")
    exchanged = partial(with_tests_from, repository, toolchain=toolchain, tested=work.tested)
    is_test = matcher_for_tests(toolchain)
    before = exchanged(change, tests)
    rest = repository.changes(before.tree, change.tree)
    if samples := _samples(repository, rest, base, before, change, is_test):
        before = commit_on(repository, before.commit, samples, "Take the samples")
        rest = repository.changes(before.tree, change.tree)
    sources = [each for each in rest if is_source(each.path)]
    manifests = {path: new for path, _, new in rest if is_manifest(path)}
    contents = repository.both_sides(sources[:MAX_FILES_PARSED])
    parsed = [(path, contents[old], contents[new]) for path, old, new in sources[:MAX_FILES_PARSED]]
    is_edit = all(old and new and old.mode == new.mode for _, old, new in sources)
    old = exchanged(base, change)
    return Split(
        change=change,
        before=before,
        with_manifests=commit_on(repository, before.commit, manifests, "Take the manifests"),
        old=old,
        old_forms=EditToTests(repository, old, change, toolchain).old_forms(),
        old_with_manifests=exchanged(base, change, among=lambda path: is_test(path) or not is_manifest(path)),
        as_written=exchanged(tests, work.trees.work, among=lambda path: path not in doubts),
        tests=[printable(each.path) for each in repository.changes(base.tree, before.tree) if each.new],
        touched=EditToTests(repository, base, before, toolchain).touched(),
        sources=[printable(each.path) for each in sources],
        same_program=(
            0 < len(sources) <= MAX_FILES_PARSED
            and is_edit
            and not manifests
            and all(same_program(*file) for file in parsed)
        ),
        added_names=sorted(name for file in parsed for name in added_names(*file)),
    )


def _samples(
    repository: Repository,
    rest: list[FileChange],
    base: Snapshot,
    before: Snapshot,
    change: Snapshot,
    is_test: Callable[[str], bool],
) -> dict[str, TreeEntry | None]:
    """A new file that the change's tests name, and no source does, is theirs wherever it lies."""
    added = {
        path: new
        for path, old, new in rest
        if not (old or is_manifest(path) or (is_code(path) and is_source(path)))
    }
    tests = repository.changes(base.tree, before.tree)[:MAX_FILES_PARSED] if added else []
    text = b"\n".join(repository.blobs(each.new for each in tests).values()).decode(errors="replace")
    named = set(map(basename, added)).intersection(_FILE_NAME.findall(text))
    if not named:
        return {}
    # The tests in `before` hold each name, so git finds something.
    options = "--text", "--fixed-strings", "--only-matching", "--null", "--no-line-number", "--no-column"
    found = repository.git(
        "grep", *options, "-f", "-", before.tree, change.tree, stdin="\n".join(named).encode()
    )
    for path, name in _OCCURRENCE.findall(found.decode(errors="replace")):
        if is_source(path) and not (is_test(path) or keeps_tests_inline(path)):
            named.discard(name)
    return {path: new for path, new in added.items() if basename(path) in named}


def changes_source_and_tests(repository: Repository, since: str, commit: str, toolchain: Toolchain) -> bool:
    is_test = matcher_for_tests(toolchain)

    def may_test(path: str) -> bool:
        return (is_test(path) and not is_manifest(path)) or keeps_tests_inline(path)

    if not any(may_test(each.path) for each in repository.changes(since, commit)):
        return False
    before = with_tests_from(repository, repository.snapshot(commit), repository.snapshot(since), toolchain)
    tests, rest = repository.changes(since, before.tree), repository.changes(before.tree, commit)
    has_tests = any(new and may_test(path) for path, _, new in tests)
    return has_tests and any(is_source(each.path) for each in rest)


def with_tests_from(
    repository: Repository,
    donor: Snapshot,
    onto: Snapshot,
    toolchain: Toolchain,
    among: Callable[[str], bool] = lambda _: True,
    tested: Collection[str] = (),
) -> Snapshot:
    """`onto`, with the donor's tests and runner's configuration in place of its own.

    Examples in documentation count as tests in Rust, and in the source files that are `tested`.
    """
    is_test = matcher_for_tests(toolchain)
    changes = [each for each in repository.changes(onto.tree, donor.tree) if among(each.path)]
    config = runner_config_changes(repository, changes, toolchain)
    edits: dict[str, TreeEntry | Content | None] = {
        path: new for path, _, new in changes if is_test(path) or path in config
    }
    inline = [each for each in changes if each.path not in edits and _may_hold_tests(each, tested)]
    contents = repository.both_sides(inline)
    for path, ours, theirs in inline:
        assert ours
        source = with_examples_of(path, contents[theirs], contents[ours])
        edits[path] = Content(
            ours.mode, with_tests_of(contents[theirs], source) if keeps_tests_inline(path) else source
        )
    return commit_on(repository, onto.commit, edits, "Exchange the tests")


def _may_hold_tests(change: FileChange, tested: Collection[str]) -> bool:
    return change.is_edit and (keeps_tests_inline(change.path) or change.path in tested)


def prune(repository: Repository, work: PruneWork, toolchain: Toolchain) -> Pruned:
    errors = _RUST_WARNING.sub("", work.errors)
    names, places = missing_names(errors), _PLACE.findall(errors)
    # Before there is a fix, any other error is a mistake that the tests' author should mend.
    files = repository.entries(work.on.commit, work.files) if names or work.change else {}
    contents, is_test = repository.blobs(files.values()), matcher_for_tests(toolchain)
    edits = {}
    for path, entry in files.items():
        lines = {int(line) for named, line in places if f"/{path}".endswith(f"/{named.removeprefix('./')}")}
        edits[path] = Content(entry.mode, _pruned(path, contents[entry], lines, names, is_test))
    tests = commit_on(repository, work.on.commit, edits, "Leave out what does not load")
    return Pruned(
        tests=tests, change=work.change and with_tests_from(repository, tests, work.change, toolchain)
    )


def _pruned(
    path: str, source: bytes, lines: set[int], names: set[str], is_test: Callable[[str], bool]
) -> bytes:
    if is_test(path) or not keeps_tests_inline(path):
        return pruned(path, source, lines, names)
    # A compiler's notes also point at the code under test.
    spans = [[source.count(b"\n", 0, at) + 1 for at in span] for span in spans_of_tests(source)]
    in_tests = {line for line in lines if any(first <= line <= last for first, last in spans)}
    return with_tests_of(pruned(path, source, in_tests, names), source)
