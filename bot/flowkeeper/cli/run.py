"""`flowkeeper run`, `prove`, `trial` and `status`: their options."""

import gc
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Literal

import typer

from flowkeeper.cli.exits import refuse

# Spelt out, since importing the format's own would slow the start of every command.
Gates = Literal["review", "ai", "auto", "off", "balanced", "strict", "terminal", "dashboard"]
Depth = Literal["short", "standard", "deep"]
Speed = Literal["fast", "balanced", "quality"]


@contextmanager
def _importing() -> Iterator[None]:
    """What an import makes is never garbage, and looking through it would take a tenth of the start."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def run(
    flow: Annotated[str | None, typer.Argument(help="See `flowkeeper flows`.")] = None,
    task: Annotated[list[str] | None, typer.Argument(help="What to do, or the bug's report.")] = None,
    gates: Annotated[
        Gates | None,
        typer.Option(
            case_sensitive=False, metavar="review|ai|auto|off|balanced|strict", help="Who answers the gates."
        ),
    ] = None,
    speed: Annotated[
        Speed | None, typer.Option(case_sensitive=False, help="One tier for every stage.")
    ] = None,
    size: Annotated[str | None, typer.Option(help="One of the flow's sizes.")] = None,
    depth: Annotated[Depth | None, typer.Option(case_sensitive=False, help="How deep a plan goes.")] = None,
    rubric: Annotated[bool, typer.Option("--rubric", help="Also score the change, out of 200.")] = False,
    retry_setup: Annotated[
        bool, typer.Option("--retry-setup", help="If detection fails, ask an agent for the commands again.")
    ] = False,
    against: Annotated[
        str | None, typer.Option(metavar="BRANCH", help="For a review: what to compare HEAD with.")
    ] = None,
    finding: Annotated[
        str | None, typer.Option(metavar="PATH:LINE", help="Fix this finding of the latest review.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only show the stages, models and cost.")
    ] = False,
    until_gate: Annotated[
        bool, typer.Option("--until-gate", help="Exit at a gate instead of asking.")
    ] = False,
    agent_command: Annotated[
        str | None, typer.Option(metavar="CMD", help="Any program as the agent.")
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")] = False,
    resume: Annotated[str | None, typer.Option(metavar="ID", help="Go on with an earlier run.")] = None,
    approve: Annotated[bool, typer.Option("--approve", help="With --resume: approve the open gate.")] = False,
    revise: Annotated[
        str | None, typer.Option(metavar="NOTE", help="With --resume: ask for changes.")
    ] = None,
    note: Annotated[
        str | None,
        typer.Option(
            metavar="TEXT", help="With --resume: answer questions, report on your stage, or add a note."
        ),
    ] = None,
    skip: Annotated[bool, typer.Option("--skip", help="With --resume: pass over a skippable stage.")] = False,
    retry: Annotated[
        str | None, typer.Option(metavar="STAGE", help="With --resume: run a stage again.")
    ] = None,
) -> None:
    """Run a flow in this checkout. Its commits go on a new branch, and the working tree is left alone.

    Exits with 0 when done, 1 when failed, 2 on bad input and 3 when waiting for a person.
    """
    if resume and any((flow, gates, speed, size, depth, rubric, retry_setup, against, finding, dry_run)):
        refuse(
            "A resumed run keeps its flow, task and options. To answer it, add --approve, --revise or --note."
        )
    if sum(map(bool, (approve or note, revise, retry, skip))) > bool(resume):
        refuse("Give one of --approve, --revise, --note, --retry and --skip, together with --resume ID.")
    if not resume and not flow:
        refuse('Give a flow and a task, as in: flowkeeper run bugfix "Totals are off by one cent"')

    with _importing():
        from flowkeeper.cli.local import LocalRun
        from flowkeeper.definitions.format import GATE_CHOICES
        from flowkeeper.engine import events
        from flowkeeper.engine.spec import Options

    local = LocalRun(json=json, asks=not until_gate)
    if resume:
        given: dict[type[events.Command], object] = {
            events.Approve: approve,
            events.AddNote: note,
            events.Revise: revise,
            events.Retry: retry,
            events.Skip: skip,
        }
        command = next(filter(given.get, given), None)
        answer = (command, note or revise or retry or "") if command else None
        raise typer.Exit(local.resume(resume.strip(), agent_command, answer))
    options = Options(
        gates=GATE_CHOICES[gates] if gates else None,
        speed=speed,
        size=size and size.lower(),
        depth=depth,
        rubric=rubric,
        retry_setup=retry_setup,
        agent_command=agent_command,
    )
    raise typer.Exit(
        local.start((flow or "").lower(), " ".join(task or []).strip(), options, dry_run, against, finding)
    )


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
    with _importing():
        from flowkeeper.cli.revisions import read_revisions

    revisions = read_revisions(commit, base)
    changes = revisions.history() if last else [revisions.change()]

    with _importing():
        from flowkeeper.cli.local_proof import LocalProof

    local = LocalProof(revisions, json=json)
    raise typer.Exit(local.judge_latest(changes, last) if last else local.judge(changes[0]))


def trial(
    last: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="How many past fixes to try.  [default: 5]")
    ] = None,
    model: Annotated[
        list[str] | None, typer.Option(metavar="PROVIDER:NAME", help="Repeat it to compare models.")
    ] = None,
    agent_command: Annotated[
        list[str] | None, typer.Option(metavar="CMD", help="Any program as the agent. It can be repeated.")
    ] = None,
    budget: Annotated[
        float | None,
        typer.Option(metavar="DOLLARS", help="For all models together.  [default: the daily budget]"),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Spend on models without asking first.")] = False,
    json: Annotated[bool, typer.Option("--json", help="Print the report as one JSON object.")] = False,
    resume: Annotated[str | None, typer.Option(metavar="ID", help="Go on with an earlier trial.")] = None,
) -> None:
    """Find out how often `bugfix` solves the bugs that this repository has fixed, and at what cost.

    Exits with 0 when every task was tried, whatever the score, 2 on bad input and 3 when some are left.
    """
    if budget is not None and not 0 < budget < math.inf:
        refuse(
            f"--budget {budget:g} pays for nothing. Give an amount of dollars above 0, such as --budget 20."
        )
    if resume is not None and (last or model or agent_command):
        refuse(
            "A resumed trial keeps its tasks and models. Only --budget, --yes and --json go with --resume."
        )
    if not all(each.strip() for each in (*(model or ()), *(agent_command or ()))):
        refuse("--model or --agent-command is empty. Give it a value, or leave it out.")

    from flowkeeper.cli.trial.local import LocalTrial
    from flowkeeper.cli.trial.record import Agent, new_trial, stored_trial

    agents = [Agent(model=each.strip()) for each in dict.fromkeys(model or ())]
    agents += [Agent(command=each) for each in dict.fromkeys(agent_command or ())]
    record = new_trial(last or 5, agents) if resume is None else stored_trial(resume.strip())
    record.budget = budget or record.budget
    raise typer.Exit(LocalTrial(record, json=json, asks=not yes).carry_out())


def status(
    run: Annotated[str | None, typer.Argument(help="Show all that this run has found.")] = None,
    json: Annotated[bool, typer.Option("--json", help="Print JSON instead.")] = False,
    limit: Annotated[int, typer.Option(min=1, help="How many runs to list.")] = 30,
) -> None:
    """List the service's runs and your local ones, or show one, even if it is confidential."""
    from flowkeeper.cli.records import Records

    records = Records()
    typer.echo(records.story(run.strip().lower(), json) if run else records.listing(limit, json))
