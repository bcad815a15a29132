"""`flowkeeper db` and `flowkeeper audit`, which work on the service's database."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flowkeeper.cli.exits import refuse
from flowkeeper.cli.serve import claim_sqlite

if TYPE_CHECKING:
    from flowkeeper.settings import Settings
    from flowkeeper.store.audit import AuditEntry

db = typer.Typer(no_args_is_help=True, help="Back up the database, or move it to PostgreSQL.")


@db.command()
def backup(file: Annotated[Path, typer.Argument(help="A new file. It is an SQLite database.")]) -> None:
    """Save the database at one moment, without sessions and personal tokens. The App may be serving."""
    from flowkeeper.store import copying
    from flowkeeper.store.database import Database

    with existing_database() as settings:
        if file.exists():
            refuse(f"{file} exists already. Name a new file.")
        # Half a backup must never be taken for a whole one.
        with tempfile.TemporaryDirectory(dir=file.parent) as folder:
            target = Database(f"sqlite:///{folder}/backup", revision=None)
            source = Database(settings.database, revision=None)
            count = copying.copy(source, target, settings.encryption_key, is_backup=True)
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
        count = copying.copy(Database(settings.database, revision=None), target, settings.encryption_key)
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


def audit(
    run: Annotated[str | None, typer.Argument(help="Only this run.")] = None,
    repository: Annotated[str | None, typer.Option(help="Only this OWNER/NAME.")] = None,
    actor: Annotated[str | None, typer.Option(help="Only this login.")] = None,
    since: Annotated[datetime | None, typer.Option(help="Only from this time on, in UTC.")] = None,
    json: Annotated[bool, typer.Option("--json", help="Print an object a line, with whole hashes.")] = False,
) -> None:
    """Show who started, approved and steered the service's runs, oldest first."""
    from flowkeeper.store.audit import read
    from flowkeeper.store.database import Database, UnusableDatabase, newest_revision, revision_of

    wanted = {"run_id": run, "repository": repository, "actor": actor and actor.removeprefix("@")}
    with existing_database() as settings:
        # An upgrade would stop the older processes that are using it.
        database = Database(settings.database, revision=None)
        with database.explaining(), database.reading() as connection:
            if revision_of(connection) != newest_revision():
                raise UnusableDatabase(f"{database.name} is of another version. See `flowkeeper doctor`.")
            entry = None
            for entry in read(connection, since and since.replace(tzinfo=UTC), **wanted):
                typer.echo(entry.model_dump_json() if json else _line(entry))
    if entry is None:
        typer.echo("There is no such entry.", err=True)


def _line(entry: "AuditEntry") -> str:
    act = " ".join(
        filter(None, [entry.actor, entry.action, entry.detail, entry.stage and f"at {entry.stage}"])
    )
    place = f"{entry.repository}#{entry.number}"
    return f"{entry.at:%Y-%m-%d %H:%M:%S}  {entry.run_id}  {place}  tree {entry.tree[:12]}  {act}"
