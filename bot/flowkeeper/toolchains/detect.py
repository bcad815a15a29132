"""Fills the gaps in a repository's configuration from its files."""

import re
from collections.abc import Callable, Collection

from flowkeeper.definitions.config import RepoConfig
from flowkeeper.definitions.projects import ProjectConfig
from flowkeeper.engine.protocol import Subproject, Toolchain
from flowkeeper.toolchains.projects import make
from flowkeeper.toolchains.projects.project import Files, Language, Project, Target
from flowkeeper.toolchains.projects.registry import DEFAULT_TEST_PATHS, LANGUAGES
from flowkeeper.toolchains.tools import tools_for


def detect(paths: Collection[str], read: Callable[[str], bytes], config: RepoConfig) -> Toolchain:
    files = Files(paths, read)
    commands = _of_monorepo(paths, read, config) if config.projects else _commands(files, config)
    return commands.model_copy(update={"tools": tools_for(files, config)})


def _of_monorepo(paths: Collection[str], read: Callable[[str], bytes], config: RepoConfig) -> Toolchain:
    def subproject(listed: ProjectConfig) -> Subproject:
        folder = "" if listed.path == "." else f"{listed.path}/"
        inside = [path.removeprefix(folder) for path in paths if path.startswith(folder)]
        own = RepoConfig(**listed.model_dump(exclude={"path", "build", "uses"}))
        found = _commands(Files(inside, lambda path: read(folder + path)), own)
        toolchain = found.model_copy(update={"build": listed.build or found.build})
        return Subproject(path=listed.path, uses=listed.uses, toolchain=toolchain)

    # Nothing is detected for the root, unless that is listed as a project.
    shared = _fill(Files([], read), config)
    return shared.model_copy(update={"projects": list(map(subproject, config.projects))})


def _commands(files: Files, config: RepoConfig) -> Toolchain:
    # Commands written as they were detected keep what detection knows, such as the files that setup reads.
    may_be_detected = config.setup or (config.setup is None and config.test)
    for test in dict.fromkeys([None, config.test]) if may_be_detected else ():
        found = _fill(files, config.model_copy(update={"setup": None, "test": test}))
        if config.setup in (None, found.setup) and config.test in (None, found.test):
            return found
    return _fill(files, config)


def _fill(files: Files, config: RepoConfig) -> Toolchain:
    projects: list[Project] = []
    test, runner = config.test, ""
    if config.test is None or config.setup is None:
        projects, test, runner = _choose(files, config)
    needs = ["make"] if runner == "make" else []
    detected = [project.stack for project in projects] + ([runner] if runner else [])
    env = {name: value for project in projects for name, value in project.env.items()}
    # A configured setup may install the programs itself.
    if not config.setup:
        needs += [program for project in projects for program in project.needs]
    setup = [command for project in projects for command in project.setup]
    return Toolchain(
        setup=setup if config.setup is None else config.setup,
        build=[step for project in projects if project.test == test for step in project.build],
        test=test,
        format=config.format,
        checks=config.checks,
        services=config.services,
        env=env | config.env,
        hosts=config.hosts,
        test_paths=config.test_paths
        or DEFAULT_TEST_PATHS + [glob for each in projects for glob in each.test_paths],
        detected=", ".join(detected),
        needs=needs,
        setup_inputs=_setup_inputs(projects) if config.setup is None else None,
    )


def _choose(files: Files, config: RepoConfig) -> tuple[list[Project], str | None, str]:
    """The projects to set up, the test command, and the name of its runner where that was detected."""
    found = {language: project for language in LANGUAGES if (project := language.find(files))}
    target = make.find(files)
    best = max((project for project in found.values() if project.test), key=lambda p: p.weight, default=None)
    others = [*config.checks, *config.format]

    def used_by(*commands: str) -> list[Project]:
        text = "\n".join(commands)
        return [p for each, p in found.items() if re.search(rf"(?<![\w.-])({each.programs})(?![\w.-])", text)]

    if config.test is not None:
        recipe = target.recipe if target and re.search(r"\bmake\b", config.test) else ""
        projects = used_by(config.test, recipe) or ([best] if best and best.weight else [])
        test, runner = config.test, ""
    elif target and _prefers_make(files, found, best, target):
        projects, test, runner = used_by(target.recipe), target.command, "make"
    elif best:
        projects, test, runner = [best], best.test or "", best.runner
    else:
        return used_by(*others), None, ""
    return projects + [project for project in used_by(*others) if project not in projects], test, runner


def _prefers_make(files: Files, found: dict[Language, Project], best: Project | None, target: Target) -> bool:
    """A language's own runner can be narrowed and always reports each test, so it comes first."""
    if best is None or not best.weight:
        return True
    prefers = next(language.prefers_make for language, project in found.items() if project is best)
    return bool(prefers and prefers(files, best, target))


def _setup_inputs(projects: list[Project]) -> list[str] | None:
    if any(project.setup_inputs is None for project in projects):
        return None
    return [glob for project in projects for glob in project.setup_inputs or []]
