"""Where the test classes and methods of a JVM project are declared, since no report says."""

import re
import shlex
from collections import defaultdict
from dataclasses import dataclass, field
from posixpath import basename, commonprefix, splitext

from flowkeeper.sandbox.shell import Shell
from flowkeeper.toolchains.reports.results import MAX_REPORT_BYTES

TEST_SOURCE = re.compile(
    r"(?!(?:(?!src/test/)[^/]*/)*src/main/)(?:.*/)?(?:tests?|src/(?:it|test\w*|\w+Test))/.*\.(java|kt|groovy|scala)"
)
LIST = r"""find . -name .git -prune -o -type f \( -name '*.java' -o -name '*.kt' -o -name '*.groovy' \
-o -name '*.scala' \) -print"""
SEARCH = r"""tr '\n' '\0' | xargs -0 grep -anHE --null \
'^package |(^|[ ])(class|object|void|fun) |@[A-Za-z.]*Test' --"""
PACKAGE = re.compile(r"package +([\w.`]+)")
OUTER_CLASS = re.compile(r"((?:@?[\w.]+(?:\(.*\))? +)*)(?:class|object) +(\w+)")
INNER_CLASS = re.compile(r"\s+(?:@?\w+ +)*class +(\w+)")
# An annotation, JUnit 3's prefix, or the base class of a Spock or Kotest specification.
TEST = re.compile(r"@[\w.]*Test(Factory|Template)?\b|\bvoid test|(:|extends) *\w*Spec(ification)?\b")
METHOD = re.compile(r"\b(?:void|fun) +(?:`([^`]+)`|([\w$]+)) *\(")


@dataclass
class SourceFile:
    # From the folder of the build.
    path: str
    package: str = ""
    # Those at the top level that can be run.
    classes: list[str] = field(default_factory=list)
    is_abstract: bool = False
    has_tests: bool = False
    # Inner classes and methods, with their lines.
    declared: list[tuple[str, int]] = field(default_factory=list)

    @property
    def is_runnable(self) -> bool:
        return bool(self.classes) and self.has_tests and not self.is_abstract

    def qualified(self, name: str) -> str:
        return f"{self.package}.{name}".lstrip(".")

    def line_of(self, names: list[str]) -> int | None:
        """Of a method, which comes last, after the inner classes that hold it."""
        found = 0
        for wanted in names:
            found = next((line for name, line in self.declared if name == wanted and line >= found), 0)
        return found or None


class Sources:
    def __init__(self, shell: Shell, folder: str) -> None:
        def run(script: str, stdin: str = "") -> list[str]:
            command = f"cd ./{shlex.quote(folder)} && {script}"
            done = shell.own_tools.run(
                command, stdin=stdin.encode(), limit=MAX_REPORT_BYTES, split_errors=True
            )
            return done.output.split("\n")

        paths = sorted(filter(TEST_SOURCE.fullmatch, (path.removeprefix("./") for path in run(LIST))))
        self.by_path = {path: SourceFile(path) for path in paths}
        self._by_class: dict[str, list[SourceFile]] = defaultdict(list)
        for found in run(SEARCH, "\n".join(paths)):
            path, _, rest = found.partition("\0")
            line, _, text = rest.partition(":")
            if path in self.by_path and line.isdecimal():
                _note(self.by_path[path], int(line), text[:500])
        for source in self.by_path.values():
            for name in {*source.classes, splitext(basename(source.path))[0]}:
                self._by_class[source.qualified(name)].append(source)
        self.methods = {name for source in self.by_path.values() for name, _ in source.declared}

    def find(self, classname: str, near: str) -> SourceFile | None:
        """Modules may have classes of one name. `near` is a path in the module that is meant."""
        candidates = self._by_class.get(classname.partition("$")[0], [])
        return max(
            candidates,
            key=lambda source: (len(commonprefix([source.path, near])), -len(source.path)),
            default=None,
        )


def _note(source: SourceFile, line: int, text: str) -> None:
    source.has_tests |= bool(TEST.search(text))
    if package := PACKAGE.match(text):
        source.package = package[1].replace("`", "")
    elif outer := OUTER_CLASS.match(text):
        if "abstract" in outer[1].split():
            source.is_abstract = True
        else:
            source.classes.append(outer[2])
    elif inner := INNER_CLASS.match(text):
        source.declared.append((inner[1], line))
    source.declared += [(quoted or plain, line) for quoted, plain in METHOD.findall(text)]
