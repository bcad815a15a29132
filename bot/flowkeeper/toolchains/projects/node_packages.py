"""A package.json, and the packages of its workspace."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from posixpath import dirname, join, normpath

from pathspec import GitIgnoreSpec

from flowkeeper.caching import cached_property
from flowkeeper.toolchains.manifests import Value
from flowkeeper.toolchains.projects.project import Files

MAX_SCRIPTS = 5_000
SHOWCASE = re.compile(r"(^|/)(examples?|demos?|bench(marks?)?|playgrounds?|website|fixtures)(/|$)")
DEPENDENCY_KINDS = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")


@dataclass(frozen=True)
class Package:
    # From the project's root, and empty for the root's own.
    folder: str
    manifest: Value

    @property
    def name(self) -> str:
        return self.manifest["name"].text

    @property
    def dependencies(self) -> list[str]:
        return [name for kind in DEPENDENCY_KINDS for name in self.manifest[kind].names]

    def script(self, name: str) -> str:
        text = self.manifest["scripts"][name].text
        return "" if "no test specified" in text else text

    def is_named_by(self, word: str) -> bool:
        """As by `--workspace` or `--filter`."""
        word = word.removeprefix("./").removesuffix("...")
        return not self.script(word) and (fnmatchcase(self.name, word) or fnmatchcase(self.folder, word))

    def entry(self, subpath: str = "") -> str:
        """The file that importing it, or a path within it, loads."""
        exports = self.manifest["exports"]
        target = exports[f"./{subpath}".rstrip("/")] or (Value() if subpath else exports)
        while target.names or target.entries:
            usual = [name for name in target.names if name in ("node", "import", "require", "default")]
            target = target[usual[0]] if usual else next(iter(target.entries), Value())
        return normpath(join(self.folder, target.text or subpath or self.manifest["main"].text or "index.js"))


class NodeWorkspace:
    """A lone package is a workspace with no members."""

    def __init__(self, files: Files) -> None:
        self.files = files
        self.root = Package("", files.manifest("package.json"))
        self._unfolded = 0

    @cached_property
    def globs(self) -> list[str]:
        listed = self.root.manifest["workspaces"]
        globs = [entry.text for entry in listed.entries or listed["packages"].entries]
        pnpm = re.search(r"(?m)^packages:(.*(?:\n(?:[ #-].*)?)*)", self.files.text("pnpm-workspace.yaml"))
        globs += re.findall(r"[!\w*.@][\w*./@-]*", re.sub(r"#.*", "", pnpm[1])) if pnpm else []
        return [re.sub(r"^(!?)(\./)?", r"\1/", glob).rstrip("/") for glob in globs if glob.strip("./!")]

    @cached_property
    def members(self) -> list[Package]:
        """Each after those that it depends on."""
        try:
            is_member = GitIgnoreSpec.from_lines(f"{glob}/package.json" for glob in self.globs).match_file
        except ValueError:
            return []
        paths = filter(is_member, self.files.matching(r".+/package\.json"))
        waiting = [Package(dirname(path), self.files.manifest(path)) for path in paths]
        ordered: list[Package] = []
        while waiting:
            names = {package.name for package in waiting}
            ready = [each for each in waiting if not (names - {each.name}).intersection(each.dependencies)]
            ordered += ready or waiting[:1]
            waiting = [package for package in waiting if package not in (ready or waiting[:1])]
        return ordered

    @property
    def tested_members(self) -> list[Package]:
        return [member for member in self.members if not SHOWCASE.search(member.folder)]

    @property
    def packages(self) -> list[Package]:
        return [self.root, *self.members]

    def package_at(self, folder: str) -> Package | None:
        path = normpath(join(folder, "package.json"))
        return Package(dirname(path), self.files.manifest(path)) if path in self.files else None

    def owner(self, path: str) -> Package:
        inside = [member for member in self.members if path.startswith(f"{member.folder}/")]
        return max(inside, key=lambda member: len(member.folder), default=self.root)

    def may_unfold(self) -> bool:
        """Scripts that each call several others could multiply without end."""
        self._unfolded += 1
        return self._unfolded <= MAX_SCRIPTS

    def nyc_loads_modules(self, package: Package, options: str) -> bool:
        configs = self.files.matching(rf"({re.escape(package.folder)}/)?(\.nycrc(\.\w+)?|nyc\.config\.\w+)")
        texts = [options, *package.manifest["nyc"].names, *map(self.files.text, configs)]
        return any(re.search(r"\brequire\b| -i ", text) for text in texts)
