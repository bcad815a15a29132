"""`flowkeeper doctor`. Its checks are in `checks`."""

import re
import signal
import sys
from typing import TYPE_CHECKING, Annotated
from urllib.parse import urlsplit

import typer

from flowkeeper.cli.exits import FAILED, INTERRUPTED, refuse

if TYPE_CHECKING:
    from flowkeeper.cli.checks.context import Diagnosis

COLOURS = {"ok": "green", "note": "yellow", "FAIL": "red"}
PLAN = """\
In {url}, this pushes a branch, and opens a pull request with a check run and a comment.
It marks that ready for review, which starts CI, notifies watchers and code owners, and may wake a merge bot.
Afterwards it closes the pull request and deletes the branch.
It also pays for one tiny call to each configured model.
Go on?"""


def doctor(
    live: Annotated[
        str | None,
        typer.Option(
            metavar="OWNER/REPO",
            help="Also take this scratch repository through a run's steps, and call each model once.",
        ),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="With --live, don't ask first.")] = False,
) -> None:
    """Check this machine, the database, the App and this checkout, and name remedies."""
    from flowkeeper.cli.checks import examine

    verdicts = []

    def show(diagnosis: "Diagnosis") -> None:
        verdict, subject, text = diagnosis
        verdicts.append(verdict)
        mark = typer.style(f"{verdict:<5}", fg=COLOURS[verdict], bold=True)
        typer.echo(f"{mark}{subject:<12}" + text.strip().replace("\n", "\n" + " " * 17))

    repository = None if live is None else _agreed(live, yes)
    if repository:
        # So that these clean up too.
        for number in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.default_int_handler)
    try:
        examine(show, repository)
    except KeyboardInterrupt:
        raise typer.Exit(INTERRUPTED) from None
    if "FAIL" in verdicts:
        raise typer.Exit(FAILED)


def _agreed(written: str, yes: bool) -> str:
    from flowkeeper.settings import SettingsError, load_settings

    try:
        github_url = load_settings().github_url
    except SettingsError as error:
        refuse(error)
    name = repository_name(written, github_url)
    if not (yes or sys.stdin.isatty()):
        refuse(f"`--live` writes to {name}, and there is no terminal to ask on. Add --yes to go on.")
    if not yes:
        typer.confirm(PLAN.format(url=f"{github_url}/{name}"), abort=True)
    return name


def repository_name(written: str, github_url: str) -> str:
    """From OWNER/REPO, or from an address on that GitHub as a browser or `git remote` shows it."""
    host, name = urlsplit(github_url).hostname or "", r"(\w[\w-]*/(?!\.+(?:/|$))[\w.-]+?)(?:\.git)?"
    address = rf"(?:\w+://)?(?:[^/@]+@)?(?:www\.)?{re.escape(host)}(?::\d+/|[:/]){name}(?:[/?#].*)?"
    if not (found := re.fullmatch(f"{address}|{name}/?", written.strip(), re.ASCII | re.IGNORECASE)):
        # It isn't quoted, since an address may hold a token.
        refuse(f"`--live` takes a repository on {host} as OWNER/REPO, such as acme/scratch.")
    return found[1] or found[2]
