"""Judges a tree by the configured `checks` and the detected linters. Only what is new counts."""

from dataclasses import dataclass, field

from flowkeeper.engine.check_failures import CheckFailure, of_commands
from flowkeeper.engine.data import Snapshot
from flowkeeper.engine.proof.new_findings import added, listed, worsened
from flowkeeper.engine.protocol import NOT_AVAILABLE, CommandReport
from flowkeeper.engine.run import Run


@dataclass(frozen=True)
class LinterResults:
    configured: list[CommandReport] = field(default_factory=list)
    # Of the linters that had a changed file to look at.
    detected: list[CommandReport] = field(default_factory=list)
    # Linters' configuration files, without whose edits there would be new findings.
    relaxed: list[str] = field(default_factory=list)
    fault: CheckFailure | None = None

    @property
    def linted(self) -> list[str]:
        return [report.command for report in self.detected if not report.exit_code]

    @property
    def not_run(self) -> dict[str, str]:
        return {each.command: each.log for each in self.detected if each.exit_code == NOT_AVAILABLE}


def judge(run: Run, on: Snapshot) -> LinterResults:
    """Raises Need until they have run."""
    configured, detected = run.evidence.check_reports(on, run.toolchain.checks), _detected(run, on)
    compared = [_beside_base(run, on, report) for report in configured]
    # The runner has compared the detected ones with the base.
    compared += [report for report in detected if report.exit_code != NOT_AVAILABLE]
    failures = [report for report in compared if report.exit_code]
    hiding = [report for report in compared if report.hidden]
    # Other work may have good reason to change the rules, so there the receipt names the files.
    if not failures and run.plan.proves and not run.plan.allows_new_names:
        failures = list(map(_with_hidden_findings, hiding))
    relaxed = sorted({path for report in hiding for path in report.settings})
    return LinterResults(
        configured, detected, relaxed, of_commands("checks-fail", failures) if failures else None
    )


def _beside_base(run: Run, on: Snapshot, new: CommandReport) -> CommandReport:
    """The report without what the base has too."""
    if on.tree == run.trees.base.tree or not (new.exit_code or new.hidden):
        return new
    on_base = run.evidence.check_reports(run.trees.base, run.toolchain.checks)
    old = next((report for report in on_base if report.command == new.command), None)
    if old is None:
        return new
    hidden = new.hidden if new.only_new else added(old.places, new.hidden, new.renamed)
    return worsened(old, new) or new.model_copy(update={"exit_code": 0, "hidden": hidden})


def _detected(run: Run, on: Snapshot) -> list[CommandReport]:
    # Before the fix, a right test may call the code in a way that its types don't allow yet.
    lacks_fix = run.plan.reproduces(run.stage)
    names = [
        each.name for each in run.toolchain.linters if each.check and not (lacks_fix and each.checks_types)
    ]
    reports = run.evidence.commands("linters", on, names if on.tree != run.trees.base.tree else [])
    return [report for report in reports if not report.is_idle]


def _with_hidden_findings(report: CommandReport) -> CommandReport:
    log = (
        "A fix is judged by the linters' configuration on the base, so the edit of "
        f"{', '.join(report.settings)} excuses none of these findings:\n{listed(report.hidden)}"
    )
    return report.model_copy(update={"places": report.hidden, "log": log})
