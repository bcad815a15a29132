"""The packages of a Cargo workspace."""

import re
from dataclasses import dataclass
from functools import cached_property
from posixpath import dirname, join, normpath

from pathspec import GitIgnoreSpec

from flowkeeper.toolchains.manifests import Value
from flowkeeper.toolchains.projects.project import Files

MAX_CRATES = 100
MAX_SOURCES = 200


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
    def sources(self) -> list[str]:
        nearest_first = sorted(self.files.matching(r"src/.*\.rs"), key=lambda path: path.count("/"))
        return list(map(self.files.text, nearest_first[:MAX_SOURCES]))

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
