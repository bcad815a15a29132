"""`flowkeeper flows` and `flowkeeper validate`."""

from __future__ import annotations

import json as json_format
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flowkeeper.cli.exits import BAD_INPUT, refuse
from flowkeeper.definitions.errors import DefinitionError
from flowkeeper.message import Message

# The catalog is imported on use, so that `--help` and the other commands don't wait for pydantic.
if TYPE_CHECKING:
    from flowkeeper.definitions.catalog import Catalog, Kind
    from flowkeeper.definitions.flow import Flow


def flows(
    name: Annotated[str | None, typer.Argument(help="Show this flow's stages.")] = None,
    json: Annotated[bool, typer.Option("--json", help="Print a JSON list instead.")] = False,
    mermaid: Annotated[bool, typer.Option("--mermaid", help="Print the flow as a Mermaid graph.")] = False,
) -> None:
    """List the flows that this checkout can run, or show one."""
    if mermaid and (json or not name):
        refuse("--mermaid draws one flow, and goes without --json: flowkeeper flows bugfix --mermaid")
    catalog = catalog_here()
    listed = []
    errors: dict[str, None] = {}
    for each in [name.lower()] if name else catalog.flow_names:
        try:
            listed.append(catalog.flow(each))
        except DefinitionError as error:
            errors[str(error)] = None
    if json:
        entries = [
            flow.model_dump(include={"name", "title", "description"})
            | {
                "source": "built-in" if catalog.is_builtin(flow.name) else "repository",
                "stages": [stage.id for stage in flow.stages],
            }
            for flow in listed
        ]
        typer.echo(json_format.dumps(entries, indent=2))
    elif not name:
        _list(catalog, listed)
    elif listed:
        _show(catalog, listed[0], mermaid)
    if errors:
        refuse("\n".join(errors))


def _list(catalog: Catalog, listed: list[Flow]) -> None:
    for heading, is_builtin in (("Built in", True), ("This repository's", False)):
        part = [flow for flow in listed if catalog.is_builtin(flow.name) == is_builtin]
        if part:
            _table(heading, [(flow.name, flow.title or flow.description) for flow in part])
            typer.echo()
    typer.echo("`flowkeeper flows NAME` shows a flow's stages.")


def _show(catalog: Catalog, flow: Flow, mermaid: bool) -> None:
    from flowkeeper.cli import outline

    plan = outline.plan_of(catalog, flow.name)
    if mermaid:
        typer.echo(outline.mermaid(plan))
        return
    sizes = [(f"--size={name}", f"leaves out {', '.join(size.skip)}") for name, size in flow.sizes.items()]
    _table(f"{flow.name}: {flow.description or flow.title}", [*outline.stage_rows(plan), *sizes])


def _table(heading: str, rows: list[tuple[str, str]]) -> None:
    width = max(len(name) for name, _ in rows)
    typer.echo(_one_line(heading))
    for name, text in rows:
        typer.echo(f"  {typer.style(name.ljust(width), bold=True)}  {_one_line(text)}")


def _one_line(text: str) -> str:
    """A checkout's files may be a stranger's, and must not drive the terminal."""
    return "".join(filter(str.isprintable, " ".join(text.split())))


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
    if not files:
        _check_devcontainer()


def _check_devcontainer() -> None:
    """It was not written for us, so nothing in it is an error."""
    from flowkeeper.definitions.devcontainer import Unusable, find_devcontainer, in_folder
    from flowkeeper.definitions.images import devcontainer_not_used

    if catalog_here().config.image or not (found := find_devcontainer(in_folder(root_here()))):
        return
    try:
        typer.echo(f"{found.path}: commands run in the image {found.image()}")
    except Unusable as error:
        typer.echo(f"warning: {devcontainer_not_used(found.path, error.args[0])}", err=True)


def checkout_definitions(root: Path) -> dict[str, bytes]:
    """The working tree's definitions, for `load_catalog`. Raises DefinitionError for an unreadable one."""
    from flowkeeper.definitions.catalog import is_definition
    from flowkeeper.git.checkout import ask, git

    found = [*root.glob(".github/flowkeeper.*"), *root.glob(".github/flowkeeper/*/*")]
    paths = {path.relative_to(root).as_posix(): path for path in sorted(found)}
    present = {name: _read(path) for name, path in paths.items() if is_definition(name)}
    # A sparse checkout leaves some out of the working tree, but they hold all the same.
    listed = ask(root, "ls-files", "-z", "-t", "--", ".github").split("\0")
    sparse = [line[2:] for line in listed if line.startswith("S ") and is_definition(line[2:])]
    return {name: git(root, "cat-file", "blob", f":./{name}").stdout for name in sparse} | present


def root_here() -> Path:
    """Of the checkout that holds the current folder."""
    folders = [Path.cwd(), *Path.cwd().parents]
    return next((f for mark in (".git", ".github") for f in folders if (f / mark).exists()), folders[0])


def catalog_here() -> Catalog:
    return _catalog(_files_here())


def _files_here() -> dict[str, bytes]:
    try:
        return checkout_definitions(root_here())
    except DefinitionError as error:
        refuse(error)


def _catalog(files: Mapping[str, bytes]) -> Catalog:
    from flowkeeper.definitions.catalog import load_catalog

    return load_catalog(files, _check_providers)


def _check_providers(providers: list[str]) -> list[Message]:
    from flowkeeper.executors.agent_config import unknown_providers
    from flowkeeper.settings import SettingsError, load_settings

    try:
        return unknown_providers(load_settings(), providers)
    except SettingsError as error:
        return [Message("The providers can't be checked: {detail}", error)]


def _read(path: Path) -> bytes:
    from flowkeeper.definitions.catalog import MAX_FILE_BYTES

    try:
        with path.open("rb") as file:
            return file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise DefinitionError(
            str(path), None, Message("{detail}. Name a file that can be read.", error.strerror)
        ) from None


def _checkout_checks() -> dict[str, Callable[[], tuple[Kind, list[str]]]]:
    files = _files_here()
    catalog = _catalog(files)
    return {path: partial(catalog.check_own, path) for path in files}


def _check_file(path: Path) -> tuple[Kind, list[str]]:
    """A flow may use the roles of this checkout, and those in an `agents` folder beside its own."""
    from flowkeeper.definitions.catalog import ROLES_FOLDER, guess_kind

    content = _read(path)
    kind = guess_kind(path, content)
    files = _files_here()
    if path.absolute().parent.name == "flows":
        beside = path.absolute().parents[1].glob("agents/*.md")
        files |= {f"{ROLES_FOLDER}/{role.name}": _read(role) for role in beside}
    return kind, _catalog(files).check(kind, str(path), content)
