"""The projects of a monorepo."""

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

from flowkeeper.definitions.errors import FieldError
from flowkeeper.definitions.format import Command, Format, OneOrMore, shaped
from flowkeeper.definitions.names import quoted
from flowkeeper.message import Message

Commands = Annotated[list[Command], OneOrMore]
ProjectPath = Annotated[
    str,
    BeforeValidator(
        lambda path: path.removeprefix("./").strip("/") or "." if isinstance(path, str) else path
    ),
    shaped(
        r"\.|(\.?\w[\w.-]*/)*\.?\w[\w.-]*",
        Message("a project's path"),
        Message("a path such as `services/api`, or `.`"),
    ),
]


class ProjectConfig(Format):
    """Its commands run in its folder."""

    path: ProjectPath
    setup: Commands | None = None
    build: Commands = []
    test: Command | None = None
    format: Commands = []
    checks: Commands = []
    services: Commands = []
    # Files and folders elsewhere in the repository whose changes can break it.
    uses: Annotated[list[ProjectPath], OneOrMore] = []


def _listed_once(projects: list[ProjectConfig]) -> list[ProjectConfig]:
    seen = set()
    for project in projects:
        if project.path in seen:
            raise FieldError(
                Message("The project {path} is listed twice. Keep one entry.", quoted(project.path))
            )
        seen.add(project.path)
    return projects


def _from_path(project: object) -> object:
    return {"path": project} if isinstance(project, str) else project


Projects = Annotated[
    list[Annotated[ProjectConfig, BeforeValidator(_from_path, json_schema_input_type=ProjectConfig | str)]],
    OneOrMore,
    AfterValidator(_listed_once),
]
