"""Runs commands, and reads the lines that they find fault with."""

from functools import partial

from flowkeeper.engine.proof.new_findings import added
from flowkeeper.engine.protocol import MAX_PLACES, CommandReport
from flowkeeper.runner.context import JobContext
from flowkeeper.runner.failure import new_log
from flowkeeper.runner.linting import MAX_FINDINGS, Linting
from flowkeeper.sandbox.shell import Shell
from flowkeeper.toolchains.commands import folder_of
from flowkeeper.toolchains.reports.remarks import Remarks


def report_of(
    job: JobContext, shell: Shell, command: str, commit: str, most: int = MAX_PLACES
) -> CommandReport:
    """`commit` is what the workspace holds."""
    remarks = Remarks(most)
    report = job.run(shell, "running", command, new_log(remarks.add))
    remarks.end()
    places = remarks.places(shell.workspace, folder_of(command), partial(job.paths, commit))
    return report.model_copy(update={"advisories": remarks.advisories, "places": places})


def check_change(job: JobContext, shell: Shell, linting: Linting, commands: list[str]) -> list[CommandReport]:
    """The configured checks' reports, with what the engine needs to compare them with the base's."""
    run, change = partial(report_of, job, shell, most=MAX_FINDINGS), linting.change
    reports = strict = [run(command, job.spec.commit) for command in commands]
    if settings := change.settings():
        linting.undo_settings(settings)
        strict = [run(command, job.spec.commit) for command in commands]
    completed = []
    for report, unrelaxed in zip(reports, strict, strict=True):
        places = report.places
        hidden = added(places, unrelaxed.places, {}) if unrelaxed.exit_code else []
        # A report holds too few of them for the engine to tell which are new.
        if is_long := any(each.exit_code and len(each.places) >= MAX_PLACES for each in (report, unrelaxed)):
            linting.move_to(job.spec.base)
            old = run(report.command, job.spec.base).places
            places, hidden = (added(old, each, change.renamed, change.is_new) for each in (places, hidden))
        places, hidden = places[:MAX_PLACES], hidden[:MAX_PLACES]
        files = {place.file for place in [*places, *hidden]}
        renamed = {new: old for new, old in change.renamed.items() if new in files}
        found = {"places": places, "hidden": hidden, "renamed": renamed, "settings": settings}
        completed.append(report.model_copy(update=found | {"only_new": is_long}))
    return completed
