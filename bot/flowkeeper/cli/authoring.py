"""`flowkeeper new` and `flowkeeper schema`."""

import json
from typing import Annotated, Literal, get_args

import typer

from flowkeeper.cli.definitions import catalog_here, root_here
from flowkeeper.cli.exits import refuse, write_or_refuse
from flowkeeper.definitions.errors import DefinitionError
from flowkeeper.definitions.names import NAME, NAME_RULE, quoted

SCHEMAS_FOLDER = ".github/flowkeeper/schemas"
Schema = Literal["flow", "config", "role"]


def new(
    name: Annotated[str, typer.Argument(help="Lower-case letters, digits, - and _.")],
    source: Annotated[
        str | None, typer.Option("--from", metavar="NAME", help="Start from a copy of this flow or role.")
    ] = None,
    role: Annotated[bool, typer.Option("--role", help="Write a role instead of a flow.")] = False,
) -> None:
    """Write a flow or a role of your own, ready to run. Nothing is overwritten."""
    from flowkeeper.definitions import scaffolds
    from flowkeeper.definitions.catalog import FLOWS_FOLDER, ROLES_FOLDER

    name, source = name.strip().lower(), source and source.strip().lower()
    if not NAME.fullmatch(name):
        refuse(f"{quoted(name)} can't be a name. Use {NAME_RULE}.")
    root, catalog = root_here(), catalog_here()
    kind: Schema = "role" if role else "flow"
    path = f"{ROLES_FOLDER}/{name}.md" if role else f"{FLOWS_FOLDER}/{name}.yml"
    if not (catalog.is_builtin_role(name) if role else catalog.is_builtin(name)):
        refuse(f"This checkout has a {kind} `{name}` already. Edit it, or choose another name.")
    if not source and name in (catalog.role_names if role else catalog.flow_names):
        refuse(f"`{name}` is built in. To replace it, add `--from {name}`. Otherwise choose another name.")
    try:
        if role:
            text = scaffolds.role(name, catalog.role(source) if source else None)
        else:
            text = scaffolds.flow(name, catalog.flow(source) if source else None)
        catalog.check(kind, path, text.encode())
    except DefinitionError as error:
        refuse(f"Nothing was written. {error.message if error.file == path or not error.line else error}")
    write_or_refuse(root, path, text, "x")
    if not role and not (root / SCHEMAS_FOLDER / "flow.json").exists():
        write_or_refuse(root, f"{SCHEMAS_FOLDER}/flow.json", _schema_text("flow"), "x")
    if role:
        typer.echo(
            f"Give a stage `agent: {name}`. To change files, it needs `writes: all` and the tool `edit`."
        )
    else:
        typer.echo(f'Try it: flowkeeper run {name} "TASK" --dry-run')


def schema(
    kind: Annotated[
        Schema | None, typer.Argument(case_sensitive=False, help="Print this one instead.")
    ] = None,
) -> None:
    """Write the JSON Schemas for editors into this checkout, or bring them up to date."""
    if kind:
        typer.echo(_schema_text(kind), nl=False)
        return
    for each in get_args(Schema):
        write_or_refuse(root_here(), f"{SCHEMAS_FOLDER}/{each}.json", _schema_text(each), "w")


def _schema_text(kind: Schema) -> str:
    from flowkeeper.definitions.schemas import schema_of

    return json.dumps(schema_of(kind), indent=2) + "\n"
