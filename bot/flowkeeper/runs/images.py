"""Chooses a run's container images, and pins them before anything is spent."""

from functools import partial
from pathlib import Path

from flowkeeper.definitions.catalog import MAX_FILE_BYTES
from flowkeeper.definitions.config import RepoConfig
from flowkeeper.definitions.devcontainer import Read, Unusable, find_devcontainer, in_folder
from flowkeeper.definitions.images import NO_IMAGE, devcontainer_not_used
from flowkeeper.engine.spec import RunSpec, Subject
from flowkeeper.engine.toolchain import Image
from flowkeeper.git.repository import Repository
from flowkeeper.runner.images.errors import ImageError
from flowkeeper.runner.images.registry import pin
from flowkeeper.runs.refusals import CannotStart
from flowkeeper.runs.service_images import with_service_images
from flowkeeper.settings import Settings

# `prove` and `trial` start many runs in one command. They ask a registry once, and all get the same answer.
_local_answers: dict[tuple[str, str], Image | ImageError] = {}


def with_images(settings: Settings, repository: Repository, spec: RunSpec, default_head: str) -> RunSpec:
    """Raises CannotStart."""

    def on_default_branch(path: str) -> bytes | None:
        return repository.read(default_head, path, MAX_FILE_BYTES)

    subject = spec.subject
    read = in_folder(Path(subject.repository)) if subject.kind == "checkout" else on_default_branch
    try:
        image, warnings = root_image(settings, spec.config, subject, read)
        toolchain = with_service_images(
            spec.toolchain, spec.config, partial(pinned, settings, subject=subject)
        )
    except ImageError as error:
        raise CannotStart("no_image", error.problem.message) from None
    toolchain = toolchain.model_copy(update={"image": image})
    # Only the first few warnings are shown.
    return spec.model_copy(update={"toolchain": toolchain, "warnings": [*warnings, *spec.warnings]})


def root_image(
    settings: Settings, config: RepoConfig, subject: Subject, read: Read
) -> tuple[Image | None, list[str]]:
    """With the warnings. Raises ImageError, but not for a dev container, which was not written for us."""
    if config.image:
        return None if config.image == NO_IMAGE else pinned(settings, config.image, subject), []
    if not (settings.devcontainers and (found := find_devcontainer(read))):
        return None, []
    try:
        image = pinned(settings, found.image(), subject)
    except (Unusable, ImageError) as error:
        return None, [devcontainer_not_used(found.path, error.args[0])]
    return image.model_copy(update={"devcontainer": found.path}), []


def pinned(settings: Settings, name: str, subject: Subject) -> Image:
    """Raises ImageError."""
    if subject.kind != "checkout":
        return pin(settings, name, subject)
    key = subject.repository, name
    if key not in _local_answers:
        try:
            _local_answers[key] = pin(settings, name, subject)
        except ImageError as error:
            _local_answers[key] = error
    if isinstance(answer := _local_answers[key], ImageError):
        raise answer
    return answer
