"""`flowkeeper flows` and `flowkeeper validate`."""

from __future__ import annotations

import json as json_format
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flowkeeper.definitions.errors import DefinitionError

# The catalog is imported on use, so that `--help` and the other commands don't wait for pydantic.
if TYPE_CHECKING:
    from flowkeeper.definitions.catalog import Catalog, Kind

BAD_INPUT = 2


def flows(
    json: Annotated[bool, typer.Option("--json", help="Print a JSON list instead.")] = False,
) -> None:
    """List the flows that this checkout can run."""
    catalog = _catalog(_checkout(Path.cwd()))
    listed = []
    errors: dict[str, None] = {}
    for name in catalog.flow_names:
        try:
            listed.append(catalog.flow(name))
        except DefinitionError as error:
            errors[str(error)] = None
    sources = {flow.name: "built-in" if catalog.is_builtin(flow.name) else "repository" for flow in listed}
    if json:
        entries = [
            flow.model_dump(include={"name", "title", "description"})
            | {"source": sources[flow.name], "stages": [stage.id for stage in flow.stages]}
            for flow in listed
        ]
        typer.echo(json_format.dumps(entries, indent=2))
    else:
        for flow in listed:
            typer.echo(f"{typer.style(flow.name, bold=True)} ({sources[flow.name]})")
            if summary := " ".join((flow.description or flow.title).split()):
                typer.echo(f"  {summary}")
            typer.echo(f"  Stages: {', '.join(stage.id for stage in flow.stages)}")
    for message in errors:
        typer.echo(message, err=True)
    if errors:
        raise typer.Exit(BAD_INPUT)


def validate(
    files: Annotated[
        list[Path] | None,
        typer.Argument(help="Flows, roles or configurations. Without any, those of this checkout."),
    ] = None,
) -> None:
    """Check flows, roles and configuration, and say how to mend them."""
    checks = {str(path): partial(_check_file, path) for path in files} if files else _checkout_checks()
    if not checks:
        typer.echo("This checkout has no Flowkeeper files under .github, so the defaults apply.")
    errors: set[str] = set()
    for file, check in checks.items():
        try:
            kind, warnings = check()
        except DefinitionError as error:
            # A broken role is also the fault of each flow that uses it.
            if str(error) not in errors:
                typer.echo(error, err=True)
            errors.add(str(error))
            continue
        typer.echo(f"{file}: valid {kind}")
        for warning in warnings:
            typer.echo(f"warning: {warning}", err=True)
    if errors:
        raise typer.Exit(BAD_INPUT)


def checkout_definitions(root: Path) -> dict[str, bytes]:
    """The working tree's definitions, for `load_catalog`. Raises DefinitionError for an unreadable one."""
    from flowkeeper.definitions.catalog import is_definition

    found = [*root.glob(".github/flowkeeper.*"), *root.glob(".github/flowkeeper/*/*")]
    paths = {path.relative_to(root).as_posix(): path for path in sorted(found)}
    return {name: _read(path) for name, path in paths.items() if is_definition(name)}


def _checkout(folder: Path) -> dict[str, bytes]:
    """The definitions of the checkout that holds this folder."""
    folders = [folder, *folder.parents]
    root = next((f for mark in (".git", ".github") for f in folders if (f / mark).exists()), folder)
    try:
        return checkout_definitions(root)
    except DefinitionError as error:
        typer.echo(error, err=True)
        raise typer.Exit(BAD_INPUT) from None


def _catalog(files: Mapping[str, bytes]) -> Catalog:
    from flowkeeper.definitions.catalog import load_catalog

    return load_catalog(files, _check_providers)


def _check_providers(providers: list[str]) -> list[str]:
    from flowkeeper.executors.equipment import unknown_providers
    from flowkeeper.settings import SettingsError, load_settings

    try:
        return unknown_providers(load_settings(), providers)
    except SettingsError as error:
        return [f"The providers can't be checked: {error}"]


def _read(path: Path) -> bytes:
    from flowkeeper.definitions.catalog import MAX_FILE_BYTES

    try:
        with path.open("rb") as file:
            return file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise DefinitionError(str(path), None, f"{error.strerror}. Name a file that can be read.") from None


def _checkout_checks() -> dict[str, Callable[[], tuple[Kind, list[str]]]]:
    files = _checkout(Path.cwd())
    catalog = _catalog(files)
    return {path: partial(catalog.check_own, path) for path in files}


def _check_file(path: Path) -> tuple[Kind, list[str]]:
    """A flow may use the roles of this checkout, and those in an `agents` folder beside its own."""
    from flowkeeper.definitions.catalog import ROLES_FOLDER, guess_kind

    content = _read(path)
    kind = guess_kind(path, content)
    files = _checkout(Path.cwd())
    if path.absolute().parent.name == "flows":
        beside = path.absolute().parents[1].glob("agents/*.md")
        files |= {f"{ROLES_FOLDER}/{role.name}": _read(role) for role in beside}
    return kind, _catalog(files).check(kind, str(path), content)
