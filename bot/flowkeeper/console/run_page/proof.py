"""What programs have shown about the work as it now stands."""

from typing import Literal

from pydantic import BaseModel, Field

from flowkeeper.console.run_page.words import Words
from flowkeeper.engine.check_failures import CheckFailure
from flowkeeper.engine.data import Snapshot
from flowkeeper.engine.proof.evidence import CaseOutcomes, SuiteSummary
from flowkeeper.engine.proof.record import MAX_TESTS, record_of
from flowkeeper.engine.run import Run
from flowkeeper.publish import status


class CheckResult(BaseModel):
    command: str
    exit_code: int


class ProofDetail(BaseModel):
    verdict: Literal["proven", "not-proven", "checked", "failed"] | None = Field(
        description="`checked` and `failed` are for work that has no proof. Null until verified."
    )
    reason: str = Field(description="Why it is not proven, or why verifying it last failed.")
    failed_stage: str | None = Field(description="The one whose tests or linters the work fails.")
    tests: list[CaseOutcomes] = Field(description=f"The first {MAX_TESTS} whose outcome the change alters.")
    witnesses: list[str] = Field(description="Failed twice without the change, and passed twice with it.")
    rewritten: list[str] = Field(description="Old tests that the change corrected into witnesses.")
    broken: list[str] = Field(description="Other old tests that the change makes fail.")
    unneeded: list[str] = Field(description="As `path:line`, the parts that the witnesses pass without.")
    untried_parts: int = Field(description="How many other parts there was no time to try.")
    suite: SuiteSummary | None
    checks: list[CheckResult]
    base: Snapshot
    with_tests: Snapshot
    work: Snapshot
    head: str | None = Field(description="The branch's commit, when it holds this work.")
    ci: str = Field(description="What the repository's CI said of that commit.")


def _failed_check(run: Run) -> tuple[str | None, CheckFailure | None]:
    for stage in filter(None, (run.plan.verifier, run.plan.naming("lint"))):
        state = run.stages[stage.id]
        if status.stage_status(run, stage) == "failed" and (failure := state.shortfall or state.failure):
            return stage.id, failure
    return None, None


def proof_of(run: Run, words: Words) -> ProofDetail:
    proof, trees, verifier = run.current_proof, run.trees, run.plan.verifier
    checked = run.checked if run.checked and run.checked.tree == trees.work.tree else None
    fault = proof.fault if proof else run.stages[verifier.id].failure if verifier and not checked else None
    if not (proof or fault) and run.round:
        fault = run.round.fault
    failed_stage, failure = _failed_check(run)
    fault = fault or failure
    head = run.branch.head if run.branch.tree == trees.work.tree else None
    record = record_of(run)
    return ProofDetail(
        verdict=status.proof_verdict(run) or ("failed" if failure else checked and "checked"),
        failed_stage=failed_stage,
        reason=words.text("faults", "reason", fault) if fault else "",
        tests=record.tests,
        witnesses=proof.witnesses if proof else [],
        rewritten=proof.rewritten if proof else [],
        broken=proof.broken if proof else [],
        unneeded=proof.unneeded if proof else [],
        untried_parts=proof.untried_parts if proof else 0,
        suite=proof.suite if proof else checked.suite if checked else None,
        checks=[CheckResult(command=command, exit_code=code) for command, code in record.exit_codes.items()],
        base=trees.base,
        with_tests=trees.tests,
        work=trees.work,
        head=head,
        ci=words.text("status", "ci") if run.ci and run.ci.commit == head else "",
    )
