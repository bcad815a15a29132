"""The first text of a new flow or role."""

from typing import Literal

from flowkeeper.console.editor.files import ROOT, DefinitionFiles
from flowkeeper.console.editor.yaml_format import scalar
from flowkeeper.console.errors import HttpError
from flowkeeper.definitions import scaffolds
from flowkeeper.definitions.errors import DefinitionError
from flowkeeper.definitions.names import COMMAND_WORDS, NAME


def new_file(
    definition_files: DefinitionFiles, kind: Literal["flow", "role"], name: str, source: str
) -> tuple[str, str]:
    """Its path and its text."""
    t, catalog, name = definition_files.context.t, definition_files.catalog, name.strip().lower()
    if not NAME.fullmatch(name):
        raise HttpError(
            422, t("A name is up to 64 letters, digits, - and _, and starts with a letter or a digit.")
        )
    if name in ([*catalog.role_names, "readme"] if kind == "role" else [*catalog.flow_names, *COMMAND_WORDS]):
        raise HttpError(409, t("The name {name} is taken. Choose another.", name=name))
    try:
        if kind == "role":
            return f"{ROOT}agents/{name}.md", scaffolds.role(name, catalog.role(source) if source else None)
        text = scaffolds.flow(name, catalog.flow(source)) if source else f"name: {scalar(name)}\nstages: []\n"
    except DefinitionError as error:
        raise HttpError(422, definition_files.context.look.translated(str(error))) from None
    # The schema that this line names is written by the command line only.
    return f"{ROOT}flows/{name}.yml", text.removeprefix(scaffolds.FOR_EDITORS)
