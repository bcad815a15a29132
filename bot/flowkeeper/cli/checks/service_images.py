"""The images among the `services` of the checkout that the command is run in."""

from collections.abc import Iterator
from pathlib import Path

from flowkeeper.cli.checks.context import Context, Diagnosis
from flowkeeper.definitions.config import RepoConfig
from flowkeeper.definitions.services import ServiceConfig
from flowkeeper.engine.spec import Subject
from flowkeeper.runner.images.errors import ImageError
from flowkeeper.runs.images import pinned


def check_service_images(root: Path, config: RepoConfig, context: Context) -> Iterator[Diagnosis]:
    if not context.sandbox.works:
        return
    subject = Subject(kind="checkout", repository=str(root), title="")
    entries = [*config.services, *(each for project in config.projects for each in project.services)]
    for name in dict.fromkeys(each.image for each in entries if isinstance(each, ServiceConfig)):
        try:
            yield Diagnosis("ok", "service", pinned(context.settings, name, subject).pinned)
        except ImageError as error:
            yield Diagnosis("FAIL", "service", error.problem.message)
