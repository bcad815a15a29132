"""The checkout that the command is run in, if there is one."""

from collections.abc import Iterator
from pathlib import Path

from flowkeeper.cli.checks.context import Context, Diagnosis
from flowkeeper.cli.checks.image import check_image
from flowkeeper.cli.checks.service_images import check_service_images
from flowkeeper.cli.definitions import checkout_definitions
from flowkeeper.definitions.catalog import load_catalog
from flowkeeper.definitions.config import RepoConfig
from flowkeeper.definitions.errors import DefinitionError
from flowkeeper.engine.projects import commands_for
from flowkeeper.engine.toolchain import Linter, Suite, Toolchain, without_comment
from flowkeeper.git.checkout import ask, git
from flowkeeper.git.objects import split_records
from flowkeeper.sandbox.probe import SandboxStatus
from flowkeeper.toolchains.commands import shown
from flowkeeper.toolchains.detect import detect
from flowkeeper.toolchains.test_runners.known import result_warnings


def definitions(context: Context) -> Iterator[Diagnosis]:
    if not (context.has_git and (found := ask(Path(), "rev-parse", "--show-toplevel"))):
        return
    root = Path(found)
    try:
        files = checkout_definitions(root)
        catalog = load_catalog(files)
        warnings = [warning for path in files for warning in catalog.check_own(path)[1]]
    except DefinitionError as error:
        yield Diagnosis("FAIL", "flows", str(error))
        return
    yield Diagnosis("ok", "flows", ", ".join(catalog.flow_names))
    yield from (Diagnosis("note", "flows", warning) for warning in warnings)
    yield from _commands(root, catalog.config, context)


def _commands(root: Path, config: RepoConfig, context: Context) -> Iterator[Diagnosis]:
    def read(path: str) -> bytes:
        return (root / path).read_bytes() if (root / path).is_file() else b""

    paths = split_records(git(root, "ls-files", "-z").stdout)
    toolchain = detect(paths, read, config)
    sandbox = yield from check_image(root, config, toolchain, context)
    yield from check_service_images(root, config, context)
    for project in toolchain.projects:
        own = commands_for(toolchain, [project.path])
        yield from _diagnoses(own.model_copy(update={"detected": project.path}), sandbox)
    if not toolchain.projects:
        yield from _diagnoses(toolchain, sandbox)
    if toolchain.linters:
        yield Diagnosis("ok", "linters", "\n".join(map(_of_linter, toolchain.linters)))


def _of_linter(linter: Linter) -> str:
    condition = ", if the whole base is formatted with it" if linter.is_guess else ""
    return linter.name if linter.is_hook else f"{linter.name}{condition}: {linter.check or linter.fix}"


def _diagnoses(toolchain: Toolchain, sandbox: SandboxStatus) -> Iterator[Diagnosis]:
    if toolchain.test:
        commands = [*_asked_versions(toolchain), *_listed(toolchain)]
        yield Diagnosis("ok", "project", "\n".join([toolchain.detected or "as configured", *commands]))
    else:
        yield Diagnosis("note", "project", "No tests were detected. Set `test` in .github/flowkeeper.yml.")
    yield from (Diagnosis("note", "project", warning) for warning in result_warnings(toolchain))
    for suite in toolchain.suites:
        yield _of_suite(suite, sandbox)
    missing = [name for name in toolchain.needs if sandbox.works and name not in sandbox.programs]
    if missing:
        remedy = "Install what is missing, or add the folder that holds its bin/ to FLOWKEEPER_SANDBOX_PATHS."
        yield Diagnosis(
            "FAIL", "toolchain", f"The sandbox has no {', '.join(dict.fromkeys(missing))}. {remedy}"
        )


def _asked_versions(toolchain: Toolchain) -> list[str]:
    asked = (
        f"{each.tool}: {each.request.text}, from {each.request.file}"
        for each in toolchain.runtimes
        if each.request and each.request.file
    )
    return list(dict.fromkeys(asked))


def _of_suite(suite: Suite, sandbox: SandboxStatus) -> Diagnosis:
    missing = [name for name in dict.fromkeys(suite.needs) if sandbox.works and name not in sandbox.programs]
    if missing or not suite.test:
        why = f"the sandbox has no {', '.join(missing)}" if suite.test else "there are too many projects"
        return Diagnosis("note", "project", f"{suite.name} will not be tested, because {why}.")
    return Diagnosis("ok", "project", "\n".join([suite.name, *_listed(suite)]))


def _listed(commands: Toolchain | Suite) -> list[str]:
    return [
        *(f"setup: {shown(command)}" for command in commands.setup),
        *(f"build: {command}" for command in commands.build),
        f"test: {without_comment(commands.test or '')}",
    ]
