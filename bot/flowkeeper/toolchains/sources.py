"""Tells by its name whether a file is source, only describes or packages it, or is left over from work."""

import re
from posixpath import basename

from pathspec import GitIgnoreSpec

from flowkeeper.toolchains.syntax.parsing import language_of

_MANIFESTS = GitIgnoreSpec.from_lines([
    "pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "noxfile.py", "*requirements*.txt",
    "requirements/*.txt", "*requirements*.in", "Pipfile", "MANIFEST.in", "package.json", "*-lock.json",
    "*-lock.yaml", "*.lock", "npm-shrinkwrap.json", "pnpm-workspace.yaml", "go.mod", "go.sum", "go.work",
    "go.work.sum", "Cargo.toml", "pom.xml", "*.gradle", "*.gradle.kts", "gradle.properties", "/gradle/",
    "CMakeLists.txt",
])  # fmt: skip
_ALSO_FOR_SETUP = GitIgnoreSpec.from_lines([
    "Makefile", "GNUmakefile", "makefile", "justfile", "Justfile", "Taskfile.y*ml", "Rakefile", "Gemfile",
    "*.gemspec", "composer.json", "mix.exs", "*.csproj", "*.cabal", "meson.build", "configure.ac", "cpanfile",
    "Makefile.PL", "Build.PL", "build.xml", "build.sbt", "pubspec.yaml", "deno.json*", "environment.y*ml",
    "pytest.ini", ".python-version", ".nvmrc", ".node-version", ".go-version", ".tool-versions",
    "rust-toolchain*", "devcontainer.json", ".devcontainer.json",
])  # fmt: skip
_BESIDE_THE_CODE = GitIgnoreSpec.from_lines([
    ".*", "/examples/", "benches/", "/bench/", "/bench[_-]*/", "/benchmark*/",
    # In Go, any folder is a package.
    "/doc/", "/docs/", "!/doc/**/*.go", "!/docs/**/*.go",
])  # fmt: skip
# A package may have one of these names too.
_RELEASE_NOTES = GitIgnoreSpec.from_lines(["releasenotes/", "/changelog*/", "/src/changes/"])
_OTHER_CODE = re.compile(
    r".*\.(vue|svelte|astro|coffee|rb|php|sh|bash|pl|lua|cs|swift|scala|groovy|exs?|dart)"
)
_PROSE = re.compile(
    r"[^/]*\.(md|rst|adoc)|(.*/)?(docs?|release-notes|changelog(\.d)?|changes|newsfragments|news|src/site)/.*"
    r"\.(md|rst|adoc|txt|apt|png|svg|bugfix|feature|misc|doc|removal)"
    r"|.*/(?-i:AGENTS|CLAUDE)\.md|(?!(.*/)?(bin|libexec)/[^.]*$)"
    r"(.*/)?(readme|licen[cs]e|notice|copying|authors|contribut(ing|ors)|codeowners|credits|change.?log"
    r"|changes|history|version|news|release[\w-]*)(-[\w-]+)?(\.(md|rst|adoc|txt))?",
    re.IGNORECASE,
)

_CHANGELOG = re.compile(
    r"(.*/)?(change[_-]?log|changes|history|news|release[_-]?notes|releases)(\.(md|markdown|rst|adoc|txt))?"
    r"|src/changes/changes\.xml",
    re.IGNORECASE,
)
# As towncrier, scriv, reno, changie, changesets and beachball keep them. `news/` may also be a package.
_FRAGMENT = re.compile(
    r"(.*/)?(\.changeset|\.changes|\.?changelogs?|\.?changelog\.d|changes\.d|news\.d|news.?fragments"
    r"|upcoming.changes|release.?notes|changes/unreleased)/(.*/)?[^/]*\.(md|rst|adoc|txt|ya?ml)"
    r"|(.*/)?(changes|news)/([^/]*\.(md|rst|adoc)|[\d+][^/]*\.txt)"
    r"|(.*/)?(changes|news|changelog|changelog\.d|news.?fragments)/[^/]*\.(bug(fix)?|fix(ed)?|feat(ure)?|misc|docs?"
    r"|remov(al|ed)|add(ed)?|changed?|deprecat(ed|ion)|security|breaking|trivial|improvement|enhancement|internal)"
    r"(\.\d+)?|change/[^/]*-[0-9a-f-]{36}\.json",
    re.IGNORECASE,
)
_LEFT_BY_A_TOOL = re.compile(
    r".*(\.(orig|rej|bak|backup|old|tmp|temp|sw[op]|pyc|pid|stackdump)|~)|(.*/)?(nohup\.out|a\.out|\.DS_Store"
    r"|\.coverage|core\.\d+|(npm-debug|yarn-error)\.log|(__pycache__|\.(pytest|mypy|ruff)_cache|\.nyc_output)/.*)"
)
_SCRATCH_NAME = re.compile(
    r"(.*/)?\.?_*(scratch|tmp|repro(duce|duction)?|untitled)([\d_./-].*)?|.*\.(log|out|prof)"
    r"|.*[ _.-](backup|bak|old|orig|copy)\d*\.\w+",
    re.IGNORECASE,
)
# Ordinary names for a module, but not for a new file at the root.
_SCRATCH_AT_ROOT = re.compile(
    r"_*(temp|debug|dbg|try|check|verify|probe|poc|demo|quick|play|bug|issue|fix|foo|bar|out|output|results?"
    r"|notes?|todo|plan|analysis|[a-z])([\d_.-][^/]*)?|[^/]*(summary|report)\.\w+|[^/]*\.(patch|diff)",
    re.IGNORECASE,
)


def is_changelog(path: str) -> bool:
    return bool(_CHANGELOG.fullmatch(path))


def is_changelog_fragment(path: str) -> bool:
    return bool(_FRAGMENT.fullmatch(path))


def is_code(path: str) -> bool:
    return bool(language_of(path) or _OTHER_CODE.fullmatch(path))


def is_manifest(path: str) -> bool:
    return _MANIFESTS.match_file(path)


def read_by_setup(path: str) -> bool:
    """Also in ecosystems that detection doesn't know."""
    return is_manifest(path) or _ALSO_FOR_SETUP.match_file(path)


def is_source(path: str) -> bool:
    """Templates and data count, since a program reads them."""
    is_prose = _PROSE.fullmatch(path) or is_changelog_fragment(path)
    is_note = _RELEASE_NOTES.match_file(path) and not is_code(path)
    return not (is_manifest(path) or _BESIDE_THE_CODE.match_file(path) or is_prose or is_note)


def is_scratch(path: str, is_test: bool, root_has_tests: bool) -> bool:
    """Whether a new file was made only for the work, and is no part of the change."""
    if is_test:
        is_stray = "/" not in path and not root_has_tests and basename(path) != "conftest.py"
        # A fixture may have any name.
        return is_stray or bool(_LEFT_BY_A_TOOL.fullmatch(path) and not re.search("fixture|data", path))
    shapes = _LEFT_BY_A_TOOL, _SCRATCH_NAME, _SCRATCH_AT_ROOT
    return not is_changelog_fragment(path) and any(shape.fullmatch(path) for shape in shapes)
