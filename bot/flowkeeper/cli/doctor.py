"""`flowkeeper doctor`. Its checks are in `checks`."""

import typer

from flowkeeper.cli.exits import FAILED

COLOURS = {"ok": "green", "note": "yellow", "FAIL": "red"}


def doctor() -> None:
    """Check this machine, the database, the App and this checkout, and name remedies."""
    from flowkeeper.cli.checks import findings

    failed = False
    for verdict, subject, text in findings():
        failed |= verdict == "FAIL"
        mark = typer.style(f"{verdict:<5}", fg=COLOURS[verdict], bold=True)
        typer.echo(f"{mark}{subject:<12}" + text.strip().replace("\n", "\n" + " " * 17))
    if failed:
        raise typer.Exit(FAILED)
