"""`flowkeeper export`: its options."""

from pathlib import Path
from typing import Annotated

import typer

from flowkeeper.cli.exits import refuse


def export(
    file: Annotated[
        Path | None, typer.Argument(help="A Markdown file, such as an artifact, or - for standard input.")
    ] = None,
    to: Annotated[
        str, typer.Option(metavar="FORMAT", help="pdf, docx, xlsx, csv, html, txt, md or json.")
    ] = "",
    out: Annotated[
        str,
        typer.Option(
            metavar="PATH", help="A file, a folder, or - for standard output. By default, beside FILE."
        ),
    ] = "",
    run: Annotated[str | None, typer.Option(metavar="ID", help="Export this run instead of a file.")] = None,
    artifact: Annotated[
        str | None,
        typer.Option(metavar="STAGE", help="With --run: only this stage's artifact, or this job's."),
    ] = None,
    month: Annotated[
        str | None, typer.Option(metavar="YYYY-MM", help="Export this month's spending.")
    ] = None,
    repository: Annotated[str, typer.Option(metavar="OWNER/NAME", help="With --month: only this one.")] = "",
    language: Annotated[str, typer.Option(metavar="en|ar", help="Of a run's or a month's own words.")] = "",
) -> None:
    """Write an artifact, a run or a month's report as a document."""
    if [file, run, month].count(None) != 2:
        refuse("Name one thing to export: a Markdown FILE, --run ID or --month YYYY-MM.")
    if artifact is not None and run is None:
        refuse("--artifact needs --run ID.")
    if repository and month is None:
        refuse("--repository needs --month YYYY-MM.")
    # A Path drops the slash, and the document would become a file of that name.
    if out.endswith("/") and not Path(out).is_dir():
        refuse(f"There is no folder {out}. Make it first.")
    target = Path(out) if out else None

    from flowkeeper.cli import exporting

    chosen, spoken = exporting.format_of(to, target), exporting.language_of(language)
    if file:
        source = exporting.read_file(file, spoken)
    else:
        from flowkeeper.cli.records import Records

        if run is not None:
            source = Records().run(run, artifact, spoken)
        else:
            source = Records().month(month or "", repository, spoken)
    exporting.save(source, chosen, file, target)
