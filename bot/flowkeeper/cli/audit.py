"""`flowkeeper audit`."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from flowkeeper.cli.db import existing_database

if TYPE_CHECKING:
    from flowkeeper.store.audit import AuditEntry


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
