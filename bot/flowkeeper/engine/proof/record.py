"""The tests before and after a change, in a form that is small enough to outlive their reports."""

from collections.abc import Collection

from flowkeeper.engine.data import Snapshot
from flowkeeper.engine.projects import joined
from flowkeeper.engine.proof.evidence import CaseOutcomes, ProofRecord
from flowkeeper.engine.run import Run
from flowkeeper.engine.toolchain import command_name

MAX_TESTS = 200


def forget_reports(run: Run, *but: Snapshot) -> None:
    run.evidence.record = record_of(run)
    run.evidence.keep_only(*but)


def record_of(run: Run) -> ProofRecord:
    trees, kept = run.trees, run.evidence.record
    has_reports = any(stored.tree == trees.work.tree for stored in run.evidence.reports)
    if kept and kept.trees == trees and not has_reports:
        return kept
    checks = run.evidence.checks.get(trees.work.tree, [])
    exit_codes = {command_name(report.command): report.exit_code for report in checks}
    return ProofRecord(trees=trees, tests=_altered_tests(run), exit_codes=exit_codes)


def _altered_tests(run: Run) -> list[CaseOutcomes]:
    trees, proof = run.trees, run.current_proof
    without_fix = {*(proof.before if proof and proof.before else [trees.tests.tree])}
    with_fix = {trees.work.tree, *([proof.change] if proof and proof.change else [])} - {
        trees.base.tree,
        trees.tests.tree,
    }
    base, after = _outcomes(run, [trees.base.tree]), _outcomes(run, with_fix)
    before = _outcomes(run, without_fix - {trees.base.tree})
    old = _outcomes(run, {proof.old} - with_fix) if proof and proof.old else {}
    named = [*proof.witnesses, *proof.broken, *proof.rewritten] if proof else []
    # A test that was only listed on the base is worth showing if it did not pass later.
    usual = {name: ["passed"] for name in _outcomes(run, [trees.base.tree], listed=True)} | base
    altered = {
        name for side in (before, after, old) for name in side if set(side[name]) != set(usual.get(name, ()))
    }
    return [
        CaseOutcomes(
            name=name,
            base=base.get(name, []),
            before=before.get(name, []),
            after=after.get(name, []),
            old=old.get(name, []),
        )
        for name in list(dict.fromkeys([*named, *sorted(altered)]))[:MAX_TESTS]
    ]


def _outcomes(run: Run, trees: Collection[str], *, listed: bool = False) -> dict[str, list[str]]:
    """Repeated runs are left out, since their one report stands for many."""
    found: dict[str, list[str]] = {}
    for stored in run.evidence.reports:
        if stored.tree in trees and stored.is_listing == listed and not (stored.repeat or stored.is_void):
            report = joined({stored.project: stored.report}) if run.evidence.choice else stored.report
            for name, case in (report.cases or {}).items():
                found.setdefault(name, []).append(case.outcome)
    return found
