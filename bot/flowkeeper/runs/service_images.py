"""Turns the images among a repository's `services` into those of a run."""

from collections.abc import Callable
from functools import cache

from flowkeeper.definitions.config import RepoConfig
from flowkeeper.definitions.services import ServiceConfig
from flowkeeper.engine.toolchain import Image, ServiceImage, Toolchain


def with_service_images(toolchain: Toolchain, config: RepoConfig, pin: Callable[[str], Image]) -> Toolchain:
    pin = cache(pin)

    def filled(own: Toolchain, entries: list[str | ServiceConfig]) -> Toolchain:
        images = [_service(each, pin(each.image)) for each in entries if isinstance(each, ServiceConfig)]
        return own.model_copy(update={"service_images": images})

    listed = {project.path: project.services for project in config.projects}
    projects = [
        each.model_copy(update={"toolchain": filled(each.toolchain, listed[each.path])})
        for each in toolchain.projects
    ]
    return filled(toolchain, config.services).model_copy(update={"projects": projects})


def _service(given: ServiceConfig, image: Image) -> ServiceImage:
    check, check_seconds, ready_seconds = given.health
    return ServiceImage(
        image=image,
        name=given.name,
        env=given.env,
        entrypoint=given.program,
        command=given.command,
        ports=given.published,
        check=check,
        check_seconds=check_seconds,
        ready_seconds=ready_seconds,
    )
