"""What programs have found about each tree. Asking for what isn't here yet raises Need."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal, TypeVar

from pydantic import BaseModel

from flowkeeper.engine.faults import Failed, Fault
from flowkeeper.engine.jobs import (
    CiSeen,
    CommandWork,
    CompareWork,
    Located,
    LocateWork,
    Measure,
    Mutated,
    MutateWork,
    Need,
    SuiteWork,
)
from flowkeeper.engine.projects import joined, owner_of
from flowkeeper.engine.protocol import CommandReport, Data, Snapshot, SuiteReport
from flowkeeper.engine.trees import Comparison, Trees
from flowkeeper.engine.trials import Trial

Answer = TypeVar("Answer", Mutated, Located)


class Choice(Data):
    """The projects of a monorepo that these trees' change concerns, and those of them that have tests."""

    trees: Trees
    projects: list[str]
    tested: list[str]


class SuiteSummary(Data):
    """The whole suite on one tree, beside the base. `passed` is None with exit codes only."""

    passed: int | None
    exit_code: int
    failing_on_base: list[str] = []
    flaky: list[str] = []
    removed: list[str] = []


class Proof(Data):
    trees: Trees
    # Tests that failed twice before the fix and passed twice after it.
    witnesses: list[str] = []
    # Why the fix is not proven.
    fault: Fault | None = None
    suite: SuiteSummary | None = None
    waived_by: str | None = None
    # What else the whole suite showed, once `fault` had been waived.
    suite_fault: Fault | None = None
    # Old tests that the change makes fail: those that it corrected into witnesses, and the others.
    rewritten: list[str] = []
    broken: list[str] = []
    # As `path:line`, the parts of the change to source code that the witnesses pass without.
    unneeded: list[str] = []
    # How many parts there was no time to try.
    untried_parts: int = 0
    # The change fails a test as it left it, or its new tests all pass without it.
    refuted: bool = False


class Checked(Data):
    tree: str
    suite: SuiteSummary | None
    passed: list[str]
    failing_on_base: list[str]


CiOutcome = Literal["finished", "failed", "none", "unfinished"]


class Ci(BaseModel):
    """The repository's own CI on one commit."""

    commit: str
    since: datetime
    seen: CiSeen | None = None
    stale: bool = False
    rerun: list[int] = []
    outcome: CiOutcome | None = None


class Evidence(BaseModel):
    choice: Choice | None = None
    trials: list[Trial] = []
    checks: dict[str, list[CommandReport]] = {}
    cannot_run: dict[str, Fault] = {}
    comparisons: list[tuple[Trees, Comparison]] = []
    measured: list[tuple[CommandWork, list[CommandReport]]] = []
    answers: list[tuple[MutateWork, Mutated] | tuple[LocateWork, Located]] = []

    def suite(self, on: Snapshot, files: Sequence[str] = (), times: int = 1) -> list[SuiteReport]:
        if self.choice is None:
            return self._reports(on, files, times, "")
        shares: dict[str, list[str]] = {}
        for file in files:
            shares.setdefault(owner_of(file, self.choice.tested) or "", []).append(file)
        if not shares or "" in shares:
            # A test file outside the projects, such as a shared fixture, may matter to any of them.
            shares = {project: [] for project in self.choice.tested}
        found = {project: self._reports(on, own, times, project) for project, own in shares.items()}
        return [joined({project: each[nth] for project, each in found.items()}) for nth in range(times)]

    def _reports(self, on: Snapshot, files: Sequence[str], times: int, project: str) -> list[SuiteReport]:
        reports = [
            trial.report
            for trial in self.trials
            if (trial.tree, trial.project) == (on.tree, project)
            and (trial.files == list(files) or (not files and trial.report.whole))
        ]
        if len(reports) < times:
            raise self._lack(SuiteWork(on=on, files=list(files), project=project))
        return reports[:times]

    def check_reports(self, on: Snapshot, commands: list[str]) -> list[CommandReport]:
        if commands and on.tree not in self.checks:
            raise self._lack(CommandWork(purpose="checks", on=on, commands=commands))
        return self.checks.get(on.tree, [])

    def commands(
        self, purpose: Measure, on: Snapshot, commands: list[str], nth: int = 1
    ) -> list[CommandReport]:
        if not commands:
            return []
        wanted = purpose, on.tree, commands
        found = [ran for work, ran in self.measured if (work.purpose, work.on.tree, work.commands) == wanted]
        if len(found) < nth:
            raise self._lack(CommandWork(purpose=purpose, on=on, commands=commands))
        return found[nth - 1]

    def answer(self, work: MutateWork | LocateWork, kind: type[Answer]) -> Answer:
        for asked, found in self.answers:
            if asked == work and isinstance(found, kind):
                return found
        raise Need(work)

    def _lack(self, work: SuiteWork | CommandWork) -> Exception:
        fault = self.cannot_run.get(work.on.tree)
        return Failed(fault) if fault else Need(work)

    def comparison(self, trees: Trees) -> Comparison:
        for compared, comparison in self.comparisons:
            if compared == trees:
                return comparison
        raise Need(CompareWork(trees=trees))

    def keep_only(self, *snapshots: Snapshot) -> None:
        trees = {snapshot.tree for snapshot in snapshots}
        self.trials = [trial for trial in self.trials if trial.tree in trees]
        self.checks = {tree: reports for tree, reports in self.checks.items() if tree in trees}
        # Timings count only when taken in turn, and new advisories come out while a gate waits.
        self.measured = [
            (work, ran)
            for work, ran in self.measured
            if work.on.tree in trees and work.purpose not in ("benchmark", "audit")
        ]
        self.cannot_run, self.comparisons, self.answers = {}, [], []
