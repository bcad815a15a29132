"""Tells the model of a scratch file that it has made, while it can still delete it."""

import re
import shlex
from posixpath import normpath

from flowkeeper.engine.toolchain import Toolchain
from flowkeeper.sandbox.shell import Shell
from flowkeeper.toolchains.paths import matcher_for_tests
from flowkeeper.toolchains.sources import is_scratch

MAX_NAMED = 10
MAX_PATH = 200
_WORD = re.compile(r"[\w./~-]+")


class ScratchFiles:
    def __init__(self, shell: Shell, toolchain: Toolchain) -> None:
        self._shell = shell
        self._is_test = matcher_for_tests(toolchain)
        self._told: set[str] = set()

    def remark(self, subject: str) -> str:
        """About the files that a call names, so that most calls need no look at the workspace."""
        words = (word.removeprefix(f"{self._shell.workspace}/") for word in _WORD.findall(subject))
        paths = {normpath(word) for word in words if "." in word and len(word) < MAX_PATH}
        named = [
            path
            for path in sorted(paths - self._told)
            if not path.startswith(("/", "..")) and is_scratch(path, self._is_test(path), root_has_tests=True)
        ]
        if not named:
            return ""
        listing = f"git ls-files -z --others --exclude-standard -- {shlex.join(named[:MAX_NAMED])}"
        new = sorted({*self._shell.run(listing, split_errors=True).output.split("\0")} & {*named})
        self._told.update(new)
        return "".join(
            f"\n[`{path}` looks like scratch. It becomes part of the change unless you delete it.]"
            for path in new
        )
