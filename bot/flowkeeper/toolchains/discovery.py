"""Finds every project of a repository: each language's, at the root and in subfolders."""

import re
from dataclasses import dataclass, field
from posixpath import split

from pathspec import GitIgnoreSpec

from flowkeeper.toolchains.projects.project import Files, Language, Project
from flowkeeper.toolchains.projects.registry import LANGUAGES
from flowkeeper.toolchains.runners.registry import has_results

MAX_FOLDERS = 60
# Commands take a folder's name unquoted.
PLAIN_FOLDER = re.compile(r"\w[\w.-]*(/\w[\w.-]*){0,3}", re.ASCII)
# Code that is shown, copied or fed to tests. Under src/, a name such as `example` is only a package's.
ASIDE = re.compile(
    r"(?i)(?:(?!src/)[^/]+/)*?([\w-]*[_-])?(examples?|samples?|demos?|docs?(_src)?|documentation|website|playgrounds?"
    r"|tutorials?|bench(es|marks?)?|fuzz|deps|extern(al)?|3rd_?party|third-?party|_?vendor(ed)?|\.[^/]+)/"
    r"|(?:[^/]+/)*?(_*(test)?fixtures?_*|test[_-]?data|resources|templates?|[^/]*\{\{[^/]*)/"
)
IN_TESTS = re.compile(r"(?i)(^|/)(_*tests?_*|testing|specs?|e2e|[\w-]+[_-]tests?)/")


@dataclass(frozen=True)
class Found:
    """Known by its language and its folder."""

    language: Language
    project: Project = field(compare=False)
    # Empty for the root.
    folder: str
    files: Files = field(compare=False)
    # How many files hold tests, outside examples and fixtures.
    weight: int = field(compare=False)


def discover(files: Files) -> list[Found]:
    """The main one comes first."""
    found = [each for language in LANGUAGES for each in _of_language(language, files)]
    return sorted(found, key=lambda each: (-_standing(each), bool(each.folder), -each.project.weight))


def at_root(files: Files) -> list[Found]:
    """For a command of the user's that runs at the root, where it may test any subfolder."""
    found = [each for language in LANGUAGES if (each := _find(language, "", files))]
    return sorted(found, key=lambda each: -each.project.weight)


def _standing(found: Found) -> float:
    """The main project is rather the one at the root, and rather not browser tests behind a script."""
    is_declared_at_root = not found.folder and found.files.matching(found.language.manifests)
    is_opaque = found.folder and not has_results(found.project.test or "")
    return found.weight * (2 if is_declared_at_root else 0.1 if is_opaque else 1)


def _of_language(language: Language, files: Files) -> list[Found]:
    manifests = files.matching(rf".*/({language.manifests})")
    folders = {split(path)[0] for path in manifests if not ASIDE.match(path) and not IN_TESTS.search(path)}
    outermost_first = sorted(
        filter(PLAIN_FOLDER.fullmatch, folders), key=lambda path: (path.count("/"), path)
    )
    found: list[Found] = []
    for folder in ["", *outermost_first]:
        is_new = len(found) < MAX_FOLDERS and not any(_is_member(folder, outer) for outer in found)
        if is_new and (each := _find(language, folder, files.within(folder))):
            found.append(each)
    return [own for each in found if (own := _without_inner(each, found))]


def _find(language: Language, folder: str, files: Files) -> Found | None:
    project = language.find(files)
    if project is None:
        return None
    own = files.without(ASIDE)
    proper = project if own is files or not project.weight else language.find(own)
    return Found(language, project, folder, files, proper.weight if proper and project.test else 0)


def _is_member(folder: str, outer: Found) -> bool:
    inside = _inside(folder, outer.folder)
    members = [f"!/{glob[1:]}" if glob[0] == "!" else f"/{glob}" for glob in outer.project.members if glob]
    return bool(inside) and GitIgnoreSpec.from_lines(members).match_file(f"{inside}/")


def _without_inner(outer: Found, found: list[Found]) -> Found | None:
    """The tests of a project within it are not its own."""
    inner = [inside for each in found if each.weight and (inside := _inside(each.folder, outer.folder))]
    return _find(outer.language, outer.folder, outer.files.apart_from(inner)) if inner else outer


def _inside(folder: str, outer: str) -> str:
    prefix = f"{outer}/" if outer else ""
    return folder.removeprefix(prefix) if folder.startswith(prefix) else ""
