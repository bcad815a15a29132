"""The `flowkeeper` command. Each command imports what it needs when it runs, so that start-up stays quick."""

import atexit
import gc
from typing import Annotated

import typer

from flowkeeper.cli.action import action
from flowkeeper.cli.authoring import new, schema
from flowkeeper.cli.db import audit, db
from flowkeeper.cli.definitions import flows, validate
from flowkeeper.cli.demo import demo
from flowkeeper.cli.doctor import doctor
from flowkeeper.cli.export import export
from flowkeeper.cli.init import init
from flowkeeper.cli.mcp import mcp
from flowkeeper.cli.run import prove, run, status, trial
from flowkeeper.cli.serve import serve, setup, worker

app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
for command in (
    serve,
    setup,
    worker,
    demo,
    prove,
    trial,
    run,
    status,
    init,
    flows,
    new,
    validate,
    schema,
    doctor,
    audit,
    export,
    mcp,
):
    app.command()(command)
app.add_typer(db, name="db")
app.command(hidden=True)(action)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"flowkeeper {version('flowkeeper')}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """From an issue to a reviewed pull request with a proven fix."""
    # At the default of 700, collections take a fifth of the time that the imports do.
    gc.set_threshold(50_000)
    # The last one would take half a second after a run.
    atexit.register(gc.freeze)
