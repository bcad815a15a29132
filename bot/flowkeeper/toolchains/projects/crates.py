"""The packages of a Cargo workspace."""

import re
from dataclasses import dataclass
from posixpath import dirname, join, normpath

from pathspec import GitIgnoreSpec

from flowkeeper.caching import cached_property
from flowkeeper.toolchains.manifests import Value
from flowkeeper.toolchains.projects.project import Files

MAX_CRATES = 100
MAX_SOURCES = 200
DECLARED_MODULE = re.compile(r"(?m)^((?:#\[.*?\]\s*){0,5})(?:pub\S* )?mod (\w+);")
ONLY_FOR_TESTS = re.compile(r"#\[cfg\((all\()?test\b")


@dataclass(frozen=True)
class Crate:
    # Empty for the root.
    folder: str
    files: Files

    @cached_property
    def manifest(self) -> Value:
        return self.files.manifest("Cargo.toml")

    @property
    def name(self) -> str:
        return self.manifest["package"]["name"].text

    @cached_property
    def root(self) -> str:
        """The text of its library's first file, and of its program's."""
        library = normpath(self.manifest["lib"]["path"].text or "src/lib.rs")
        return f"{self.files.text(library)}\n{self.files.text('src/main.rs')}"

    @cached_property
    def tests(self) -> list[str]:
        """The text of its integration tests."""
        return list(map(self.files.text, self.files.matching(r"tests/([^/]+/)?[^/]+\.rs")[:MAX_SOURCES]))

    @cached_property
    def sources(self) -> dict[str, str]:
        nearest_first = sorted(self.files.matching(r"src/.*\.rs"), key=lambda path: path.count("/"))
        return {path: self.files.text(path) for path in nearest_first[:MAX_SOURCES]}

    def test_paths(self) -> list[str]:
        """A module's declaration, and not its name, says whether its file is only for tests."""
        for_tests, named_so = [], []
        for path, text in self.sources.items():
            folder = re.sub(r"(/(lib|main|mod))?\.rs$", "", path)
            for attributes, name in DECLARED_MODULE.findall(text):
                if ONLY_FOR_TESTS.search(attributes):
                    for_tests.append(f"{folder}/{name}")
                elif name == "test" and not attributes:
                    named_so.append(f"{folder}/test.rs")
        sources = [
            path
            for path in named_so
            if not path.startswith(tuple(f"{module}/" for module in for_tests))
            and not re.search(r"(?m)^#(\[test\]|!\[cfg\()", self.sources.get(path, "#[test]"))
        ]
        unusual = [module for module in for_tests if not re.search(r"/tests?$", module)]
        return [
            *(f"/{join(self.folder, module)}{end}" for module in unusual for end in (".rs", "/")),
            *(f"!/{join(self.folder, path)}" for path in sources),
        ]

    def depends_on(self, *names: str) -> bool:
        return any(self.manifest["dependencies"][name] for name in names)


def crates_of(files: Files) -> list[Crate]:
    """Cargo also counts as a member any package below the root that one of them depends on."""
    workspace = files.manifest("Cargo.toml")["workspace"]
    listed, excluded = (
        GitIgnoreSpec.from_lines(f"/{normpath(entry.text)}/Cargo.toml" for entry in workspace[key].entries)
        for key in ("members", "exclude")
    )
    manifests = [path for path in files.matching(r".+/Cargo\.toml") if not excluded.match_file(path)]
    folders = ["", *(dirname(path) for path in manifests if listed.match_file(path))]
    crates: list[Crate] = []
    while folders and len(crates) < MAX_CRATES:
        crate = Crate(folder := folders.pop(0), files.within(folder))
        crates.append(crate)
        paths = {join(normpath(join(folder, path)), "Cargo.toml") for path in _paths(crate.manifest)}
        known = {*folders, *(each.folder for each in crates)}
        folders += sorted({dirname(path) for path in paths if workspace and path in manifests} - known)
    return [crate for crate in crates if crate.manifest["package"] and re.fullmatch(r"[\w-]*", crate.name)]


def _paths(manifest: Value) -> list[str]:
    tables = manifest["dependencies"], manifest["dev-dependencies"], manifest["workspace"]["dependencies"]
    return [path for table in tables for name in table.names if (path := table[name]["path"].text)]
