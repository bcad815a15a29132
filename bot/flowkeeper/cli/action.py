"""`flowkeeper action`, which only action/action.yml calls."""

import os
import signal

import typer

from flowkeeper.cli import exits


def action() -> None:
    """Do the work of the GitHub Action's step."""
    from flowkeeper.action.entry import main

    # A runner that cancels a job sends SIGINT and then SIGTERM. Either should close the sandbox.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    raise typer.Exit(exits.DONE if main(os.environ) else exits.FAILED)
