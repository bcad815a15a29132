"""Which tools a project's commands use, in which folders."""

import re
from posixpath import basename, join, normpath

from flowkeeper.definitions.config import RepoConfig, ToolName
from flowkeeper.engine.runtimes import Runtime
from flowkeeper.engine.toolchain import Toolchain
from flowkeeper.toolchains.commands import folder_of, names_program
from flowkeeper.toolchains.projects import go, node, python, rust
from flowkeeper.toolchains.projects.project import Files
from flowkeeper.toolchains.versions.requests import MANIFESTS, PINS, configured, python_hint, request_for

# The programs by which a command shows that it uses the tool, and the files that it would use it on.
SIGNS: dict[ToolName, tuple[str, str]] = {
    "python": (python.LANGUAGE.programs, r".*\.py|(.*/)?pyproject\.toml"),
    "node": (node.LANGUAGE.programs, r".*\.[cm]?[jt]sx?|(.*/)?package\.json"),
    "go": (go.LANGUAGE.programs, r".*\.go|(.*/)?go\.mod"),
    "rust": (f"{rust.LANGUAGE.programs}|rustc|rustup", r".*\.rs|(.*/)?Cargo\.toml"),
}
# Such a command has made its own choice.
NAMES_ITS_OWN = re.compile(r"/|python3\.\d+ ")


def with_runtimes(toolchain: Toolchain, files: Files, config: RepoConfig, home: str = ".") -> Toolchain:
    """`files` are the whole repository's, and `home` is the folder that the commands start in."""
    runtimes = []
    for (tool, folder), is_needed in _uses(toolchain, files, home).items():
        own = config.versions.get(tool)
        request = configured(tool, own) if own else request_for(files, tool, folder)
        if tool == "python" and not request:
            request = python_hint(files.within(folder)) or python_hint(files)
        runtimes.append(Runtime(tool=tool, folder=folder, request=request, is_needed=is_needed))
    projects = [
        each.model_copy(update={"toolchain": with_runtimes(each.toolchain, files, config, each.path)})
        for each in toolchain.projects
    ]
    return toolchain.model_copy(update={"runtimes": runtimes, "projects": projects})


def _uses(toolchain: Toolchain, files: Files, home: str) -> dict[tuple[ToolName, str], bool]:
    """For each tool and folder, whether the main project's commands depend on it."""
    main = [*toolchain.setup, *toolchain.build, *filter(None, [toolchain.test])]
    main = [command for command in main if not NAMES_ITS_OWN.match(command)]
    others = [command for suite in toolchain.suites for command in [*suite.setup, suite.test or ""]]
    others += [*toolchain.format, *toolchain.checks]
    present = [tool for tool, (_, pattern) in SIGNS.items() if files.matching(pattern)]
    uses: dict[tuple[ToolName, str], bool] = {}
    for command in [*main, *others]:
        folder = _folder(home, command)
        for tool in present:
            if names_program(command, SIGNS[tool][0]):
                uses.setdefault((tool, folder), command in main)
    for folder in dict.fromkeys(_folder(home, command) for command in main):
        # A script or a recipe hides what it runs.
        is_hidden = not any(is_needed and at == folder for (_, at), is_needed in uses.items())
        for tool in present:
            request = request_for(files, tool, folder)
            is_pinned = request is not None and basename(request.file) in PINS[tool]
            has_manifest = any(join(folder, name) in files for name in MANIFESTS[tool])
            if is_hidden and (is_pinned or has_manifest):
                uses[tool, folder] = True
            elif is_pinned and (has_manifest or tool == "rust"):
                # A package's build may use it. An extension's crate is often in a folder of its own.
                uses.setdefault((tool, folder), False)
    return uses


def _folder(home: str, command: str) -> str:
    folder = normpath(join(home, folder_of(command)))
    return "" if folder.partition("/")[0] in ("", ".", "..") else folder
