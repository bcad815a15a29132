"""What programs have found about each tree. Asking for what isn't here yet raises Need."""

from datetime import datetime
from itertools import dropwhile
from typing import Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from flowkeeper.engine.check_failures import CheckFailure, Failed
from flowkeeper.engine.data import Data, Snapshot
from flowkeeper.engine.jobs import (
    CiSeen,
    CommandWork,
    CompareWork,
    Measure,
    Need,
    Question,
    QuestionResult,
    SuiteWork,
    TestAdded,
)
from flowkeeper.engine.projects import joined, own_ids, owner_of
from flowkeeper.engine.proof.stored_report import StoredReport
from flowkeeper.engine.protocol import CommandReport, SuiteReport
from flowkeeper.engine.trees import Comparison, Trees

Answer = TypeVar("Answer", bound=QuestionResult)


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
    unloadable: list[str] = Field(
        [], description="Test files or packages that don't load on the base either."
    )
    flaky: list[str] = []
    removed: list[str] = []
    cut_short: bool = Field(False, description="A test hung or killed the runner, and some others never ran.")
    was_red: bool = Field(False, description="A command with exit codes only fails here and on the base.")


class Proof(Data):
    trees: Trees
    # Tests that failed twice before the fix and passed twice after it.
    witnesses: list[str] = []
    # Why the fix is not proven.
    fault: CheckFailure | None = None
    suite: SuiteSummary | None = None
    waived_by: str | None = None
    # What else the whole suite showed, once `fault` had been waived.
    suite_fault: CheckFailure | None = None
    # Old tests that the change makes fail: those that it corrected into witnesses, and the others.
    rewritten: list[str] = []
    broken: list[str] = []
    # As `path:line`, the parts of the change to source code that the witnesses pass without.
    unneeded: list[str] = []
    # How many parts there was no time to try.
    untried_parts: int = 0
    # The change fails a test as it left it, or its new tests all pass without it.
    refuted: bool = False
    # Tests that fail before it only because they name something that it adds.
    naming_additions: list[str] = []
    # Those of the tester's files in which the runner found tests.
    doubts_run: list[str] = []
    # The trees on which tests ran: without the fix, without the tester's files, and in their old form.
    before: list[str] = []
    change: str | None = None
    old: str | None = None


class CaseOutcomes(Data):
    """One test's outcome in each run of it."""

    name: str
    base: list[str]
    before: list[str] = Field(description="On the base with the change's tests.")
    after: list[str]
    old: list[str] = Field(description="With the change, and the tests as they stood on the base.")


class ProofRecord(Data):
    """What is kept of the evidence about some trees, once the reports are gone."""

    trees: Trees
    tests: list[CaseOutcomes]
    exit_codes: dict[str, int]


class Checked(Data):
    tree: str
    suite: SuiteSummary | None
    passed: list[str]
    failing_on_base: list[str]
    # What the checks found, which a person chose to go on with.
    waived: CheckFailure | None = None
    # Of the detected linters: those that found nothing new, and why others did not run.
    linted: list[str] = []
    not_run: dict[str, str] = {}
    # Linters' configuration files, without whose edits there would be new findings.
    relaxed: list[str] = []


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
    # An alias is the key that stored runs have.
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    choice: Choice | None = None
    reports: list[StoredReport] = Field([], alias="trials")
    checks: dict[str, list[CommandReport]] = {}
    cannot_run: dict[str, CheckFailure] = {}
    comparisons: list[tuple[Trees, Comparison]] = []
    measured: list[tuple[CommandWork, list[CommandReport]]] = []
    answers: list[tuple[Question, QuestionResult]] = []
    record: ProofRecord | None = None
    # A run beside others has gone wrong.
    runs_in_turn: bool = False

    def suite(self, work: SuiteWork, nth: int = 1) -> SuiteReport:
        if self.choice is None or work.project:
            return self._report(work, nth)
        shares: dict[str, list[str]] = {}
        for file in work.files:
            shares.setdefault(owner_of(file, self.choice.tested) or "", []).append(file)
        if not shares or "" in shares:
            # A test file outside the projects, such as a shared fixture, may matter to any of them.
            shares = {project: [] for project in self.choice.tested}
        return joined(
            {project: self._report(_share(work, project, own), nth) for project, own in shares.items()}
        )

    def _report(self, work: SuiteWork, nth: int) -> SuiteReport:
        found = [stored for stored in self.reports if stored.answers(work)]
        if len(found) < nth:
            raise self._lack(work)
        return found[nth - 1].report

    def has(self, work: SuiteWork) -> bool:
        return any(stored.answers(work) for stored in self.reports)

    def has_tried(self, work: SuiteWork) -> bool:
        return work.on.tree in self.cannot_run or any(stored.is_for(work) for stored in self.reports)

    def narrowed_runs(self, on: Snapshot, test_seconds: int) -> list[SuiteReport]:
        narrowed = (each for each in self.reports if each.tree == on.tree and each.files and not each.repeat)
        return [each.report for each in narrowed if each.test_seconds >= test_seconds]

    def since(self, on: Snapshot) -> "Evidence":
        """Without the tests that ran before the first run on this tree."""
        later = dropwhile(lambda stored: stored.tree != on.tree, self.reports)
        return self.model_copy(update={"reports": list(later)})

    def run_alone(self, *on: Snapshot) -> "Evidence":
        """Without the tests that ran on these trees beside others."""
        trees = {each.tree for each in on}
        alone = [each for each in self.reports if not (each.is_beside and each.tree in trees)]
        return self.model_copy(update={"reports": alone})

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

    def answer(self, work: Question, kind: type[Answer]) -> Answer:
        for asked, found in self.answers:
            if asked == work and isinstance(found, kind):
                return found
        raise Need(work)

    def adds_test(self, on: Snapshot) -> bool:
        """Whether this tree was made to run a finding's test."""
        return any(isinstance(found, TestAdded) and on in found.trees for _, found in self.answers)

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
        self.reports = [stored for stored in self.reports if stored.tree in trees]
        self.checks = {tree: reports for tree, reports in self.checks.items() if tree in trees}
        # Timings count only when taken in turn, and new advisories come out while a gate waits.
        self.measured = [
            (work, ran)
            for work, ran in self.measured
            if work.on.tree in trees and work.purpose not in ("benchmark", "audit")
        ]
        self.cannot_run, self.comparisons, self.answers = {}, [], []


def _share(work: SuiteWork, project: str, files: list[str]) -> SuiteWork:
    repeat = work.repeat and work.repeat.model_copy(update={"tests": own_ids(project, work.repeat.tests)})
    tests = work.tests if files else []
    return work.model_copy(update={"project": project, "files": files, "tests": tests, "repeat": repeat})
