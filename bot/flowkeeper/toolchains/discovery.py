"""Finds every project of a repository: each language's, at the root and in subfolders."""

import re
from dataclasses import dataclass, field, replace
from posixpath import dirname, join

from pathspec import GitIgnoreSpec

from flowkeeper.engine.toolchain import Suite
from flowkeeper.toolchains.commands import in_folder
from flowkeeper.toolchains.projects.known import DEFAULT_TEST_PATHS, LANGUAGES
from flowkeeper.toolchains.projects.project import Files, Language, Project
from flowkeeper.toolchains.test_runners.known import has_results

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


def project_folders(files: Files, manifests: str) -> list[str]:
    """The subfolders with a file whose name matches, the outermost first."""
    paths = files.matching(rf".*/({manifests})")
    folders = {dirname(path) for path in paths if not ASIDE.match(path) and not IN_TESTS.search(path)}
    return sorted(filter(PLAIN_FOLDER.fullmatch, folders), key=lambda path: (path.count("/"), path))


def _of_language(language: Language, files: Files) -> list[Found]:
    found: list[Found] = []
    for folder in ["", *project_folders(files, language.manifests)]:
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


def from_root(found: Found) -> Project:
    """With its commands and globs as they are run and matched from the repository's root."""
    project, folder = found.project, found.folder
    if not folder:
        return project
    anchored = [glob for glob in DEFAULT_TEST_PATHS if glob.startswith("/")]
    return replace(
        project,
        stack=f"{project.stack} in {folder}",
        setup=[in_folder(folder, command) for command in project.setup],
        build=[in_folder(folder, command) for command in project.build],
        test=project.test and in_folder(folder, project.test),
        setup_inputs=project.setup_inputs and globs_from_root(folder, project.setup_inputs),
        test_paths=globs_from_root(folder, anchored + project.test_paths),
    )


def suites_of(found: Found, *, is_main: bool) -> list[Suite]:
    """The main project's own command and its setup are the toolchain's."""
    project = from_root(found)
    language = found.project.stack.partition(",")[0]
    name = f"{language} in {found.folder}" if found.folder else language
    own = Suite(name=name, test=project.test, build=project.build)
    if not is_main:
        keys = "setup", "setup_inputs", "env", "needs"
        own = own.model_copy(update={key: getattr(project, key) for key in keys})
    parts = [
        own.model_copy(update={"name": f"{name} ({part})", "test": in_folder(found.folder, command)})
        for part, command in project.parts.items()
    ]
    return parts if is_main else [own, *parts]


def globs_from_root(folder: str, globs: list[str]) -> list[str]:
    def moved(glob: str) -> str:
        is_anchored = "/" in glob.rstrip("/")
        return join("/", folder, "" if is_anchored else "**", glob.lstrip("/"))

    if folder in ("", "."):
        return globs
    return [f"!{moved(glob[1:])}" if glob.startswith("!") else moved(glob) for glob in globs]
