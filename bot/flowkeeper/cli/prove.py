"""`flowkeeper prove`: its options."""

from typing import Annotated

import typer


def prove(
    commit: Annotated[
        str, typer.Argument(help="A commit, branch or tag, or a range such as main..topic.")
    ] = "HEAD",
    base: Annotated[
        str | None, typer.Option(metavar="REF", help="Judge all that was committed since leaving REF.")
    ] = None,
    last: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Judge the latest N commits that change source and tests."),
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")] = False,
) -> None:
    """Check that a commit's tests fail without its change and pass with it. It needs no model or key.

    Exits with 0 when proven or when no source file changed, 1 when not proven and 2 on bad input.
    """
    from flowkeeper.cli.revisions import read_revisions

    revisions = read_revisions(commit, base)
    changes = revisions.history() if last else [revisions.change()]

    from flowkeeper.cli.local_proof import LocalProof

    local = LocalProof(revisions, json=json)
    raise typer.Exit(local.judge_latest(changes, last) if last else local.judge(changes[0]))
