"""`flowkeeper db`."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flowkeeper.cli.exits import refuse
from flowkeeper.cli.serve import claim_sqlite

if TYPE_CHECKING:
    from flowkeeper.settings import Settings

db = typer.Typer(no_args_is_help=True, help="Back up the database, or move it to PostgreSQL.")


@db.command()
def backup(file: Annotated[Path, typer.Argument(help="A new file. It is an SQLite database.")]) -> None:
    """Save the database as it is at one moment. The App may be serving."""
    from flowkeeper.store import copying
    from flowkeeper.store.database import Database

    with existing_database() as settings:
        if file.exists():
            refuse(f"{file} exists already. Name a new file.")
        # Half a backup must never be taken for a whole one.
        with tempfile.TemporaryDirectory(dir=file.parent) as folder:
            target = Database(f"sqlite:///{folder}/backup", revision=None)
            count = copying.copy(Database(settings.database, revision=None), target)
            target.engine.dispose()
            Path(folder, "backup").rename(file)
    typer.echo(f"Saved {_runs(count)} to {file}.")


@db.command()
def copy(url: Annotated[str, typer.Argument(help="An empty database: postgresql://USER@HOST/NAME.")]) -> None:
    """Copy the database into an empty one, where its runs can go on. Stop the App first."""
    from flowkeeper.settings import database_address
    from flowkeeper.store import copying
    from flowkeeper.store.database import Database

    try:
        url = database_address(url.strip())
    except ValueError as error:
        refuse(f"The address {error}.")
    with existing_database() as settings:
        claim_sqlite(settings)
        target = Database(url, revision=None)
        count = copying.copy(Database(settings.database, revision=None), target)
    typer.echo(f"Copied {_runs(count)} to {target.name}. Put that address in FLOWKEEPER_DATABASE_URL.")


def _runs(count: int) -> str:
    return "1 run" if count == 1 else f"{count:,} runs"


@contextmanager
def existing_database() -> Iterator["Settings"]:
    from flowkeeper.settings import SettingsError, load_settings
    from flowkeeper.store.database import UnusableDatabase

    # A copy holds private repositories' code.
    os.umask(0o077)
    try:
        settings = load_settings()
        if settings.database_file and not settings.database_file.is_file():
            refuse(
                f"There is no database at {settings.database_file}."
                " Set FLOWKEEPER_DATA_DIR or FLOWKEEPER_DATABASE_URL as for `flowkeeper serve`."
            )
        yield settings
    except (SettingsError, UnusableDatabase) as error:
        refuse(error)
    except OSError as error:
        refuse(f"{error.filename}: {error.strerror}.")
