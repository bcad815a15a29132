"""Commits that each break the code in one place, to show that tests can fail."""

from posixpath import normpath

from flowkeeper.engine.jobs import Mutated, MutateWork, Mutation
from flowkeeper.engine.toolchain import Toolchain
from flowkeeper.git.committing import commit_on
from flowkeeper.git.objects import Content, printable
from flowkeeper.git.repository import Repository
from flowkeeper.toolchains import paths
from flowkeeper.toolchains.syntax.inline_tests import inline_tests, keeps_tests_inline


def mutate(repository: Repository, work: MutateWork, toolchain: Toolchain) -> Mutated:
    files = set(repository.paths(work.on.commit))
    mutations = [each.model_copy(update={"path": normpath(each.path)}) for each in work.mutations]
    entries = repository.entries(work.on.commit, {each.path for each in mutations} & files)
    contents = repository.blobs(entry for entry in entries.values() if entry.is_file)
    edits, objections = [], []
    for number, mutation in enumerate(mutations, 1):
        entry = entries.get(mutation.path)
        changed = _applied(mutation, contents.get(entry) if entry else None, toolchain)
        if isinstance(changed, str):
            objections.append(f"Mutation {number}, in {printable(mutation.path)}: {changed}.")
        elif entry:
            edits.append({mutation.path: Content(entry.mode, changed)})
    if objections:
        return Mutated(mutants=[], objections=objections)
    return Mutated(mutants=[commit_on(repository, work.on.commit, edit, "Mutant") for edit in edits])


def _applied(mutation: Mutation, source: bytes | None, toolchain: Toolchain) -> bytes | str:
    """The mutated file, or why there is none."""
    if source is None:
        return "there is no such file"
    ending = b"\r\n" if b"\r\n" in source else b"\n"
    # A YAML block ends with a line break that the code it quotes may not have.
    find, replace = (
        text.removesuffix("\n").encode(errors="replace").replace(b"\n", ending)
        for text in (mutation.find, mutation.replace)
    )
    if (times := source.count(find)) != 1:
        return f"`find` must match the file exactly once, and matches {times} times"
    mutated = source.replace(find, replace)
    if mutated == source:
        return "it changes nothing"
    edits_inline = keeps_tests_inline(mutation.path) and (inline_tests(source) != inline_tests(mutated))
    if edits_inline or paths.matcher_for_tests(toolchain)(mutation.path):
        return "break the code under test, not a test"
    if paths.changes_runner_config(mutation.path, source, mutated, toolchain):
        return "break the code under test, not the runner's configuration"
    return mutated
