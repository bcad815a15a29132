"""`flowkeeper status`: its options."""

from typing import Annotated

import typer


def status(
    run: Annotated[str | None, typer.Argument(help="Show all that this run has found.")] = None,
    json: Annotated[bool, typer.Option("--json", help="Print JSON instead.")] = False,
    limit: Annotated[int, typer.Option(min=1, help="How many runs to list.")] = 30,
) -> None:
    """List the service's runs and your local ones, or show one, even if it is confidential."""
    from flowkeeper.cli.records import Records

    records = Records()
    typer.echo(records.story(run.strip().lower(), json) if run else records.listing(limit, json))
