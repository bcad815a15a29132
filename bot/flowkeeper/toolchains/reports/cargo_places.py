"""Where Rust's tests are declared. Its output names only their modules."""

import re
from collections import defaultdict
from posixpath import dirname, join

from flowkeeper.sandbox.shell import Shell
from flowkeeper.toolchains.reports.results import MAX_REPORT_BYTES

_GREP = "grep -r --include='*.rs' --exclude-dir=target --exclude-dir=node_modules"
# The second lists every file, since a macro may declare the tests of one.
FIND = rf"{_GREP} -n -A4 -E '#\[(\w+::)*(rs)?test' .; {_GREP} -c -m1 '' ."


class Places:
    def __init__(self, shell: Shell) -> None:
        found = shell.run(FIND, limit=MAX_REPORT_BYTES).output
        self._files = set(re.findall(r"(?m)^\./(.+\.rs):[01]$", found))
        self._lines: dict[str, dict[str, int]] = defaultdict(dict)
        for file, line, name in re.findall(r"(?m)^\./(.+?\.rs)[:-](\d+)[:-].*?\bfn (\w+)", found):
            self._lines[name].setdefault(file, int(line))

    def root(self, source: str, crate: str) -> str:
        """The likeliest file for a target, of which Cargo gave the path from its own package."""
        files = sorted((file for file in self._files if f"/{file}".endswith(f"/{source}")), key=len)
        return max(files, key=lambda file: _shared(file.removesuffix(source), [crate]), default="")

    def of(self, root: str, test: str) -> tuple[str, int | None]:
        """`root` is the first file of the test's target."""
        path, folder = test.split("::"), dirname(root)
        stems = [join(folder, *path[:depth]) for depth in range(len(path) - 1, 0, -1)]
        modules = (file for stem in stems for file in (f"{stem}.rs", f"{stem}/mod.rs"))
        module = next((file for file in modules if file in self._files), root)
        # A test with parameters is a module of cases, named after its function.
        for name in reversed(path):
            if module in self._lines[name]:
                return module, self._lines[name][module]
        # An attribute may have put the module's file elsewhere.
        others = [file for file in self._lines[path[-1]] if file.startswith(folder) and _shared(file, path)]
        file = max(others, key=lambda file: _shared(file, path), default=module)
        return file, self._lines[path[-1]].get(file)


def _shared(file: str, names: list[str]) -> int:
    return len({*re.split(r"[/.]", file.replace("-", "_"))} & {*names} - {"test", "tests"})
