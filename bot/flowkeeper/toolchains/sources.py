"""Which of the files that are not tests are source, and which only describe or package it."""

from pathspec import GitIgnoreSpec

from flowkeeper.toolchains.syntax.parsing import language_of

_MANIFESTS = GitIgnoreSpec.from_lines([
    "pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "noxfile.py", "*requirements*.txt",
    "requirements/*.txt", "*requirements*.in", "Pipfile", "MANIFEST.in", "package.json", "*-lock.json",
    "*-lock.yaml", "*.lock", "npm-shrinkwrap.json", "pnpm-workspace.yaml", "go.mod", "go.sum", "go.work",
    "go.work.sum", "Cargo.toml", "pom.xml", "*.gradle", "*.gradle.kts", "gradle.properties", "/gradle/",
    "CMakeLists.txt",
])  # fmt: skip
_BESIDE_THE_CODE = GitIgnoreSpec.from_lines([".*", "/doc/", "/docs/"])
_PROSE = GitIgnoreSpec.from_lines([
    "/*.md", "/*.rst", "/*.txt", "/*.adoc", "doc/", "docs/", "/site/", "/src/site/", "release-notes/",
    "readme*", "licen[cs]e*", "notice*", "copying*", "authors*", "contribut*", "codeowners", "credits*",
    "changelog*", "changes", "changes.*", "history.*", "news", "news.*", "newsfragments/", "release*.md",
])  # fmt: skip


def is_manifest(path: str) -> bool:
    return _MANIFESTS.match_file(path)


def is_source(path: str) -> bool:
    """Templates and data count, since a program reads them."""
    if is_manifest(path) or _BESIDE_THE_CODE.match_file(path):
        return False
    return language_of(path) is not None or not _PROSE.match_file(path.lower())
