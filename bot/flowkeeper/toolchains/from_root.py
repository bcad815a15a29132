"""A project's commands and globs, as they are run and matched from the repository's root."""

from dataclasses import replace
from posixpath import join

from flowkeeper.engine.toolchain import Suite
from flowkeeper.toolchains.discovery import Found
from flowkeeper.toolchains.projects.project import Project
from flowkeeper.toolchains.projects.registry import DEFAULT_TEST_PATHS


def from_root(found: Found) -> Project:
    project, folder = found.project, found.folder
    if not folder:
        return project
    anchored = [glob for glob in DEFAULT_TEST_PATHS if glob.startswith("/")]
    return replace(
        project,
        stack=f"{project.stack} in {folder}",
        setup=[_in(folder, command) for command in project.setup],
        build=[_in(folder, command) for command in project.build],
        test=project.test and _in(folder, project.test),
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
        own.model_copy(update={"name": f"{name} ({part})", "test": _in(found.folder, command)})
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


def _in(folder: str, command: str) -> str:
    return f"cd {folder} && {command}" if folder else command
