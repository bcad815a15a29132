"""The container image of the checkout that the command is run in."""

from collections.abc import Generator
from dataclasses import replace
from pathlib import Path

from flowkeeper.cli.checks.context import Context, Diagnosis
from flowkeeper.definitions.config import RepoConfig
from flowkeeper.definitions.devcontainer import in_folder
from flowkeeper.definitions.images import devcontainer_not_used
from flowkeeper.engine.projects import commands_for
from flowkeeper.engine.spec import Subject
from flowkeeper.engine.toolchain import Image, Toolchain
from flowkeeper.runner.failure import EXPECTED, problem_of
from flowkeeper.runner.images.cache import ImageCache
from flowkeeper.runner.images.root import launcher_in
from flowkeeper.runs.images import root_image
from flowkeeper.sandbox.folders import temporary
from flowkeeper.sandbox.launch import Launcher
from flowkeeper.sandbox.probe import SandboxStatus, programs_of
from flowkeeper.sandbox.watch import Watch
from flowkeeper.settings import Settings
from flowkeeper.toolchains.readiness import lacking_in_image


def check_image(
    root: Path, config: RepoConfig, toolchain: Toolchain, context: Context
) -> Generator[Diagnosis, None, SandboxStatus]:
    """Gives the sandbox that the project's commands would get."""
    settings, sandbox, image = context.settings, context.sandbox, None
    if not sandbox.works:
        return sandbox
    subject = Subject(kind="checkout", repository=str(root), title="")
    needed = commands_for(toolchain, [project.path for project in toolchain.projects]).needs
    try:
        image, warnings = root_image(settings, config, subject, in_folder(root))
        yield from (Diagnosis("note", "image", warning) for warning in warnings)
        if image is None:
            return sandbox
        # Before the pull, which may take minutes.
        yield Diagnosis("ok", "image", ", from ".join(filter(None, [image.pinned, image.devcontainer])))
        programs = _programs(settings, image, needed)
    except EXPECTED as error:
        why = problem_of(error, "pulling the image", settings.stage_seconds).message
    else:
        missing = [name for name in dict.fromkeys(needed) if name not in programs]
        if not missing:
            return replace(sandbox, programs=programs)
        why = lacking_in_image(image.name, ", ".join(missing))
    if image and image.devcontainer:
        yield Diagnosis("note", "image", devcontainer_not_used(image.devcontainer, why))
        return sandbox
    yield Diagnosis("FAIL", "image", why)
    return replace(sandbox, works=False)


def _programs(settings: Settings, image: Image, needed: list[str]) -> dict[str, str]:
    """The image stays in the cache, for the first run."""
    watch = Watch()
    watch.allow(settings.stage_seconds)
    with temporary(settings.data_dir) as folder, ImageCache(settings).use(image, folder, watch) as unpacked:
        return programs_of(launcher_in(Launcher(settings), image, unpacked, folder / "lent"), folder, needed)
