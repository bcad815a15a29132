"""`can-fail`: each new test passes on the code as it is, and fails once that code is broken."""

from pydantic import Field

from flowkeeper.definitions.flow import Stage
from flowkeeper.definitions.format import Format
from flowkeeper.engine.answers.parts import data_block
from flowkeeper.engine.check_failures import CheckFailure, Failed
from flowkeeper.engine.check_results import CanFail
from flowkeeper.engine.jobs import Mutated, MutateWork, Mutation
from flowkeeper.engine.proof.suite import fault_in, passing, with_outcome
from flowkeeper.engine.run import Run
from flowkeeper.engine.trees import Trees

MAX_MUTATIONS = 20


class _Mutations(Format):
    mutations: list[Mutation] = Field(min_length=1, max_length=MAX_MUTATIONS)


def listed(artifact: str) -> list[Mutation]:
    """Raises Failed."""
    block = data_block(artifact, "mutations", _Mutations)
    if block is None:
        raise Failed(CheckFailure(name="bad-list", names=["mutations"], log="The answer has no such list."))
    return block.mutations


def can_fail(run: Run, stage: Stage) -> None:
    base, work, evidence = run.trees.base, run.trees.work, run.evidence
    if run.check_results.can_fail and run.check_results.can_fail.tree == work.tree:
        return
    run.suite.judge(work, may_remove=False)
    before, after = run.suite.on_base, run.suite.run(work)
    if after.cases is None:
        run.check_results.can_fail = CanFail(tree=work.tree, tests=None)
        return
    new = after.cases.keys() - (before.cases or {}).keys()
    if not new:
        raise Failed(CheckFailure(name="no-new-test"))
    failed_by = _mutate(run, stage, new & passing(after))
    if unshown := new - failed_by.keys():
        raise Failed(fault_in(after, "cannot-fail", unshown).model_copy(update={"log": ""}))
    run.check_results.can_fail = CanFail(tree=work.tree, tests=dict(sorted(failed_by.items())))
    evidence.keep_only(base, work)


def _mutate(run: Run, stage: Stage, tests: set[str]) -> dict[str, str]:
    base, work, evidence = run.trees.base, run.trees.work, run.evidence
    mutations = listed(run.stages[stage.id].artifact)
    made = evidence.answer(MutateWork(on=work, mutations=mutations), Mutated)
    if made.objections:
        raise Failed(CheckFailure(name="bad-list", names=["mutations"], log="\n".join(made.objections)))
    files = evidence.comparison(Trees(base=base, tests=work, work=work)).new_tests
    failed_by: dict[str, str] = {}
    for mutation, mutant in zip(mutations, made.mutants, strict=True):
        # A mutant that breaks setup, or that doesn't load, shows nothing about any one test.
        if tests - failed_by.keys() and mutant.tree not in evidence.cannot_run:
            report = run.suite.run(mutant, files)
            failed_by = dict.fromkeys(tests & with_outcome(report, "failed"), mutation.path) | failed_by
    return failed_by
