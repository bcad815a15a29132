"""Fills the gaps in a repository's configuration from its files."""

import re
from collections.abc import Callable, Collection
from functools import cache
from posixpath import normpath

from flowkeeper.definitions.config import ProjectConfig, RepoConfig
from flowkeeper.engine.projects import holds
from flowkeeper.engine.toolchain import Subproject, Suite, Toolchain
from flowkeeper.toolchains.commands import as_typed, folder_of, names_program
from flowkeeper.toolchains.discovery import (
    ASIDE,
    Found,
    at_root,
    discover,
    from_root,
    globs_from_root,
    suites_of,
)
from flowkeeper.toolchains.linters.detect import linters_for
from flowkeeper.toolchains.projects import make
from flowkeeper.toolchains.projects.known import DEFAULT_TEST_PATHS, LANGUAGES
from flowkeeper.toolchains.projects.project import Files, Project, Target
from flowkeeper.toolchains.tools import tools_for
from flowkeeper.toolchains.versions.runtimes import with_runtimes

MAX_OTHER_PROJECTS = 29


def detect(
    paths: Collection[str], read: Callable[[str], bytes], config: RepoConfig, *, with_linters: bool = True
) -> Toolchain:
    files = Files(paths, cache(read))
    commands = _of_monorepo(files, config) if config.projects else _commands(files, config)
    commands = with_runtimes(commands, files, config)
    linters = linters_for(files, config) if with_linters else []
    return commands.model_copy(update={"tools": tools_for(files, config), "linters": linters})


def _of_monorepo(files: Files, config: RepoConfig) -> Toolchain:
    def subproject(listed: ProjectConfig) -> Subproject:
        folder = "" if listed.path == "." else listed.path
        inner = [each.path for each in config.projects if each != listed and holds(listed.path, each.path)]
        own = RepoConfig(**listed.model_dump(exclude={"path", "build", "uses"}))
        found = _commands(files.apart_from(inner).within(folder), own)
        toolchain = found.model_copy(update={"build": listed.build or found.build})
        return Subproject(path=listed.path, uses=listed.uses, toolchain=toolchain)

    # Nothing is detected for the root, unless that is listed as a project.
    shared = _fill(Files([], lambda path: b""), [], config)
    projects = list(map(subproject, config.projects))
    test_paths = config.test_paths or shared.test_paths + [
        glob
        for each in projects
        for glob in globs_from_root(each.path, each.toolchain.test_paths[len(DEFAULT_TEST_PATHS) :])
    ]
    return shared.model_copy(update={"projects": projects, "test_paths": test_paths})


def _commands(files: Files, config: RepoConfig) -> Toolchain:
    # Commands written as they were detected keep what detection knows, such as the files that setup reads.
    may_be_detected = config.setup or (config.setup is None and config.test)
    found = discover(files) if may_be_detected or config.test is None else []
    for test in dict.fromkeys([None, config.test]) if may_be_detected else ():
        filled = _fill(files, found, config.model_copy(update={"setup": None, "test": test}))
        typed = list(map(as_typed, filled.setup))
        if config.setup in (None, typed) and config.test in (test, filled.test):
            return filled
    return _fill(files, found, config)


