"""Where Go's tests are declared. Its events name only the package."""

import re
from collections import defaultdict
from posixpath import dirname

from flowkeeper.sandbox.shell import Shell
from flowkeeper.toolchains.reports.results import MAX_REPORT_BYTES

FIND = (
    r"grep -rnE --include=go.mod --exclude-dir=vendor '^\s*module\s' .;"
    r"grep -rnoE --include='*_test.go' --exclude-dir=vendor '^func (\([^)]*\) )?(Test|Example|Fuzz)[^(]*' ."
)
Place = tuple[str, int | None]


class Places:
    def __init__(self, shell: Shell) -> None:
        found = shell.run(FIND, limit=MAX_REPORT_BYTES).output
        modules = dict(re.findall(r'(?m)^(\..*)/go\.mod:\d+:\s*module\s+"?([^\s"]+)', found))
        # From the repository's root, by import path.
        self.folders: dict[str, str] = {}
        self._functions: dict[tuple[str, str], Place] = {}
        self._methods: dict[tuple[str, str], list[Place]] = defaultdict(list)
        for file, line, receiver, name in re.findall(r"(?m)^(\./.+?):(\d+):func (\(.*\) )?(\w+)", found):
            folder = root = dirname(file)
            while root and root not in modules:
                root = dirname(root)
            package, place = modules.get(root, "") + folder.removeprefix(root), (file[2:], int(line))
            self.folders[package] = folder
            if receiver:
                self._methods[package, name].append(place)
            else:
                self._functions[package, name] = place

    def of(self, package: str, test: str) -> Place:
        """A subtest is its function's, unless it is a suite's method."""
        function, method, *_ = [*test.split("/"), ""]
        outer = self._functions.get((package, function), ("", None))
        methods = self._methods.get((package, method), [])
        return max(methods, key=lambda place: place[0] == outer[0], default=outer)
