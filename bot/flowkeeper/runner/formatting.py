"""Applies the detected formatters to the files that an agent has written."""

import os
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from difflib import SequenceMatcher

from flowkeeper.engine.toolchain import Linter
from flowkeeper.runner.change import ChangedFiles, new_lines, read_files
from flowkeeper.runner.checkout import BORROW, CREATE, Checkout, nul_terminated
from flowkeeper.runner.context import JobContext
from flowkeeper.runner.failure import JobFailed
from flowkeeper.sandbox.shell import Shell
from flowkeeper.toolchains.linters.running import run_on, taken_by, why_not_installed

# The agent's tree, in which a renamed file can be told from a new one.
WRITE_TREE = """
git read-tree "$COMMIT"
git update-index -z --add --replace --stdin
git ls-files -z --deleted | git update-index -z --force-remove --stdin
git write-tree
"""
UNDO = """
while IFS= read -rd '' path; do git checkout-index --force --quiet -- "$path" || rm -f -- "$path"; done
"""


def format_change(
    job: JobContext,
    shell: Shell,
    checkout: Checkout,
    changed_files: Callable[[], list[str]],
    seconds: float,
) -> None:
    """`checkout` has a git folder of its own, yet to be made. The checks report whatever goes wrong here."""
    deadline = time.monotonic() + seconds
    linters = [linter for linter in job.spec.toolchain.linters if linter.fix]
    own = changed_files() if linters else []
    linters = [linter for linter in linters if taken_by(linter, own) and not why_not_installed(shell, linter)]
    if not linters:
        return
    env, names = {"COMMIT": job.spec.commit}, nul_terminated(map(os.fsencode, own))
    tree = checkout.script(CREATE + BORROW + WRITE_TREE, env, stdin=names, limit=100).text.strip()
    change = ChangedFiles(checkout, job.spec.base, tree)
    contents = read_files(shell, (path for path in own if path in change.written))
    for linter in linters:
        job.heartbeat.announce(f"format: {linter.name}")
        given = {path: contents[path] for path in taken_by(linter, contents)}
        with suppress(JobFailed, OSError):
            contents |= _Formatter(shell, linter, deadline).for_change(given, change)
        # Whatever happened, no version from the base stays in place of the agent's.
        _write(shell, contents)
    # Some take no list of files, and format all that they find.
    if strays := set(changed_files()) - set(own):
        checkout.script(UNDO, stdin=nul_terminated(map(os.fsencode, strays)))


class _Formatter:
    def __init__(self, shell: Shell, linter: Linter, deadline: float) -> None:
        self._shell, self._linter, self._deadline = shell, linter, deadline

    def for_change(self, files: Mapping[str, bytes], change: ChangedFiles) -> dict[str, bytes]:
        """The new content of those that it alters. A file that was not clean keeps its old lines."""
        altered = {path: new for path, new in self._formatted(files).items() if new != files[path]}
        on_base = {
            path: content
            for path in altered
            if (old := change.written[path]) and (content := change.on_base(old)) is not None
        }
        formatted = self._formatted(on_base)
        unclean = [path for path in on_base if formatted.get(path) != on_base[path]]
        partly = {path: only_new_lines(on_base[path], files[path], altered[path]) for path in unclean}
        # Half of an edit, such as a moved import, could change the program. It would then format differently.
        again = self._formatted({path: content for path, content in partly.items() if content != files[path]})
        return altered | {
            path: partly[path] if again.get(path) == altered[path] else files[path] for path in unclean
        }

    def _formatted(self, files: Mapping[str, bytes]) -> dict[str, bytes]:
        """Each is formatted at its own path, where its configuration applies. Empty when time ran out."""
        seconds = self._deadline - time.monotonic()
        if not files or seconds <= 0:
            return {}
        _write(self._shell, files)
        done = run_on(self._shell, self._linter, self._linter.fix, list(files), seconds)
        return {} if done.timed_out else read_files(self._shell, files)


def _write(shell: Shell, files: Mapping[str, bytes]) -> None:
    present = read_files(shell, files)
    for path, content in files.items():
        if present.get(path) != content:
            shell.write(path, content)


def only_new_lines(base: bytes, work: bytes, formatted: bytes) -> bytes:
    """The work, with those of the formatter's edits that touch nothing but its new lines."""
    new, lines, wanted = new_lines(base, work), work.splitlines(True), formatted.splitlines(True)
    kept: list[bytes] = []
    for _, start, end, first, last in SequenceMatcher(None, lines, wanted).get_opcodes():
        if new.issuperset(range(start, end)) if start < end else not new.isdisjoint((start - 1, start)):
            kept += wanted[first:last]
        elif end - start == last - first:
            pairs = enumerate(zip(lines[start:end], wanted[first:last], strict=True), start)
            kept += [
                tidy if at in new and _margins(tidy) == _margins(line) else line for at, (line, tidy) in pairs
            ]
        else:
            kept += lines[start:end]
    return b"".join(kept)


def _margins(line: bytes) -> tuple[bytes, bool]:
    """Its indentation and its kind of ending, which must stay as its old neighbours have them."""
    return line.removesuffix(line.lstrip()), line.endswith(b"\r\n")
