"""A change's files beside their versions on the base, for formatters and linters."""

import os
from collections.abc import Iterable
from contextlib import suppress
from difflib import SequenceMatcher

from flowkeeper.engine.protocol import Case
from flowkeeper.runner.checkout import Checkout
from flowkeeper.sandbox.errors import TooLarge
from flowkeeper.sandbox.shell import Shell
from flowkeeper.toolchains.linters.known import CONFIG_FILES, is_shared, sections_of

# Nobody wrote a larger file by hand.
MAX_FILE_BYTES = 2_000_000


class ChangedFiles:
    """`tree` is the change's tree or commit."""

    def __init__(self, checkout: Checkout, base: str, tree: str) -> None:
        self._checkout, self._base, self._tree = checkout, base, tree
        # Each regular file that it writes, with its name on the base. None for a new one.
        self.written: dict[str, str | None] = {}
        self._every: list[str] = []
        self._new_lines: dict[str, set[int]] = {}
        listing = checkout.listing(
            'git diff-tree -r -z -M --raw "$BASE" "$TREE"', {"BASE": base, "TREE": tree}
        )
        fields = map(os.fsdecode, listing)
        for summary in fields:
            old_mode, new_mode, _, _, status = summary[1:].split()
            old = next(fields)
            new = next(fields) if status.startswith("R") else old
            # No linter's output could name such a file.
            if not (old + new).isprintable():
                continue
            self._every += {old, new}
            if new_mode.startswith("100"):
                self.written[new] = old if old_mode.startswith("100") else None

    @property
    def renamed(self) -> dict[str, str]:
        return {new: old for new, old in self.written.items() if old and old != new}

    def on_base(self, path: str) -> bytes | None:
        return self._content(self._base, path)

    def is_new(self, place: Case) -> bool:
        """Whether the change wrote that line."""
        path = place.file
        if path in self.written and path not in self._new_lines:
            before = self.on_base(self.written[path] or path)
            self._new_lines[path] = new_lines(before or b"", self._content(self._tree, path) or b"")
        return (place.line or 0) - 1 in self._new_lines.get(path, ())

    def settings(self, named: Iterable[str] = ()) -> list[str]:
        """The files in which it alters the linters' configuration."""

        def alters_section(path: str) -> bool:
            before, after = (self._content(tree, path) or b"" for tree in (self._base, self._tree))
            return sections_of(path, before) != sections_of(path, after)

        return sorted(
            path
            for path in self._every
            if (alters_section(path) if is_shared(path) else path in named or CONFIG_FILES.match_file(path))
        )

    def _content(self, tree: str, path: str) -> bytes | None:
        """As a checkout would write it."""
        script = 'git cat-file -e "$FILE" || exit 0; printf .; git cat-file --filters "$FILE"'
        output = self._checkout.script(script, {"FILE": f"{tree}:{path}"}, limit=2 * MAX_FILE_BYTES)
        return output.content[1:] if output.size and not output.cut else None


def read_files(shell: Shell, paths: Iterable[str]) -> dict[str, bytes]:
    """Those that are there, and not too large."""
    contents = {}
    for path in paths:
        with suppress(OSError, TooLarge):
            contents[path] = shell.read(path, MAX_FILE_BYTES)
    return contents


def new_lines(before: bytes, after: bytes) -> set[int]:
    """Counted from 0."""
    matcher = SequenceMatcher(None, before.splitlines(), after.splitlines())
    return {
        line
        for kind, _, _, start, end in matcher.get_opcodes()
        if kind != "equal"
        for line in range(start, end)
    }
