"""What programs have shown about the work as it now stands."""

from typing import Literal

from pydantic import BaseModel, Field

from flowkeeper.console.run_page.words import Words
from flowkeeper.engine.evidence import SuiteSummary
from flowkeeper.engine.projects import joined
from flowkeeper.engine.protocol import Snapshot, command_name
from flowkeeper.engine.run import Run
from flowkeeper.publish import standing

MAX_TESTS = 200


class Trials(BaseModel):
    """One test's outcome in each run of it."""

    name: str
    base: list[str]
    before: list[str] = Field(description="On the base with the new tests.")
    after: list[str]


class CheckResult(BaseModel):
    command: str
    exit_code: int


class ProofDetail(BaseModel):
    verdict: Literal["proven", "not-proven", "checked"] | None = Field(description="Null until verified.")
    reason: str = Field(description="Why it is not proven, or why verifying it last failed.")
    tests: list[Trials] = Field(description=f"The first {MAX_TESTS} whose outcome the change alters.")
    suite: SuiteSummary | None
    checks: list[CheckResult]
    base: Snapshot
    with_tests: Snapshot
    work: Snapshot
    head: str | None = Field(description="The branch's commit, when it holds this work.")
    ci: str = Field(description="What the repository's CI said of that commit.")


def proof_of(run: Run, words: Words) -> ProofDetail:
    proof, trees, verifier = run.current_proof, run.trees, run.plan.verifier
    checked = run.checked if run.checked and run.checked.tree == trees.work.tree else None
    fault = proof.fault if proof else run.stages[verifier.id].failure if verifier and not checked else None
    if not (proof or fault) and run.round:
        fault = run.round.fault
    head = run.branch.head if run.branch.tree == trees.work.tree else None
    return ProofDetail(
        verdict=standing.proof_verdict(run) or (checked and "checked"),
        reason=words.text("faults", "reason", fault) if fault else "",
        tests=_altered_tests(run),
        suite=proof.suite if proof else checked.suite if checked else None,
        checks=[
            CheckResult(command=command_name(report.command), exit_code=report.exit_code)
            for report in run.evidence.checks.get(trees.work.tree, [])
        ],
        base=trees.base,
        with_tests=trees.tests,
        work=trees.work,
        head=head,
        ci=words.text("status", "ci") if run.ci and run.ci.commit == head else "",
    )


def _altered_tests(run: Run) -> list[Trials]:
    trees, proof = run.trees, run.current_proof
    base = _outcomes(run, trees.base)
    before = _outcomes(run, trees.tests) if trees.tests.tree != trees.base.tree else {}
    after = _outcomes(run, trees.work) if trees.work.tree not in (trees.base.tree, trees.tests.tree) else {}
    witnesses = set(proof.witnesses if proof else ())
    altered = {
        name for side in (before, after) for name in side if set(side[name]) != set(base.get(name, ()))
    }
    return [
        Trials(name=name, base=base.get(name, []), before=before.get(name, []), after=after.get(name, []))
        for name in [*sorted(witnesses), *sorted(altered - witnesses)][:MAX_TESTS]
    ]


def _outcomes(run: Run, on: Snapshot) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for trial in run.evidence.trials:
        if trial.tree == on.tree:
            report = joined({trial.project: trial.report}) if run.evidence.choice else trial.report
            for name, case in (report.cases or {}).items():
                found.setdefault(name, []).append(case.outcome)
    return found