def _fill(files: Files, found: list[Found], config: RepoConfig) -> Toolchain:
    chosen: list[Found] = []
    tested, runner, others = None, "", list[Found]()
    test, build, needs = config.test, list[str](), list[str]()
    if test is None:
        target = make.find(files)
        best = next((each for each in found if each.project.test), None)
        if target and (best is None or _prefers_make(best, target) or _is_built_by_make(files, found)):
            chosen, test, runner = _used_by(at_root(files), target.recipe), target.command, "make"
            needs.append("make")
            others = [each for each in found if each.weight and not _prefers_make(each, target)]
        elif best:
            chosen, tested, others = [best], from_root(best), [each for each in found if each.weight]
            test, runner, build = tested.test, tested.runner, tested.build
    else:
        chosen = _for_command(files, found, test) if config.setup is None else []
        for language in LANGUAGES:
            test, steps = language.explain(files, test) if language.explain else (test, [])
            # A configured setup does its own building.
            build += steps if chosen else []
    others = [each for each in others if each not in chosen]
    if config.test is None or config.setup is None:
        for command in [*config.checks, *config.format]:
            chosen += [
                each for each in _used_by(_around(files, found, command), command) if each not in chosen
            ]
    projects = list(map(from_root, chosen))
    # A configured setup may install the programs itself.
    if not config.setup:
        needs += [program for project in projects for program in project.needs]
    setup = [command for project in projects for command in project.setup]
    detected = ", ".join([project.stack for project in projects] + ([runner] if runner else []))
    own_paths = [glob for each in [*chosen, *others] for glob in from_root(each).test_paths]
    return Toolchain(
        setup=setup if config.setup is None else config.setup,
        build=build,
        test=test,
        suites=(suites_of(chosen[0], is_main=True) if tested else []) + _suites(others, chosen, config),
        format=config.format,
        checks=config.checks,
        services=[each for each in config.services if isinstance(each, str)],
        env={name: value for project in projects for name, value in project.env.items()} | config.env,
        hosts=config.hosts,
        test_paths=config.test_paths or DEFAULT_TEST_PATHS + own_paths,
        detected="; ".join([detected, *(_name(each) for each in others[:MAX_OTHER_PROJECTS])]),
        needs=needs,
        setup_inputs=_setup_inputs(projects) if config.setup is None else None,
    )


def _name(found: Found) -> str:
    return f"{from_root(found).stack}, {found.project.runner}"


def _suites(others: list[Found], chosen: list[Found], config: RepoConfig) -> list[Suite]:
    suites: list[Suite] = []
    for place, each in enumerate(others):
        # The main project's variables are the whole sandbox's, and would mislead another of its language.
        blanked = {name: "" for main in chosen if main.language is each.language for name in main.project.env}
        for suite in suites_of(each, is_main=False):
            env = {name: value for name, value in (blanked | suite.env).items() if name not in config.env}
            changes: dict[str, object] = {"env": env}
            if any(suite.name == earlier.name for earlier in suites):
                changes["name"] = f"{suite.name} ({each.project.runner})"
            if each in chosen or config.setup == [] or place >= MAX_OTHER_PROJECTS:
                changes["setup"] = []
            if place >= MAX_OTHER_PROJECTS:
                changes["test"] = None
            suites.append(suite.model_copy(update=changes))
    return suites


def _used_by(found: list[Found], *commands: str) -> list[Found]:
    text = "\n".join(commands)
    return [each for each in found if names_program(text, each.language.programs)]


def _around(files: Files, found: list[Found], command: str) -> list[Found]:
    """The projects in the folder where a command runs."""
    entered = normpath(folder_of(command))
    folder = max((each.folder for each in found if holds(each.folder, entered)), key=len, default="")
    return [each for each in found if each.folder == folder] if folder else at_root(files)


def _for_command(files: Files, found: list[Found], command: str) -> list[Found]:
    """The projects to set up for a configured test command."""
    target = make.find(files) if re.search(r"\bmake\b", command) else None
    around = _around(files, found, command)
    with_tests = [each for each in around if each.project.test and each.project.weight]
    return _used_by(around, command, target.recipe if target else "") or with_tests[:1]


def _is_built_by_make(files: Files, found: list[Found]) -> bool:
    """Whether the projects in subfolders are only the bindings or tools of a C library."""
    folders = [each.folder for each in found if each.weight]
    return "" not in folders and bool(
        files.apart_from(folders).without(ASIDE).matching(r".*\.(c|cc|cpp|cxx)")
    )


def _prefers_make(found: Found, target: Target) -> bool:
    """A language's own runner can be narrowed and always reports each test, so it comes first."""
    if not found.project.weight:
        return True
    prefers = found.language.prefers_make
    return bool(not found.folder and prefers and prefers(found.files, found.project, target))


def _setup_inputs(projects: list[Project]) -> list[str] | None:
    if any(project.setup_inputs is None for project in projects):
        return None
    return [glob for project in projects for glob in project.setup_inputs or []]
